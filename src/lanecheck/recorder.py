"""Writes a run's results and its summary. Under xdist only the controller does."""

import dataclasses
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import pytest

from lanecheck import terminal
from lanecheck.report.cells import stale_entries
from lanecheck.results import Result, ResultsFile
from lanecheck.selection import RESUMED
from lanecheck.targets import Evidence, Target
from lanecheck.verdict import Status

_AFTER_A_WORKER_DIED = "???"  # xdist's name for that phase of a test


def attach(report: pytest.TestReport, result: Result) -> None:
    """xdist carries a report's attributes to the controller, which may be on another machine."""
    vars(report)["lanecheck_result"] = dataclasses.asdict(result)
    vars(report)["lanecheck_log"] = result.log and Path(result.log).read_text()


class Recorder:
    def __init__(
        self, config: pytest.Config, folder: Path, run: dict[str, Any], targets: Sequence[Target]
    ) -> None:
        self._file = ResultsFile(folder, run)
        self._run = run
        self._targets = targets
        self._stash = config.stash
        self._results: list[Result] = []
        self._has_lost_a_test = False
        self._has_run_other_tests = False  # a user's own, in their own pytest

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "lanecheck_result"):
            result = Result(**report.lanecheck_result)
            if result.environment == self._run["environment"]:
                result = dataclasses.replace(result, environment=None)
            if result.log:
                log = self._file.path.parent / "logs" / Path(result.log).name
                log.parent.mkdir(exist_ok=True)
                log.write_text(vars(report)["lanecheck_log"])
                result = dataclasses.replace(result, log=str(log))
            self._results.append(result)
            self._file.add(result)
        elif report.failed:
            is_ours = "conformance" in report.keywords or report.when == _AFTER_A_WORKER_DIED
            self._has_lost_a_test |= is_ours
        elif report.when == "call":
            self._has_run_other_tests = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if resumed := getattr(node, "workeroutput", {}).get("lanecheck_resumed"):
            self._stash[RESUMED] = resumed

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._has_lost_a_test |= report.failed

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            is_empty = self._checked_nothing()
            session.exitstatus = (
                pytest.ExitCode.NO_TESTS_COLLECTED if is_empty else pytest.ExitCode.OK
            )
        stopped_early = session.shouldfail or session.shouldstop
        self._file.finish(int(session.exitstatus), not (stopped_early or self._has_lost_a_test))

    def _checked_nothing(self) -> bool:
        if self._stash.get(RESUMED, 0) or (self._has_run_other_tests and not self._results):
            return False
        return all(result.status == Status.UNSUPPORTED for result in self._results)

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # so that the table comes after pytest's lists
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        yield
        terminalreporter.section("lanecheck")
        lines = terminal.table(self._results, self._targets) if self._results else []
        lines += stale_entries(self._results)
        if resumed := self._stash.get(RESUMED, 0):
            lines.append(f"resumed: {resumed} more had passed before")
        if self._checked_nothing():
            lines.append("No case was checked, so this run is not a success.")
        for line in [*lines, *self._conditions(), f"results: {self._file.path}"]:
            terminalreporter.write_line(line)

    def _conditions(self) -> list[str]:
        compiled = {each.profile for each in self._results if each.evidence == Evidence.COMPILED}
        lines = [
            f"where {target.profile.name} is only compiled: {target.why_not_stronger}"
            for target in self._targets
            if target.profile.name in compiled
        ]
        environments = [each.environment or self._run["environment"] for each in self._results]
        lines += dict.fromkeys(
            f"card: {each['card'] or 'none'}; torch {each['torch']}; Triton {each['triton']};"
            f" depth {self._run['depth']}; seed {self._run['seed']}"
            for each in environments or [self._run["environment"]]
        )
        return lines
