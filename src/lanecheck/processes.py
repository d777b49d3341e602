"""Where lanecheck's own processes come from."""

import multiprocessing
import os
from multiprocessing.context import ForkServerContext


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
