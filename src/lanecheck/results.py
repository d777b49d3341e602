"""Results, and the files that hold them. docs/results.md describes the format."""

import dataclasses
import datetime
import json
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lanecheck.errors import InputError

SCHEMA = 1
DEFAULT_FOLDER = Path("lanecheck-results")


@dataclass(frozen=True, kw_only=True)
class Result:
    """One test's outcome, in JSON's types."""

    op: str
    impl: str
    profile: str
    evidence: str
    check: str
    subject: str | None
    status: str
    cases: int
    outcomes: dict[str, int]
    cases_digest: str
    launches: int
    bound_share: float
    situations: dict[str, int]
    not_run: list[str]
    seconds: float
    reason: str | None
    message: str | None
    notes: list[str]
    case: dict[str, Any] | None
    replay: str | None
    log: str | None
    expectations: list[dict[str, Any]] = field(default_factory=list)


class ResultsFile:
    """A new file for each run, written line by line, so that a killed run keeps what it had."""

    def __init__(self, folder: Path, run: dict[str, Any]) -> None:
        self._run = run
        self.path = folder / f"{_now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}.jsonl"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._append("start", {"time": _now().isoformat(), **run})
        except OSError as error:
            raise InputError(f"cannot write results to {folder}: {error.strerror}") from None

    def add(self, result: Result) -> None:
        self._append("test", dataclasses.asdict(result))

    def finish(self, exit_status: int) -> None:
        self._append("end", {"time": _now().isoformat(), **self._run, "exit_status": exit_status})

    def _append(self, kind: str, fields: dict[str, Any]) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"schema": SCHEMA, "record": kind, **fields}) + "\n")


def _now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC).replace(microsecond=0)
