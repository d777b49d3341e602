"""The `lanecheck` command."""

import argparse
import itertools
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import pytest

import lanecheck
from lanecheck import listing, machine, terminal
from lanecheck.errors import InputError
from lanecheck.op import find_op
from lanecheck.options import add_selecting_options, add_shared_options, parse_sources
from lanecheck.own_ops import add_ops
from lanecheck.questions import Question, checks_not_run
from lanecheck.replay import parse_case, parse_check
from lanecheck.runner import Runner, Settings
from lanecheck.search.drawing import DEPTHS
from lanecheck.targets import Evidence, choose_targets
from lanecheck.verdict import Status

_PACKAGE_FOLDER = Path(__file__).parent


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if argv and argv[0] == "run":  # the rest is pytest's to parse
        return _run(argv[1:])
    options = _parser().parse_args(argv)
    try:
        return options.act(options)
    except InputError as error:
        print(f"lanecheck: {error}", file=sys.stderr)
        return pytest.ExitCode.USAGE_ERROR


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lanecheck", description=lanecheck.__doc__)
    parser.add_argument("--version", action="version", version=lanecheck.__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("run", help="run the suite; takes pytest's options too")
    replay = commands.add_parser("replay", help="run one case, as a failure's report gives it")
    replay.add_argument("op")
    replay.add_argument("--case", required=True, metavar="JSON")
    replay.add_argument("--check", default="values", help="(default: values)")
    add_shared_options(replay.add_argument)
    replay.set_defaults(act=_replay)
    overview = commands.add_parser("list", help="show ops, profiles and implementations")
    add_selecting_options(overview.add_argument)
    overview.set_defaults(act=_list)
    return parser


def _run(arguments: Sequence[str]) -> int:
    """As `pytest` in a checkout, whatever pytest configuration the current folder has."""
    return pytest.main(
        [
            str(_PACKAGE_FOLDER / "suites"),
            f"--config-file={os.devnull}",
            f"--rootdir={_PACKAGE_FOLDER}",
            "--noconftest",
            "--import-mode=importlib",
            f"--override-ini=cache_dir={Path.cwd() / '.pytest_cache'}",
            *("-p", "lanecheck.plugin"),
            "-Wignore::pytest.PytestAssertRewriteWarning",
            *arguments,
        ]
    )


def _list(options: argparse.Namespace) -> int:
    for file in options.op_files:
        add_ops(file)
    print("\n".join(listing.overview(options.hw, options.impl)))
    return pytest.ExitCode.OK


def _replay(options: argparse.Namespace) -> int:
    for file in options.op_files:
        add_ops(file)
    op = find_op(options.op)
    check, subject = parse_check(op, options.check)
    case = parse_case(op, options.case)
    sources = parse_sources(options.impl)
    targets = choose_targets(options.hw, machine.probe().card)
    runner = Runner(
        Settings(
            depth=DEPTHS["quick"],
            seed=0,
            required=Evidence(options.require),
            case_timeout=options.case_timeout,
            log_folder=options.results.absolute() / "logs",
        )
    )
    statuses = set()
    try:
        for source, chosen in itertools.product(sources, targets):
            target = runner.target_for(op, source, chosen)
            if check in checks_not_run(target.evidence):
                print(f"{target.profile.name}: {check} not run: {target.why_not_stronger}")
                continue
            result = runner.answer(Question(op, source, target, check, subject), case)
            print(terminal.report(result))
            statuses.add(result.status)
    finally:
        runner.close()
    if statuses & {Status.FAIL, Status.ERROR}:
        return pytest.ExitCode.TESTS_FAILED
    return pytest.ExitCode.OK if Status.PASS in statuses else pytest.ExitCode.NO_TESTS_COLLECTED
