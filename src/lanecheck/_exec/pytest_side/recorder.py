"""Writes each test's result, and judges the test that one of xdist's workers died in."""

import os
from pathlib import Path
from typing import Any

import pytest

from lanecheck._exec.pytest_side import deaths, reports
from lanecheck._exec.pytest_side.lives import Life
from lanecheck._exec.settings import ExecSettings
from lanecheck._results.results import Result, append_result
from lanecheck._results.vocabulary import FAILED, INTERRUPTED, NOTHING_CHECKED, OK
from lanecheck.errors import InputError


class Recorder:
    def __init__(self, config: pytest.Config, settings: ExecSettings, life: Life | None) -> None:
        self._config = config
        self._settings = settings
        self._life = life
        self._workers_that_collected: set[str] = set()
        self._was_ended = False

    def pytest_sessionstart(self) -> None:
        if not self._life or self._life.number == 0:
            self._settings.mark("pytest started")

    def pytest_runtest_logreport(self, report: reports.Report) -> None:
        if fields := vars(report).get(reports.RESULT):
            try:
                append_result(Path(self._settings.results_file), Result(**fields))
            except InputError as error:
                pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """Each worker collects the files anew, and so does the successor of a process that died."""
        this_pytest = self._life.folder if self._life else os.getpid()
        recorded = f"{this_pytest} has recorded {report.nodeid!r}"
        if reports.RESULT in vars(report) and not self._settings.times_marked(recorded):
            self._settings.mark(recorded)
            self.pytest_runtest_logreport(report)

    def pytest_keyboard_interrupt(self) -> None:
        self._was_ended = True  # as by `pytest.exit`, which may ask for any status

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._was_ended or session.shouldfail or session.shouldstop:
            session.exitstatus = session.exitstatus or INTERRUPTED
        elif session.exitstatus in (OK, FAILED, NOTHING_CHECKED):
            self._settings.mark("pytest finished")

    # ---- xdist's hooks ----

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["lanecheck_controller"] = os.getpid()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        self._workers_that_collected.add(node.gateway.id)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if ending := getattr(node, "workeroutput", {}).get(reports.EXIT):
            pytest.exit(*ending)
        has_died_collecting = error and node.gateway.id not in self._workers_that_collected
        if has_died_collecting and not deaths.blame_the_collector(self._journal_of(node)):
            pytest.exit(deaths.while_collecting(self._journal_of(node)), INTERRUPTED)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        self._settings.mark(reports.death_in(crashitem, os.getpid()))
        journal = self._journal_of(vars(report)["node"])
        deaths.give_the_verdict(self._config, self._settings, report, journal)

    def _journal_of(self, node: Any) -> Path:
        return reports.journal_path(self._settings, os.getpid(), node.gateway.id)
