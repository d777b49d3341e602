"""Makes pytest's reports say what the results say, and carry them to the controller."""

import dataclasses
import os
from pathlib import Path

import pytest

from lanecheck._exec.settings import ExecSettings
from lanecheck._exec.verdicts import Subject
from lanecheck._results.report.replacing import less_selecting_options
from lanecheck._results.results import Result
from lanecheck._results.vocabulary import Status
from lanecheck._util.wording import printable
from lanecheck._watch.faults import OWN_ASSERTIONS, Kind

Report = pytest.TestReport | pytest.CollectReport
RESULT = "lanecheck_result"  # xdist carries a report's attributes
EXIT = "lanecheck_exit"  # and a worker's output
_OF_A_LAUNCH = (Kind.TRAP, Kind.HANG, Kind.OUT_OF_TIME)  # whose traceback is the emulator's


def journal_path(settings: ExecSettings, controller_pid: int, worker: str) -> Path:
    """Each pytest has a folder of its own."""
    folder = Path(settings.scratch, f"pytest-{controller_pid}")
    folder.mkdir(exist_ok=True)
    return folder / f"{worker}.journal"


def stack_path(journal: Path) -> Path:
    return journal.with_suffix(".stack")


def death_in(node_id: str, controller_pid: int) -> str:
    return f"a worker of {controller_pid} died in {node_id!r}"


def subject_of(config: pytest.Config, settings: ExecSettings, node_id: str) -> Subject:
    file, colons, test = node_id.partition("::")
    path = os.path.relpath(config.rootpath / file, settings.folder)
    rerun = [*_pytest_command(config, settings), f"{path}{colons}{test}"]
    return Subject(file=file, name=node_id, rerun=rerun)


def take_outcome(report: Report, subject: Subject) -> None:
    """Notes what the test says of itself, before its report is rewritten."""
    if report.failed:
        subject.has_failed = True
    elif report.skipped and hasattr(report, "wasxfail"):
        subject.why_expected_to_fail = report.wasxfail
    elif isinstance(report.longrepr, tuple):
        subject.why_skipped = report.longrepr[2].removeprefix("Skipped: ")


def _pytest_command(config: pytest.Config, settings: ExecSettings) -> list[str]:
    """As it was typed, less what selects tests."""
    given = list(map(str, config.invocation_params.args))
    program = settings.command[: len(settings.command) - len(given)]
    if program + given != settings.command or not any("pytest" in word for word in program):
        program = ["python", "-m", "pytest"]  # a script or a Makefile has started it
    return program + less_selecting_options(given, lambda word: word in config.args)


def rewrite(report: Report, result: Result, path: str) -> None:
    """A test that launched nothing keeps its own outcome."""
    message = printable(result.message or "")
    if result.cause == Kind.GAP:
        vars(report).pop("wasxfail", None)
        report.outcome, report.longrepr = "skipped", (path, 1, f"unsupported: {message}")
    elif result.status == Status.KNOWN and result.found_by:
        report.outcome, report.longrepr = "skipped", (path, 1, printable(result.notes[0]))
        vars(report)["wasxfail"] = printable(result.notes[0])
    elif result.status in (Status.FAIL, Status.ERROR):
        ours = printable("\n".join([*result.findings[1:], f"rerun: {result.replay}"]))
        is_its_own = result.found_by in (OWN_ASSERTIONS, None) and result.cause not in _OF_A_LAUNCH
        if is_its_own and report.failed and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("lanecheck", ours)  # type: ignore[union-attr]
        else:
            vars(report).pop("wasxfail", None)
            report.outcome, report.longrepr = "failed", f"{message}\n{ours}"


def attach(report: Report, result: Result) -> None:
    vars(report)[RESULT] = dataclasses.asdict(result)
    if isinstance(report, pytest.TestReport):  # for JUnit
        names = ("profile", "evidence", "status", "launches")
        report.user_properties += [(name, getattr(result, name)) for name in names]
