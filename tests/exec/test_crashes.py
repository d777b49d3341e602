"""A project is imported once, and a crash still costs only one test."""

import os
import signal
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import pytest
from cpp_gpus import CAN_EMULATE
from prebuilt_extension import build_extension, needs_pythons_headers
from running import NO_GPU, with_lanecheck

from lanecheck._exec.pytest_side.lives import Life
from lanecheck._results.stored_runs import read_runs

pytestmark = pytest.mark.skipif(not CAN_EMULATE, reason="this machine cannot emulate")

PYTEST = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
CONFTEST = """
def note(what):
    with open("notes", "a") as notes:
        print(what, file=notes)

note("imported")

def pytest_addoption(parser):
    parser.addoption("--colour")

def pytest_runtest_call(item):
    note(item.name)

def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.line(f"the colour is {config.option.colour}")
"""


class Run:
    def __init__(self, folder, tests, *command, options=(), hw="mi210"):
        (folder / "conftest.py").write_text(CONFTEST)
        (folder / "test_it.py").write_text(f"import ctypes, os, pytest\n{tests}")
        done = subprocess.run(
            [sys.executable, "-m", "lanecheck", "exec", f"--hw={hw}", *options, "--", *command],
            cwd=folder,
            env=os.environ | NO_GPU | {"PYTHONPATH": with_lanecheck()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=300,
        )
        print(done.stdout)
        self.status, self.output = done.returncode, done.stdout
        self.notes = Counter((folder / "notes").read_text().split())
        (run,) = read_runs([folder / "lanecheck-results"])
        self.is_complete = run.why_incomplete is None
        self.verdicts = [(x.subject.rpartition("::")[2], x.verdict) for x in run.results]


def test_a_project_is_imported_once_and_its_hooks_work(tmp_path):
    run = Run(tmp_path, "def test_one(): pass", *PYTEST, "--colour", "red")
    assert run.notes == {"imported": 1, "test_one": 1}
    assert "the colour is red" in run.output
    assert (run.status, run.is_complete) == (5, True)


CRASHES = r"""
import threading, warnings

@pytest.fixture
def dies_afterwards():
    yield
    os._exit(0)

def test_odd(record_property, request):
    class Local(UserWarning):
        pass

    warnings.warn("from before the crash", Local)
    record_property("lock", threading.Lock())
    if pytest.version_tuple >= (9,):
        with request.getfixturevalue("subtests").test(lock=threading.Lock()):
            pass
    pytest.skip("\udcff")

def test_wrong():
    assert 6 * 7 == 43

def test_crash():
    ctypes.string_at(0)

def test_between():
    pass

def test_last(dies_afterwards):
    pass
"""


def test_after_crashes_pytest_reports_each_test_once(tmp_path):
    (tmp_path / "test_broken.py").write_text("raise RuntimeError('no model here')")
    run = Run(tmp_path, CRASHES, *PYTEST, "-v", "--junitxml=junit.xml")
    assert run.verdicts == [
        ("test_broken.py", "error"),
        ("test_odd", "unsupported"),
        ("test_wrong", "fail (mismatch)"),
        ("test_crash", "fail (crash)"),
        ("test_between", "unsupported"),
        ("test_last", "fail (crash)"),
    ]
    assert run.notes == {"imported": 3, **{name: 1 for name, _ in run.verdicts[1:]}}
    assert (run.status, run.is_complete) == (1, True)
    assert "3 failed, 2 passed, 1 skipped" in run.output
    assert run.output.count("test_wrong FAILED") == run.output.count("test_crash FAILED") == 1
    for text in ("E       assert (6 * 7) == 43", "Local: from before the", "Segmentation fault"):
        assert text in run.output
    cases = list(ElementTree.parse(tmp_path / "junit.xml").iter("testcase"))
    failed = [case.get("name") for case in cases if case.find("failure") is not None]
    assert (len(cases), failed) == (6, ["test_wrong", "test_crash", "test_last"])


def test_a_crash_counts_towards_maxfail(tmp_path):
    run = Run(tmp_path, CRASHES, *PYTEST, "-s", "--maxfail=2")
    assert [name for name, _ in run.verdicts] == ["test_odd", "test_wrong", "test_crash"]
    assert (run.status, run.is_complete) == (1, False)


def test_a_test_past_its_memory_costs_that_test_alone(tmp_path):
    tests = (
        "def test_big(): kept = b'x' * 2**30; __import__('time').sleep(60)\ndef test_next(): pass"
    )
    run = Run(tmp_path, tests, *PYTEST, options=["--worker-memory=0.9"])
    assert [verdict.split()[0] for _, verdict in run.verdicts] == ["error", "unsupported"]
    assert "more than 0.9 GiB of host memory" in run.output


_KEPT_EXCEPTION = """
import pytest, torch

@pytest.fixture(scope="module")
def kept():
    errors = []
    try:
        raise AssertionError
    except AssertionError as error:
        errors.append(error)
    yield errors
    __import__("conftest").note("torn_down")

def test_fails(kept):
    tensor = torch.zeros(1000, device="cuda")
    kept[0].__context__ = kept[0]
    raise kept[0]

def test_next(kept): assert torch.cuda.memory_allocated() == 0
"""


def test_a_failed_tests_tensors_are_freed_although_its_exception_is_kept(tmp_path):
    run = Run(tmp_path, _KEPT_EXCEPTION, *PYTEST)
    assert run.verdicts == [("test_fails", "fail (mismatch)"), ("test_next", "unsupported")]
    assert run.notes["torn_down"] == 1


@pytest.mark.parametrize("workers", [[], ["-n2"], ["-n2", "--dist=loadfile"]], ids=str)
def test_a_crash_while_a_file_loads_costs_only_that_file(tmp_path, workers):
    (tmp_path / "test_a_raises.py").write_text("raise ValueError")
    (tmp_path / "test_b_crashes.py").write_text("import ctypes\nctypes.string_at(0)")
    (tmp_path / "test_c_exits.py").write_text("import os\nos._exit(0)")
    tests = "def test_crash(): os.abort()\ndef test_next(): pass"
    run = Run(tmp_path, tests, *PYTEST, *workers)
    assert sorted(run.verdicts) == [
        ("test_a_raises.py", "error"),
        ("test_b_crashes.py", "error"),
        ("test_c_exits.py", "error"),
        ("test_crash", "fail (crash)"),
        ("test_next", "unsupported"),
    ]
    assert (run.status, run.is_complete) == (1, True)
    assert 'test_b_crashes.py", line 2 in <module>' in run.output


_BETWEEN_FILES = "def pytest_itemcollected(): os.abort()"
_AROUND_A_FILE = """
@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    if collector.name == "test_it.py": os.abort()
    return (yield)
"""


@pytest.mark.parametrize("workers", [[], ["-n1"]], ids=str)
@pytest.mark.parametrize("hook", [_BETWEEN_FILES, _AROUND_A_FILE], ids=["between", "around"])
def test_a_crash_in_a_hook_of_the_collection_ends_the_run(tmp_path, workers, hook):
    (tmp_path / "plugin.py").write_text(f"import os, pytest\n{hook}")
    run = Run(tmp_path, "def test_one(): pass", *PYTEST, "-p", "plugin", *workers)
    assert (run.status, run.is_complete, run.verdicts) == (2, False, [])
    assert "pytest died while it collected the tests\nFatal Python error: Abort" in run.output


_CALLS_AN_EXTENSION = """
import prebuilt

def test_exits_on_an_error(): prebuilt.attribute_or_exit(0)
def test_ignores_an_error(): assert prebuilt.launch() == 0
def test_crashes_by_itself(): prebuilt.attribute_or_exit(10), os.abort()
"""


@needs_pythons_headers
def test_what_an_extension_does_for_want_of_the_gpu_is_a_gap(tmp_path):
    build_extension(tmp_path)
    (tmp_path / "test_import.py").write_text("import prebuilt\nprebuilt.attribute_or_exit(0)")
    run = Run(tmp_path, _CALLS_AN_EXTENSION, *PYTEST, hw="h100")
    assert run.verdicts == [
        ("test_import.py", "unsupported"),
        ("test_exits_on_an_error", "unsupported"),
        ("test_ignores_an_error", "unsupported"),
        ("test_crashes_by_itself", "fail (crash)"),
    ]
    assert "cudaDeviceGetAttribute of attribute 0, called by the compiled extension" in run.output


_LEAKS_A_DTYPE = """
import torch

def test_leaks(): torch.set_default_dtype(torch.float16)
def test_suffers(): assert torch.ones(1).itemsize == 4
def test_mends(): torch.set_default_dtype(torch.float32)
def test_fails_by_itself(): assert False
"""


def test_a_failure_names_the_test_that_left_another_default_dtype(tmp_path):
    run = Run(tmp_path, _LEAKS_A_DTYPE, *PYTEST)
    suffers, by_itself = run.output.split("_ test_suffers _")[1].split("_ test_fails_by_itself _")
    assert "left torch's default dtype at torch.float16: test_it.py::test_leaks" in suffers
    assert "left torch's default" not in by_itself


_ONE_LONG_CALL = """
import hashlib, torch
from lanecheck._exec import time_limit, watched_process

time_limit.GRACE_SECONDS = 0.1
watched_process.of_this_process().watch.clock._patience = 1e6  # the wall clock ends nothing

def test_long_call(): hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)
def test_next(): pass
"""


def test_one_long_call_is_ended_by_its_cpu_time(tmp_path):
    run = Run(tmp_path, _ONE_LONG_CALL, *PYTEST, options=["--timeout=1"])
    assert run.verdicts == [("test_long_call", "error (timeout)"), ("test_next", "unsupported")]
    assert " in test_long_call\n" in run.output


def test_a_crash_under_a_new_id_each_time_ends_the_run(tmp_path):
    tests = "@pytest.mark.parametrize('pid', [os.getpid()])\ndef test_crash(pid): os.abort()"
    run = Run(tmp_path, tests, *PYTEST)
    assert [verdict for _, verdict in run.verdicts] == ["fail (crash)"]
    assert (run.status, run.is_complete, run.notes["imported"]) == (2, False, 2)
    assert "ids have changed since the crash" in run.output


@pytest.mark.parametrize(
    "command",
    [
        [*PYTEST, "-n1", "--dist=loadfile"],
        [*PYTEST, "-p", "torch.version"],
        [sys.executable, "-c", "import pytest; raise SystemExit(pytest.main([]))"],
    ],
    ids=["asked for", "after torch", "in a script"],
)
def test_in_a_worker_of_xdist_a_crash_costs_one_test_too(tmp_path, command):
    tests = "def test_crash(): os.abort()\ndef test_next(worker_id): assert worker_id == 'gw1'"
    run = Run(tmp_path, tests, *command)
    assert run.verdicts == [("test_crash", "fail (crash)"), ("test_next", "unsupported")]


SIGNALS_THE_SUPERVISOR = """
import time

def test_signal():
    os.kill(os.getppid(), {:d})
    time.sleep(200)

def test_next():
    pass
"""


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 2), (signal.SIGKILL, 137)])
def test_a_signal_to_the_pytest_that_was_started_ends_the_tests(tmp_path, number, status):
    run = Run(tmp_path, SIGNALS_THE_SUPERVISOR.format(number), *PYTEST)
    assert (run.status, run.verdicts, run.is_complete) == (status, [], False)
    assert "test_next" not in run.notes


def test_a_call_that_a_death_cut_short_hides_no_other(tmp_path):
    for number in range(2):
        Life(tmp_path, number).keep(("whole", {"life": number}))
        Life(tmp_path, number).keep(("cut short", {}))
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:-3])
    assert list(Life(tmp_path, 2).earlier_calls()) == [("whole", {"life": n}) for n in range(2)]
