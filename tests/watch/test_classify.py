"""Whose fault an exception or a death is."""

import pytest
import triton

from lanecheck import emulator
from lanecheck._results.vocabulary import Status
from lanecheck._watch.classify import classify, classify_death
from lanecheck._watch.faults import VERDICTS, Kind


def kind_of(function, is_hardware=False):
    with pytest.raises(Exception) as caught:  # noqa: PT011
        function()
    return classify(caught.value, is_hardware).kind


def test_every_kind_has_a_row_and_only_a_failure_or_a_timeout_has_a_reason():
    assert set(VERDICTS) == set(Kind)
    for kind, row in VERDICTS.items():
        assert (row.reason is not None) == (row.status is Status.FAIL or kind is Kind.OUT_OF_TIME)


@pytest.mark.parametrize(
    ("stop", "kind"),
    [
        (emulator.Race, Kind.RACE),
        (emulator.MemoryFault, Kind.OUT_OF_BOUNDS),
        (emulator.EndlessLoop, Kind.HANG),
        (emulator.OutOfTime, Kind.OUT_OF_TIME),
        (emulator.Unsupported, Kind.GAP),
        (emulator.EmulatorError, Kind.BROKEN_CHECK),
    ],
)
@pytest.mark.parametrize("words", ["race: no space left", "lanecheck cannot run libcublas.so"])
def test_our_own_stops_go_by_their_type_whatever_they_say(stop, kind, words):
    assert classify(stop(words), is_hardware=False).kind is kind


@pytest.mark.parametrize("words", ["lanecheck cannot run it", "lanecheck.emulator.Unsupported: x"])
def test_a_tests_own_failure_cannot_pass_for_a_gap(words):
    assert classify(AssertionError(words), is_hardware=False).kind is Kind.WRONG_VALUE


@pytest.mark.parametrize(
    ("error", "gap"),
    [
        (AssertionError("Could not find hipcc in PATH"), "compiled with hipcc"),
        (FileNotFoundError(2, "No such file or directory", "hipcc"), "compiled with hipcc"),
        (RuntimeError("[Errno 2] No such file or directory: '/cuda/bin/nvcc'"), "with nvcc"),
        (RuntimeError("Ninja build failed\n/bin/sh: 1: /cuda/bin/nvcc: not found"), "with nvcc"),
        (RuntimeError("Could not find `libcublas.so`."), "compiled code that needs libcublas.so"),
    ],
)
def test_what_comes_with_the_gpu_is_a_gap_only_without_it(error, gap):
    fault = classify(error, is_hardware=False)
    assert (fault.kind, gap in fault.message) == (Kind.GAP, True)
    assert classify(error, is_hardware=True).kind is not Kind.GAP


def test_a_missing_extension_explains_only_an_error_that_rewords_it():
    def with_a_fallback():
        try:
            import mylib_cuda  # noqa: F401
        except ImportError:
            [].pop()

    def with_a_check():
        try:
            import mylib_cuda  # noqa: F401
        except ImportError:
            assert with_a_check is None

    def reworded():
        try:
            import mylib_cuda  # noqa: F401
        except ImportError:
            raise RuntimeError("build the extension first")  # noqa: B904

    kinds = [kind_of(each) for each in (with_a_fallback, with_a_check, reworded)]
    assert kinds == [Kind.CRASH, Kind.WRONG_VALUE, Kind.GAP]


def test_a_lack_of_host_memory_is_no_verdict_on_the_kernel():
    refused = RuntimeError(
        "DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes"
    )
    for error in (MemoryError(), refused):
        assert classify(error, is_hardware=False).status is Status.ERROR


def test_a_lack_of_shared_memory_has_its_unit():
    fault = classify(triton.OutOfResources(81920, 65536, "shared memory"), is_hardware=False)
    assert fault.message == "needs 81,920 bytes of shared memory, and the GPU has 65,536"


@pytest.mark.parametrize(
    ("file", "kind"),
    [("/lanecheck/emulator/_host/library.py", Kind.BROKEN_CHECK), ("/mine.py", Kind.CRASH)],
)
def test_a_death_in_the_emulator_is_ours(file, kind):
    stack = f'Current thread 0x1 (most recent call first):\n  File "{file}", line 1 in run'
    assert classify_death("it", -11, stack).kind is kind
