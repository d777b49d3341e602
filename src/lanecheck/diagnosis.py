"""Explains a C++ kernel's failure by experiment: another wave size, then one line at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from lanecheck.emulator import Hint, HintKind, why_not_emulated
from lanecheck.implementations import Language
from lanecheck.targets import Evidence, Target
from lanecheck.verdict import Reason, Status, Task, Verdict

_WAVE32_ARCH = "gfx1100"  # the same vendor and rules, so that little else changes
_MAX_HINTS_SHOWN = 3
_MAX_HINTS_TRIED = 16


def diagnose(
    target: Target, task: Task, failure: Verdict, run: Callable[[Target, Task], Verdict]
) -> list[str]:
    """Lines to add to the failure's message."""
    profile = target.profile
    has_run = failure.reason in (Reason.MISMATCH, Reason.MEMORY, Reason.CRASH)
    if not has_run or why_not_emulated(profile, Language.CPP):
        return []
    if target.evidence is Evidence.HARDWARE:
        target = Target(profile, Evidence.EMULATED)
        task = replace(task, check="values") if task.check == "graph" else task
        failure = run(target, task)
        if failure.status is not Status.FAIL:
            return [f"the emulator does not show this; there the case is: {failure.status}"]

    inactive = [hint for hint in failure.hints if hint.kind is HintKind.INACTIVE_SOURCE]
    if profile.wave_size == 32:
        return _unconfirmed(inactive)
    wave32 = Target(replace(profile, arch=_WAVE32_ARCH, wave_size=32), Evidence.EMULATED)
    if run(wave32, task).status is not Status.PASS:
        return _unconfirmed(inactive)

    def passes_when_confined(hints: Sequence[Hint]) -> bool:
        return run(target, replace(task, confined=tuple(hints))).status is Status.PASS

    finding = f"only at wave64: this case passes at wave32 ({_WAVE32_ARCH}, emulated)"
    suspects = [hint for hint in failure.hints if hint not in inactive]
    culprits = _fewest_that_cure(suspects[:_MAX_HINTS_TRIED], passes_when_confined)
    if not culprits:
        return [finding, *_unconfirmed(suspects + inactive)]
    these = "that line" if len(culprits) == 1 else f"those {len(culprits)} lines"
    return [finding, *map(str, culprits), f"with {these} held to 32 lanes, it passes at wave64 too"]


def _fewest_that_cure(suspects: list[Hint], cures: Callable[[Sequence[Hint]], bool]) -> list[Hint]:
    """Singly first: to hold back a line that means to cross the wave is a fault of its own."""
    for suspect in suspects:
        if cures([suspect]):
            return [suspect]
    if len(suspects) < 2 or not cures(suspects):
        return []
    needed = suspects
    for suspect in suspects:
        others = [hint for hint in needed if hint is not suspect]
        if cures(others):
            needed = others
    return needed


def _unconfirmed(hints: list[Hint]) -> list[str]:
    return [f"perhaps the cause: {hint}" for hint in hints[:_MAX_HINTS_SHOWN]]
