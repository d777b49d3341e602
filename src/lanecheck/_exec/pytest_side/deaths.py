"""Judges a test or a file whose process has died, from what that process left in its files."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pytest

from lanecheck._exec.pytest_side import reports
from lanecheck._exec.settings import ExecSettings
from lanecheck._exec.verdicts import past_its_time, result_of
from lanecheck._watch.journal import Event, Journal, Raised

_FRAMES_SHOWN = 4
_COLLECTOR, _FATAL = ".collector", ".fatal"  # files beside a journal, which hold a node's id


def give_the_verdict(
    config: pytest.Config, settings: ExecSettings, report: pytest.TestReport, journal: Path
) -> None:
    """Rewrites the report that stands for the test's call."""
    activity = Journal(journal).read()
    activity.add(_cause_of_death(_last_stack(journal), settings.watch.is_hardware))
    subject = reports.subject_of(config, settings, report.nodeid)
    subject.has_failed = True
    result = result_of(subject, activity, settings)
    report.when = "call"
    reports.rewrite(report, result, subject.file)
    reports.attach(report, result)


@contextlib.contextmanager
def collecting(node_id: str, journal: Path) -> Iterator[None]:
    journal.with_suffix(_COLLECTOR).write_text(node_id)
    try:
        yield
    finally:
        journal.with_suffix(_COLLECTOR).write_text("")


def blame_the_collector(journal: Path) -> bool:
    """Later processes then leave that file or folder out. False if none was being collected."""
    path = journal.with_suffix(_COLLECTOR)
    node_id = path.read_text() if path.exists() else ""
    if not node_id:
        return False
    path.rename(path.with_suffix(_FATAL))
    return True


def fatal_collectors(journal: Path) -> dict[str, Path]:
    """The journals of the earlier processes of this pytest, by what they died collecting."""
    return {
        path.read_text(): path.with_suffix(journal.suffix)
        for path in journal.parent.glob(f"*{_FATAL}")
    }


def take_over(journal: Journal, of_the_dead: Path, is_hardware: bool) -> None:
    """The journal then tells what the dead process saw, and how it died."""
    journal.path.write_text(of_the_dead.read_text())
    journal.add(_cause_of_death(_last_stack(of_the_dead), is_hardware))


def while_collecting(journal: Path) -> str:
    """The message that ends a run in which no one file is to blame."""
    return f"pytest died while it collected the tests\n{_last_stack(journal)}"


def _cause_of_death(stack: str, is_hardware: bool) -> Event:
    from lanecheck._watch.classify import classify_death  # late, since it imports torch

    if stack.startswith("Timeout"):  # faulthandler's word
        of_the_main_thread = stack.rpartition("\nThread 0x")[2]  # which it lists last
        return replace(past_its_time(is_hardware), details=_first_frames(of_the_main_thread))
    fault = classify_death("the test's process", None, stack)
    return Raised(replace(fault, details=(*stack.splitlines()[:1], *_first_frames(stack))))


def _first_frames(stack: str) -> tuple[str, ...]:
    return tuple(line for line in stack.splitlines() if line.startswith("  File"))[:_FRAMES_SHOWN]


def _last_stack(journal: Path) -> str:
    """As faulthandler wrote it, less the threads that did not crash."""
    path = reports.stack_path(journal)
    text = path.read_text(errors="replace") if path.exists() else ""
    return re.sub(r"(?s)\n\nThread 0x.*(?=\nCurrent thread)", "", text)
