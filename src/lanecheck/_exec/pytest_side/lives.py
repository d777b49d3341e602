"""The files by which a supervised pytest's process speaks to its supervisor and its successors."""

import contextlib
import enum
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The name of one of pytest's hooks, and its arguments as plain data.
HookCall = tuple[str, dict[str, Any]]


class Stage(enum.StrEnum):
    OUTSIDE_THE_TESTS = ""
    COLLECTING = "collecting"
    TESTING = "testing"


@dataclass(frozen=True)
class Life:
    """One of the processes that run a pytest's tests. Each but the last dies."""

    folder: Path
    number: int  # from 0

    @property
    def journal(self) -> Path:
        return self._file("journal")

    @property
    def previous(self) -> "Life":
        return Life(self.folder, self.number - 1)

    @property
    def stage(self) -> Stage:
        path = self._file("stage")
        return Stage(path.read_text() if path.exists() else "")

    def enter(self, stage: Stage) -> None:
        self._file("stage").write_text(stage)

    def keep(self, call: HookCall) -> None:
        with self._file("calls").open("ab") as file:
            pickle.dump(call, file)

    def earlier_calls(self) -> Iterator[HookCall]:
        """What the earlier lives have kept. A death may have cut one's last call short."""
        for number in range(self.number):
            path = Life(self.folder, number)._file("calls")
            path.touch()  # it may have died before any test
            with path.open("rb") as file, contextlib.suppress(EOFError, pickle.UnpicklingError):
                while True:
                    yield pickle.load(file)

    def _file(self, suffix: str) -> Path:
        return self.folder / f"{self.number}.{suffix}"
