"""Turns an exception, or a dead worker, into a verdict with its cause in a few lines."""

import re
import signal
import traceback

import torch

from lanecheck import cpp, emulator
from lanecheck.cpp.errors import MissingLibrary
from lanecheck.verdict import Failure, Reason, Status, Verdict
from lanecheck.worker.autotuning import UnknownAutotuner
from lanecheck.worker.virtual_memory import NoVirtualMemory

_MAX_LINES = 4
_MAX_LINE_LENGTH = 300
# As both traceback and faulthandler print it. The same files also load and launch kernels.
_COMPILING_FRAME = re.compile(
    r"(triton/compiler/compiler|flydsl/compiler/jit_function|emulator/flydsl_driver)"
    r'\.py", line \d+,? in _?compile\b'
)
_COMPILER_COMPLAINT = re.compile(r"error:|Assertion .* failed|LLVM ERROR|ptxas (error|fatal)")
_REFUSED_LAUNCH = "Triton Error [CUDA]: invalid argument"
_BAD_GPU_ACCESS = re.compile(r"illegal memory access|misaligned address|Memory access fault")


def blame_exception(error: Exception, output: str) -> Verdict:
    """`error` came out of the implementation, and `output` is what the call printed."""
    from triton import CompilationError, OutOfResources

    if isinstance(error, emulator.EmulatorError | MissingLibrary):
        return Verdict(Status.ERROR, message=_shorten(str(error)))
    if isinstance(error, emulator.Unsupported):
        message = f"the emulator cannot run {error}"
        return Verdict(Status.UNSUPPORTED, message=message, is_emulator_limit=True)
    if isinstance(error, UnknownAutotuner | NoVirtualMemory):
        return Verdict(Status.UNSUPPORTED, message=str(error))
    if isinstance(error, NotImplementedError):
        return Verdict(Status.UNSUPPORTED, message=f"the implementation declines: {error}")

    reason, message = Reason.CRASH, summary(error)
    if isinstance(error, Failure):
        reason, message = error.reason, str(error)
    elif isinstance(error, emulator.KernelFault):
        reason = Reason.MEMORY if isinstance(error, emulator.MemoryFault) else Reason.CRASH
        message = str(error)
    elif isinstance(error, OutOfResources):
        reason = Reason.RESOURCES
        message = f"needs {error.required:,} of {error.name}, and the card has {error.limit:,}"
    elif isinstance(error, cpp.LaunchError | torch.OutOfMemoryError):
        reason, message = Reason.RESOURCES, _shorten(str(error))
    elif isinstance(error, cpp.CompileError):
        reason, message = Reason.COMPILE, _shorten("\n".join(error.complaints()) or str(error))
    elif isinstance(error, CompilationError):
        reason, message = Reason.COMPILE, _front_end_cause(error)
    elif _COMPILING_FRAME.search("".join(traceback.format_tb(error.__traceback__))):
        reason, message = Reason.COMPILE, _complaints(f"{output}\n{error}") or message
    elif _BAD_GPU_ACCESS.search(str(error)):
        reason, message = Reason.MEMORY, str(error).splitlines()[0]
    elif _REFUSED_LAUNCH in str(error):
        reason, message = Reason.RESOURCES, f"{error}; is the grid past the card's limits?"
    elif isinstance(error, ValueError | TypeError | AssertionError):
        reason, message = Reason.CONTRACT, f"refused a valid call with {message}"
    return Verdict(Status.FAIL, reason, message)


def blame_death(exit_code: int, output: str) -> Verdict:
    """`output` ends with the Python stack that faulthandler printed, if it had time to."""
    death = f"exited with status {exit_code}"
    if exit_code < 0:
        death = f"was killed by signal {-exit_code} ({signal.strsignal(-exit_code)})"
    if exit_code == -signal.SIGKILL:
        death += ", as happens when the machine runs out of memory"
    if _COMPILING_FRAME.search(output):
        reason, message = Reason.COMPILE, f"the compiler {death}"
    elif access := _BAD_GPU_ACCESS.search(output):
        reason, message = Reason.MEMORY, f"{access[0]}: the worker {death}"
    else:
        reason, message = Reason.CRASH, f"the worker {death}"
    return Verdict(Status.FAIL, reason, f"{message}\n{_complaints(output)}".strip(), log=output)


def summary(error: BaseException) -> str:
    return _shorten(f"{type(error).__name__}: {error}")


def _front_end_cause(error: BaseException) -> str:
    """Triton wraps an error once for each inlined call, and quotes a dozen lines every time."""
    place = ""
    while True:
        source, node = getattr(error, "src", None), getattr(error, "node", None)
        if source and (function := re.search(r"def (\w+)", source)) and hasattr(node, "lineno"):
            line = source.splitlines()[node.lineno - 1].strip()  # type: ignore[union-attr]
            place = f"in {function[1]}, at `{line}`:\n  "
        if error.__cause__ is None:
            return place + _shorten(getattr(error, "error_message", None) or summary(error))
        error = error.__cause__


def _complaints(output: str) -> str:
    return _shorten("\n".join(filter(_COMPILER_COMPLAINT.search, output.splitlines())))


def _shorten(text: str) -> str:
    lines = [line for line in text.splitlines() if line.strip()][:_MAX_LINES]
    return "\n".join(
        line if len(line) <= _MAX_LINE_LENGTH else line[:_MAX_LINE_LENGTH] + "..." for line in lines
    )
