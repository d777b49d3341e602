"""The plugin that PYTEST_PLUGINS names. It imports no torch, which a controller may not need."""

import argparse
import os
import sys
from collections.abc import Generator

import pytest

from lanecheck._exec.pytest_side import supervisor
from lanecheck._exec.pytest_side.interruption import Interruption
from lanecheck._exec.pytest_side.junit import JoinedJunit
from lanecheck._exec.pytest_side.lives import Life
from lanecheck._exec.pytest_side.recorder import Recorder
from lanecheck._exec.pytest_side.resuming import Resuming
from lanecheck._exec.settings import current_settings
from lanecheck._exec.startup.sitecustomize import provide_the_gpu
from lanecheck._watch.settings import is_under_exec

# A pytest that a test starts is a part of that test.
_IN_A_TEST = "LANECHECK_EXEC_IN_A_TEST"
_NO_LIMIT = 1_000_000
_OPTIONS_FOR_ONE_PROCESS = ("usepdb", "trace", "benchmark_only", "benchmark_enable")
_LIFE = pytest.StashKey[Life]()


def _is_ours(options: argparse.Namespace) -> bool:
    return is_under_exec() and _IN_A_TEST not in os.environ and not options.collectonly


@pytest.hookimpl(wrapper=True)  # before any plugin, such as pytest-cov, looks for `-n`
def pytest_load_initial_conftests(
    early_config: pytest.Config, args: list[str]
) -> Generator[None, None, None]:
    if is_under_exec() and not hasattr(sys.modules.get("sitecustomize"), provide_the_gpu.__name__):
        provide_the_gpu()  # a shell has replaced PYTHONPATH
    options = early_config.known_args_namespace
    if _is_ours(options):
        if hasattr(options, "numprocesses"):  # xdist is loaded
            args.insert(0, f"--max-worker-restart={_NO_LIMIT}")  # a later one takes precedence
        if not any(map(vars(options).get, _OPTIONS_FOR_ONE_PROCESS)) and not _sets_workers(options):
            _isolate_crashes(early_config, args)
    return (yield)


def _sets_workers(options: argparse.Namespace) -> bool:
    return vars(options).get("numprocesses") is not None or bool(vars(options).get("tx"))


def _isolate_crashes(early_config: pytest.Config, args: list[str]) -> None:
    """So that a crash costs only one test, and a file that does not load only its own."""
    options = early_config.known_args_namespace
    if hasattr(options, "benchmark_disable"):
        args.insert(0, "--benchmark-disable")  # the checks would be timed with the kernels
    if supervisor.can_supervise():
        early_config.stash[_LIFE] = supervisor.supervise(current_settings().scratch)
        args.insert(0, "--continue-on-collection-errors")
    elif hasattr(options, "numprocesses"):
        options.numprocesses = 1
        args.insert(0, "-n1")


@pytest.hookimpl(tryfirst=True)  # before the JUnit plugin reads its options
def pytest_configure(config: pytest.Config) -> None:
    if not _is_ours(config.option):
        return
    settings, register = current_settings(), config.pluginmanager.register
    if hasattr(config.option, "numprocesses"):  # xdist is loaded
        from lanecheck._exec.pytest_side.xdist_private import carry_any_report

        carry_any_report(config)
    if not hasattr(config, "workerinput"):
        register(Recorder(config, settings, config.stash.get(_LIFE, None)))
        register(Interruption())
        if settings.is_one_of_several and getattr(config.option, "xmlpath", None):
            register(JoinedJunit(config, settings))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if _is_ours(config.option) and not config.pluginmanager.has_plugin("dsession"):
        from lanecheck._exec.pytest_side.runner import TestRunner

        os.environ[_IN_A_TEST] = "1"
        config.add_cleanup(lambda: os.environ.__delitem__(_IN_A_TEST))
        life = config.stash.get(_LIFE, None)
        config.pluginmanager.register(TestRunner(config, life))
        if life:
            config.pluginmanager.register(Resuming(config, current_settings(), life))
