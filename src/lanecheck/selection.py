"""Narrows a run's tests after pytest's own selection: to a shard, or to what has yet to pass."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from lanecheck.questions import Question
from lanecheck.report.merging import merge
from lanecheck.results import Key
from lanecheck.shards import Shard
from lanecheck.stored_runs import read_run
from lanecheck.vocabulary import Status

RESUMED = pytest.StashKey[int]()  # how many tests were left out, as they had passed


def question_of(item: pytest.Item) -> Question | None:
    asked = item.callspec.params.get("check") if hasattr(item, "callspec") else None
    return asked if isinstance(asked, Question) else None


def keep_shard(config: pytest.Config, items: list[pytest.Item], shard: Shard) -> None:
    checks = {item.nodeid: getattr(question_of(item), "check", "") for item in items}
    part = shard.part_of(checks)
    _keep(config, items, lambda item: item.nodeid in part)


def drop_passed(config: pytest.Config, items: list[pytest.Item], passed: set[Key]) -> None:
    before = len(items)
    _keep(config, items, lambda item: getattr(question_of(item), "key", None) not in passed)
    config.stash[RESUMED] = before - len(items)


def passed_before(folder: Path, description: dict[str, Any]) -> set[Key]:
    """The tests whose last result in this folder, under the same conditions, is a pass."""
    runs = [read_run(file) for file in sorted(folder.glob("*.jsonl"))]
    conditions = ("depth", "seed", "environment")
    alike = [
        run
        for run in runs
        if run.start and all(getattr(run.start, name) == description[name] for name in conditions)
    ]
    results = [answer.result for answer in merge(alike).answers]
    return {result.key for result in results if result.status == Status.PASS}


def _keep(
    config: pytest.Config, items: list[pytest.Item], is_kept: Callable[[pytest.Item], bool]
) -> None:
    config.hook.pytest_deselected(items=[item for item in items if not is_kept(item)])
    items[:] = filter(is_kept, items)
