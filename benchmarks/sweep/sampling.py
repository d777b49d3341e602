"""A pytest plugin that keeps a seeded sample of the tests. `sweep.py` loads it."""

import hashlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

_TRIES_PER_TEST = 4  # many tests skip themselves, or need a compiled extension
_TRIES_PER_FUNCTION = 2  # that run, and do not count

_marks: dict[str, Path] = {}  # by test: an empty file, which says that it counts
_in_vain: Counter[str] = Counter()  # by function


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--sample-seed", type=int, default=0)
    parser.addoption("--sample-count", type=int)
    parser.addoption("--sample-per-file", type=int)
    parser.addoption("--sample-of", type=Path, help="only the ids on the lines of this file")
    parser.addoption("--sample-tally", type=Path, help="a folder that all workers share")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    seed, per_file = config.option.sample_seed, config.option.sample_per_file

    def lot(item: pytest.Item) -> bytes:
        return hashlib.sha256(f"{seed} {item.nodeid}".encode()).digest()

    if listed := config.option.sample_of:
        ids = set(listed.read_text().splitlines())
        items[:] = [item for item in items if item.nodeid in ids]
    shuffled = sorted(items, key=lot)
    if per_file is None:
        chosen = set(shuffled[: config.option.sample_count])
        items[:] = [item for item in items if item in chosen]
        return
    by_file: dict[str, list[pytest.Item]] = {_file_of(item.nodeid): [] for item in items}
    for item in shuffled:
        by_file[_file_of(item.nodeid)].append(item)
    tries = per_file * _TRIES_PER_TEST
    items[:] = [item for tests in by_file.values() for item in _functions_in_turn(tests)[:tries]]


def _functions_in_turn(tests: list[pytest.Item]) -> list[pytest.Item]:
    """Or one function with thousands of parameters would crowd the others out."""
    by_function = defaultdict(list)
    for test in tests:
        by_function[_function_of(test.nodeid)].append(test)
    rounds = itertools.zip_longest(*by_function.values())
    return [test for tests_of_round in rounds for test in tests_of_round if test]


@pytest.fixture(autouse=True, scope="module")
def default_dtype_of_the_file() -> Iterator[None]:
    """Some tests leave it changed, and a sweep has another order of files than their project."""
    import torch  # late, since xdist's controller needs none

    dtype = torch.get_default_dtype()
    yield
    torch.set_default_dtype(dtype)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    quota = item.config.option.sample_per_file
    if quota is None:
        return
    mark = _mark_of(item)
    mark.parent.mkdir(parents=True, exist_ok=True)
    if len(list(mark.parent.iterdir())) >= quota:
        pytest.skip("the sweep has enough tests of this file")
    if _in_vain[_function_of(item.nodeid)] >= _TRIES_PER_FUNCTION:
        pytest.skip("the sweep has given up on this function")
    _marks[item.nodeid] = mark
    mark.touch()  # now, since a test that ends its worker counts too


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    result = vars(report).get("lanecheck_result")
    if not result or report.nodeid not in _marks or needs_only_kernels(result):
        return
    _marks.pop(report.nodeid).unlink()
    if not result["message"].startswith("skipped"):
        _in_vain[_function_of(report.nodeid)] += 1


def _mark_of(item: pytest.Item) -> Path:
    name = hashlib.sha256(item.nodeid.encode()).hexdigest()
    return Path(item.config.option.sample_tally, _file_of(item.nodeid), name)


def needs_only_kernels(result: dict[str, Any]) -> bool:
    """Whether a test counts. One that we could not finish does, unless it needs compiled code."""
    message = result["message"] or ""
    if result["cause"] in ("out_of_time", "out_of_memory", "broken_check"):
        return True
    if result["status"] != "unsupported":
        return result["launches"] > 0 or result["reason"] in ("compile", "resources", "memory")
    return result["cause"] == "gap" and "compiled" not in message


def _function_of(node_id: str) -> str:
    return node_id.partition("[")[0]


def _file_of(node_id: str) -> str:
    return node_id.partition("::")[0]
