"""Where lanecheck's own processes come from."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.context import ForkServerContext
from typing import TypeVar

_Answer = TypeVar("_Answer")


def fork_server() -> ForkServerContext:
    """A process that has imported torch and used none of it.

    Its children skip the slow imports. A fork of a process that has run a threaded torch op
    would hang.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "triton", "hypothesis", "networkx"])
    return context


def adopt_environment(environment: dict[str, str]) -> None:
    """A child starts with the variables that the fork server started with, which may be stale."""
    os.environ.clear()
    os.environ.update(environment)


def in_a_child(ask: Callable[[], _Answer]) -> _Answer:
    """For a question that may touch the GPU. Raises BrokenProcessPool if the child dies of it."""
    environment = (dict(os.environ),)
    with ProcessPoolExecutor(1, fork_server(), adopt_environment, environment) as pool:
        return pool.submit(ask).result()
