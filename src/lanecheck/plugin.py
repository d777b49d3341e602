"""The pytest plugin. conftest.py and `lanecheck run` load it; no other project's pytest does."""

import contextlib
import dataclasses
import secrets
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from lanecheck import machine, terminal
from lanecheck.errors import InputError
from lanecheck.known_failures import UPSTREAM, Expectations, read_known_failures
from lanecheck.options import add_shared_options, parse_sources
from lanecheck.own_ops import add_ops, adopted
from lanecheck.questions import questions
from lanecheck.results import Result, ResultsFile
from lanecheck.runner import Runner, Settings
from lanecheck.search.drawing import DEPTHS
from lanecheck.targets import Evidence, choose_targets
from lanecheck.verdict import Status

_RESULT = pytest.StashKey[Result]()
_TEST_OF_ADDED_OPS = Path(__file__).with_name("test_added_ops.py")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lanecheck")
    add_shared_options(group.addoption)
    group.addoption(
        "--depth", choices=list(DEPTHS), default="quick", help="the budget (default: quick)"
    )
    group.addoption(
        "--expect",
        action="append",
        default=[],
        metavar=f"FILE.yaml|{UPSTREAM}",
        help="known failures; may be repeated",
    )
    group.addoption("--no-shrink", action="store_true", help="report a failing case as it is")
    group.addoption("--seed", type=int, help="draw other cases (default: 0; random for nightly)")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "conformance(op): run every check of this op")
    if config.getoption("help"):
        return
    with _as_usage_error():
        config.pluginmanager.register(_Run(config), "lanecheck-run")
    # An xdist worker parses the command line anew. By then the results folder exists, and pytest
    # would take it for the place to look for tests and for conftest.py.
    arguments = _with_value_attached("--results", config.invocation_params.args)
    config.invocation_params = dataclasses.replace(config.invocation_params, args=arguments)


@contextlib.contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise pytest.UsageError(str(error)) from None


def _with_value_attached(option: str, arguments: Sequence[str]) -> tuple[str, ...]:
    """`--option VALUE` as `--option=VALUE`."""
    words = iter(arguments)
    return tuple(f"{option}={next(words)}" if word == option else word for word in words)


class _Run:
    """One process's part in a run. Under xdist, workers answer and the controller records."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._is_xdist_worker = hasattr(config, "workerinput")
        self._sources = parse_sources(config.getoption("impl"))
        self._machine = machine.probe()
        self._versions = {source.name: machine.version_of(source) for source in self._sources}
        self._added_ops = [op for file in config.getoption("op_files") for op in add_ops(file)]
        if self._added_ops:
            config.args.append(str(_TEST_OF_ADDED_OPS))
        self._known_failures = read_known_failures(config.getoption("expect"))
        self._targets = choose_targets(config.getoption("hw"), self._machine.card)
        self._folder: Path = config.invocation_params.dir / config.getoption("results")
        self._seed = self._choose_seed()
        self._runner = Runner(
            Settings(
                depth=DEPTHS[config.getoption("depth")],
                seed=self._seed,
                required=Evidence(config.getoption("require")),
                case_timeout=config.getoption("case_timeout"),
                log_folder=self._folder / "logs",
                shrinks=not config.getoption("no_shrink"),
                expectations=Expectations(
                    self._known_failures, self._versions, self._machine.versions["triton"]
                ),
            )
        )
        self._results: list[Result] = []
        self._file: ResultsFile | None = None

    def _choose_seed(self) -> int:
        if self._is_xdist_worker:
            return vars(self._config)["workerinput"]["lanecheck_seed"]
        if self._config.getoption("seed") is not None:
            return self._config.getoption("seed")
        return secrets.randbelow(2**31) if self._config.getoption("depth") == "nightly" else 0

    def _description(self) -> dict[str, Any]:
        card = self._machine.card
        return {
            "seed": self._seed,
            "depth": self._config.getoption("depth"),
            "shard": None,
            "profiles": {target.profile.name: target.evidence for target in self._targets},
            "environment": {
                "card": card and card.name,
                "arch": card and card.arch,
                "driver": card and card.driver,
                **self._machine.versions,
                "implementations": self._versions,
            },
        }

    def pytest_sessionstart(self) -> None:
        if not self._is_xdist_worker and not self._config.getoption("collectonly"):
            with _as_usage_error():
                self._file = ResultsFile(self._folder, self._description())

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["lanecheck_seed"] = self._seed

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if marker := metafunc.definition.get_closest_marker("conformance"):
            ops = map(adopted, marker.args) if marker.args else self._added_ops
            asked = [
                question
                for op in ops
                for source in self._sources
                for target in self._targets
                for question in questions(op, source, self._runner.target_for(op, source, target))
            ]
            # A test that serves one op has that op in its own name.
            is_for_one = len(marker.args) == 1
            ids = [each.id if is_for_one else f"{each.op.name}-{each.id}" for each in asked]
            metafunc.parametrize("check", asked, ids=ids, indirect=True)

    def pytest_collection_modifyitems(self) -> None:
        with _as_usage_error():
            for entry in self._known_failures:
                entry.validate()

    @pytest.fixture
    def check(self, request: pytest.FixtureRequest) -> Callable[[], None]:
        """Runs one check of the op that the test's `conformance` marker names."""

        def run() -> None:
            __tracebackhide__ = True
            result = request.node.stash[_RESULT] = self._runner.answer(request.param)
            if result.status == Status.UNSUPPORTED:
                pytest.skip(f"unsupported: {result.message}")
            if result.status == Status.KNOWN:
                pytest.xfail(result.notes[0])
            if result.status != Status.PASS:
                pytest.fail(terminal.report(result), pytrace=False)

        return run

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call" and _RESULT in item.stash:
            # xdist carries a report's attributes to the controller.
            vars(report)["lanecheck_result"] = dataclasses.asdict(item.stash[_RESULT])
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._file is not None and hasattr(report, "lanecheck_result"):
            self._results.append(Result(**report.lanecheck_result))
            self._file.add(self._results[-1])

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._file is None:
            return
        if session.exitstatus == pytest.ExitCode.OK and self._checked_nothing():
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED
        self._file.finish(int(session.exitstatus))

    def _checked_nothing(self) -> bool:
        return all(result.status == Status.UNSUPPORTED for result in self._results)

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # so that the table comes after pytest's lists
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        yield
        if self._file is None:
            return
        terminalreporter.section("lanecheck")
        lines = terminal.table(self._results, self._targets) if self._results else []
        lines += terminal.stale_entries(self._results)
        if self._checked_nothing():
            lines.append("No case was checked, so this run is not a success.")
        for line in [*lines, *self._conditions(), f"results: {self._file.path}"]:
            terminalreporter.write_line(line)

    def _conditions(self) -> list[str]:
        card, versions = self._machine.card, self._machine.versions
        compiled = {each.profile for each in self._results if each.evidence == Evidence.COMPILED}
        lines = [
            f"where {target.profile.name} is only compiled: {target.why_not_stronger}"
            for target in self._targets
            if target.profile.name in compiled
        ]
        return [
            *lines,
            f"card: {card.name if card else 'none'}; torch {versions['torch']};"
            f" Triton {versions['triton']}; depth {self._config.getoption('depth')};"
            f" seed {self._seed}",
        ]

    def pytest_unconfigure(self) -> None:
        self._runner.close()
