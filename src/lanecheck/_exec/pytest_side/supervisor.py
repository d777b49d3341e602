"""Makes a crash cost one test, with no second process that imports the project.

pytest forks before it loads any conftest.py. The child is an ordinary pytest, and the parent only
waits. If the child dies in a test, the parent forks another, which goes on from there (`resuming`).
If it dies as it loads a file, the next leaves that file out (`deaths`).
"""

import ctypes
import os
import signal
import sys
import tempfile
import threading
from pathlib import Path
from typing import NoReturn

from lanecheck._exec import warden
from lanecheck._exec.pytest_side import deaths
from lanecheck._exec.pytest_side.lives import Life, Stage
from lanecheck._results.vocabulary import INTERRUPTED
from lanecheck._util.wording import say_aside

_SECONDS_BETWEEN_LOOKS = 1  # since a library's own thread may take the signal of the child's end


def can_supervise() -> bool:
    """A fork would lose threads, a GPU's context, and the processes of a script around pytest."""
    program = Path(sys.argv[0])
    name = program.parent.name if program.name == "__main__.py" else program.name
    is_the_program = name in ("pytest", "py.test")
    return is_the_program and "torch" not in sys.modules and threading.active_count() == 1


def supervise(scratch: str) -> Life:
    """Returns only in the children. This process exits with the status of the last."""
    life = Life(Path(tempfile.mkdtemp(dir=scratch)), 0)
    ending = {each for each in warden.ENDING_SIGNALS if signal.getsignal(each) != signal.SIG_IGN}
    usual_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*ending, signal.SIGCHLD})
    sys.stdout.flush()
    sys.stderr.flush()
    has_begun_the_tests = False
    while child := os.fork():
        status, was_asked_to_end = _wait_for(child, ending)
        if was_asked_to_end or life.stage is Stage.OUTSIDE_THE_TESTS:
            _exit_with(status)
        if life.stage is Stage.TESTING:
            has_begun_the_tests = True
            say_aside(
                "\nlanecheck: pytest died in a test, so it starts again and goes on from there"
            )
        elif not has_begun_the_tests and deaths.blame_the_collector(life.journal):
            say_aside("\nlanecheck: pytest died as it loaded a file, so it starts again without it")
        else:
            say_aside(f"\nlanecheck: {deaths.while_collecting(life.journal)}")
            _exit_with(INTERRUPTED)
        life = Life(life.folder, life.number + 1)
    ctypes.CDLL(None).prctl(warden.PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    signal.pthread_sigmask(signal.SIG_SETMASK, usual_mask)
    return life


def _wait_for(child: int, ending: set[signal.Signals]) -> tuple[int, bool]:
    """Returns its status, and whether a signal has asked us to end meanwhile."""
    was_asked_to_end = False
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        received = signal.sigtimedwait({*ending, signal.SIGCHLD}, _SECONDS_BETWEEN_LOOKS)
        if received and received.si_signo in ending:
            was_asked_to_end = True
            if (received.si_signo, received.si_code) != (signal.SIGINT, warden.SI_KERNEL):
                os.kill(child, signal.SIGTERM)  # a terminal's Ctrl-C has reached it by itself
    was_asked_to_end |= bool(signal.sigpending() & ending)
    return os.waitstatus_to_exitcode(ended[1]), was_asked_to_end


def _exit_with(status: int) -> NoReturn:
    """The child has done all that there is to do at an exit."""
    os._exit(status if status >= 0 else warden.KILLED_BY_SIGNAL - status)
