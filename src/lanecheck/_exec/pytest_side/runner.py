"""Watches each test, in the process that collects and runs them.

pytest and its plugins run the tests as they always do. Each report is rewritten as it is made.
"""

import atexit
import contextlib
import faulthandler
import functools
import gc
import inspect
import os
import traceback
from collections.abc import Generator
from types import CodeType
from unittest import mock

import pytest
import torch

from lanecheck._exec import watched_process
from lanecheck._exec.pytest_side import deaths, pytest_private, reports
from lanecheck._exec.pytest_side.lives import Life
from lanecheck._exec.pytest_side.seeding import seed_for
from lanecheck._exec.settings import current_settings
from lanecheck._exec.time_limit import time_limit
from lanecheck._exec.verdicts import Subject, result_of
from lanecheck._results.results import Result
from lanecheck._results.vocabulary import Status
from lanecheck._util import memory_cap
from lanecheck._watch.faults import Fault, Kind
from lanecheck._watch.fill import in_older_memory
from lanecheck._watch.journal import JOURNAL_VARIABLE, Mark, Note, Raised
from lanecheck._watch.other_fills import fault_of_the_fill
from lanecheck._watch.settings import Fill

_Phase = Generator[None, None, None]
_MAY_BE_RESUMED = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class TestRunner:
    __test__ = False

    def __init__(self, config: pytest.Config, life: Life | None) -> None:
        self._config = config
        self._settings = settings = current_settings()
        worker = getattr(config, "workerinput", {})
        self._can_be_replaced = bool(worker or life)
        self._controller_pid = worker.get("lanecheck_controller", os.getpid())
        path = reports.journal_path(settings, self._controller_pid, worker.get("workerid", "own"))
        path = life.journal if life else path

        self._process = watched_process.of_this_process()
        os.environ[JOURNAL_VARIABLE] = str(path)  # for the processes that a test starts
        self._process.leave_it_to_the_tests()
        self._journal = self._process.journal
        self._journal.start()
        self._fatal_collectors = deaths.fatal_collectors(path)
        self._monitor = contextlib.ExitStack()  # from a test's setup to the end of its call
        self._raised: list[BaseException] = []  # by the test at hand
        self._leak: Note | None = None  # of an earlier test

        # Of the try at hand.
        self._subject: Subject
        self._shown: Result | None = None  # the result that its reports have given so far
        self._is_in_the_call = self._is_an_experiment = self._will_be_tried_again = False

        self._stack_file = None
        if self._can_be_replaced:
            self._stack_file = reports.stack_path(path).open("w")
            faulthandler.enable(self._stack_file)
            gib = settings.memory_gib or memory_cap.share_gib(worker.get("workercount", 1))
            memory_cap.enforce(gib, self._report_the_memory_cap)

    def _report_the_memory_cap(self, gib: float) -> None:
        what = f"the test needs more than {gib:.3g} GiB of host memory (--worker-memory)"
        self._journal.add(Fault(Kind.OUT_OF_MEMORY, what))

    # ---- Collection: a file may fail to import for want of what we lack ----

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        self._journal.start()
        # A second death, as in a plugin's hook, ends the run. It would come again for ever.
        to_blame = "" if collector.nodeid in self._fatal_collectors else collector.nodeid
        with (
            deaths.collecting(to_blame, self._journal.path),
            self._process.watching(fill=None, launch_timeout=self._settings.watch.timeout),
        ):
            report = yield
        if report.failed and "call" in vars(report) and (raised := vars(report)["call"].excinfo):
            # pytest puts its own error in the place of an ImportError.
            is_wrapped = isinstance(raised.value, pytest.Collector.CollectError)
            self._process.report_exception((is_wrapped and raised.value.__cause__) or raised.value)
        activity = self._journal.read()
        if activity.raised and not activity.kernels:
            what = f"the file does not load: {activity.raised[0].message}"
            activity.raised = [Fault(Kind.SET_UP, what)]
        if report.failed or any(each.kind is not Kind.GAP for each in activity.faults):
            subject = reports.subject_of(self._config, self._settings, collector.nodeid)
            reports.take_outcome(report, subject)
            result = result_of(subject, activity, self._settings)
            reports.rewrite(report, result, str(collector.path))
            reports.attach(report, result)
        return report

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_leave_out_what_was_fatal(
        self, collector: pytest.Collector
    ) -> pytest.CollectReport | None:
        if (of_the_dead := self._fatal_collectors.get(collector.nodeid)) is None:
            return None
        deaths.take_over(self._journal, of_the_dead, self._settings.watch.is_hardware)
        return pytest.CollectReport(collector.nodeid, "failed", "its process died", None)

    def pytest_collection_finish(self) -> None:
        """Many suites collect garbage after each test, which would walk through all the others."""
        gc.collect()
        gc.freeze()
        atexit.register(gc.unfreeze)  # and no sooner, since pytest collects five times as it ends

    # ---- A test and its phases ----

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        if self._settings.times_marked(reports.death_in(item.nodeid, self._controller_pid)):
            return True  # it has its verdict, and xdist's `loadfile` would hand it out for ever
        return None

    @pytest.hookimpl(wrapper=True, specname="pytest_runtest_protocol")
    def pytest_runtest_protocol_afresh(self, item: pytest.Item) -> Generator[None, object, object]:
        self._journal.start()
        seed_for(item.nodeid)
        dtype = torch.get_default_dtype()
        try:
            return (yield)
        finally:
            self._note_what_it_left(item, dtype)
            self._monitor.close()
            self._process.allow(None)
            while self._raised:
                _release_locals(self._raised.pop())

    def _note_what_it_left(self, item: pytest.Item, earlier: torch.dtype) -> None:
        """A later test may fail for that, and pass when it is rerun alone."""
        if (dtype := torch.get_default_dtype()) != earlier:
            what = f"an earlier test left torch's default dtype at {dtype}: {item.nodeid}"
            self._leak = None if dtype == torch.float32 else Note(what)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> _Phase:
        __tracebackhide__ = True
        self._journal.add(Mark.NEXT_TRY)
        self._subject = reports.subject_of(self._config, self._settings, item.nodeid)
        self._shown = None
        self._process.allow(self._settings.watch.timeout)
        self._monitor.enter_context(self._process.watching(_code_of(item)))
        with time_limit(self._process, self._stack_file):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> _Phase:
        __tracebackhide__ = True
        self._is_in_the_call = True
        try:
            with self._monitor, time_limit(self._process, self._stack_file):
                return (yield)
        finally:
            self._is_in_the_call = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> _Phase:
        __tracebackhide__ = True
        self._monitor.close()
        self._process.allow(self._settings.watch.timeout)
        with self._process.watching(fill=None), time_limit(self._process, self._stack_file):
            return (yield)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """xdist would take `pytest.exit` for a crash of its worker."""
        if isinstance(ending := excinfo.value, pytest.exit.Exception):
            output = getattr(self._config, "workeroutput", {})
            output[reports.EXIT] = ending.msg, int(ending.returncode or 0) or None

    # ---- Its reports ----

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # around the plugins that change an outcome
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        is_a_subtest = self._is_in_the_call
        if call.excinfo:
            self._raised += _with_its_contexts(call.excinfo.value)
        if call.excinfo and (report.failed or hasattr(report, "wasxfail")):
            self._process.report_exception(call.excinfo.value, report.capstderr)
        elif report.failed:  # as when it passes against a strict xfail
            self._journal.add(Raised(Fault(Kind.WRONG_VALUE, report.longreprtext)))
        if report.failed and self._leak:
            self._journal.add(self._leak)
        if is_a_subtest:
            self._journal.add(Mark.NEXT_PART)
        if report.failed or not is_a_subtest:
            reports.take_outcome(report, self._subject)

        if self._is_an_experiment:
            if is_a_subtest:  # or pytest would count it against the test
                report.outcome = "passed"
            return report
        if not is_a_subtest and call.when != "setup":
            self._exit_if_the_gpu_is_broken()
        if not is_a_subtest and call.when == "call" and not report.skipped:
            self._try_other_fills(item)
        if not report.passed or not (is_a_subtest or call.when == "setup"):
            self._give_the_verdict(report, item)
        return report

    def _give_the_verdict(self, report: pytest.TestReport, item: pytest.Item) -> None:
        """A report that has passed is rewritten only if no earlier one has given that verdict."""
        result = result_of(self._subject, self._journal.read(), self._settings)
        is_news = self._shown is None or self._shown.status != result.status
        is_after_the_test = report.when == "teardown" and result.status == Status.UNSUPPORTED
        if report.failed or (is_news and not is_after_the_test):
            reports.rewrite(report, result, str(item.path))
            self._shown = result
        if report.when == "teardown":
            reports.attach(report, result)

    def pytest_runtest_logstart(self) -> None:
        self._will_be_tried_again = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Only a test's last try has a result."""
        is_a_rerun = str(report.outcome) == "rerun"
        self._will_be_tried_again = is_a_rerun or (
            report.when != "setup" and self._will_be_tried_again
        )
        if self._will_be_tried_again:
            vars(report).pop(reports.RESULT, None)

    def _try_other_fills(self, item: pytest.Item) -> None:
        subject, shown = self._subject, self._shown
        run_with = functools.partial(self._run_with, item)
        fault = fault_of_the_fill(self._journal.read(), subject.has_failed, run_with)
        self._subject, self._shown = subject, shown
        if fault:
            self._journal.add(fault)

    def _run_with(self, item: pytest.Item, fill: Fill) -> Fault | None:
        def begin() -> None:
            self._journal.start()
            seed_for(item.nodeid)
            until_it_ends.enter_context(in_older_memory(self._process.watch, fill))

        with (
            contextlib.ExitStack() as until_it_ends,
            self._journal.set_aside(),
            mock.patch.object(self, "_is_an_experiment", True),
            mock.patch.object(self._process.watch, "fill", fill),
            mock.patch.dict(os.environ, self._settings.watch.with_fill(fill).as_variables()),
        ):
            pytest_private.run_again(item, between=begin)
            return self._journal.read().worst(self._subject.has_failed)

    def _exit_if_the_gpu_is_broken(self) -> None:
        """After an illegal access, every later call in the process would fail."""
        try:
            if self._process.gpu is None and self._can_be_replaced and torch.cuda.is_initialized():
                torch.cuda.synchronize()
        except RuntimeError as error:
            self._process.report_exception(error)
            os._exit(1)


def _code_of(item: pytest.Item) -> CodeType | None:
    if not isinstance(item, pytest.Function):
        return None
    return getattr(inspect.unwrap(item.function), "__code__", None)


def _with_its_contexts(error: BaseException | None) -> list[BaseException]:
    found: dict[int, BaseException] = {}  # by identity, since the chain may be a cycle
    while error is not None and id(error) not in found:
        found[id(error)] = error
        error = error.__context__
    return list(found.values())


def _release_locals(error: BaseException) -> None:
    """pytest-rerunfailures keeps each test's exception, and its tensors would fill the memory."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if not frame.f_code.co_flags & _MAY_BE_RESUMED:
            with contextlib.suppress(RuntimeError):  # it is still running
                frame.clear()
            inspect.getargvalues(frame)  # before Python 3.13, this empties its copy of the locals
