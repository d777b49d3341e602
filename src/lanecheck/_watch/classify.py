"""Decides whose fault an exception or a dead process is, for every command.

lanecheck's own exceptions are told apart by their types and fields. Only other projects' are read
as text, since torch and the drivers raise one type for many causes.
"""

import dis
import re
import signal
import sys
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import replace
from types import FrameType, TracebackType

from lanecheck import cpp, emulator
from lanecheck._util.cache import says_no_room
from lanecheck._util.source_lines import SourceLine
from lanecheck._watch.faults import Fault, Kind
from lanecheck.errors import CacheError

_MAX_LINES = 4
_MAX_LINE_LENGTH = 300
_LIBRARIES = ("torch", "triton", "numpy", "unittest", "_pytest")  # no message names their lines
# A class comes before its base.
_KINDS_OF_STOPS = {
    emulator.Race: Kind.RACE,
    emulator.MemoryFault: Kind.OUT_OF_BOUNDS,
    emulator.Trap: Kind.TRAP,
    emulator.EndlessLoop: Kind.HANG,
    emulator.KernelFault: Kind.CRASH,
    emulator.OutOfTime: Kind.OUT_OF_TIME,
    emulator.OutOfMemory: Kind.OUT_OF_MEMORY,
    emulator.Unsupported: Kind.GAP,
    emulator.EmulatorError: Kind.BROKEN_CHECK,
}

# As both traceback and faulthandler print it. The same files also load and launch kernels.
_COMPILING_FRAME = re.compile(
    r"(triton/compiler/compiler|flydsl/compiler/jit_function|/flydsl_driver)"
    r'\.py", line \d+,? in _?compile\b'
)
_EMULATING_FRAME = re.compile(r'Current thread.*\n  File ".*/lanecheck/emulator/_host/')
_COMPILER_COMPLAINT = re.compile(r"error:|Assertion .* failed|LLVM ERROR|ptxas (error|fatal)")
_REFUSED_LAUNCH = re.compile(r"Triton Error \[(CUDA|HIP)\]:.* invalid (configuration )?argument")
_BAD_GPU_ACCESS = re.compile(
    r"illegal memory access|misaligned address|Memory access fault"
    r"|HSA_STATUS_ERROR_MEMORY_(FAULT|APERTURE_VIOLATION)"
)
_NO_HOST_MEMORY = re.compile(r"DefaultCPUAllocator: .* you tried to allocate (\d+) bytes")
# What torch or a vendor's library says where it would have worked on a GPU.
_NEEDS_A_REAL_GPU = re.compile(
    r"not compiled with CUDA|No (CUDA|HIP) GPUs are available|Found no NVIDIA driver"
    r"|CUDA driver (version is insufficient|is a stub)|DispatchStub: missing (CUDA|HIP) kernel"
    r"|Tried to instantiate dummy base class|not linked with support for cuda"
    r"|Cannot access accelerator device|Cannot get CUDA generator|requires CUDA support"
    r"|Expected a cuda device|pin_memory=True requires|with arguments from the '(CPU|CUDA)' backend"
    r"|_cpu\w*\" not implemented for 'Float8|'torch._C' has no attribute '_cuda_"
    r"|CUBLAS_STATUS_NOT_INITIALIZED|cuBLAS.*the library was not initialized"
    r"|cudaGetDeviceCount\(.*\) != cudaSuccess|function cu[A-Z]\w+ is not found"
    r"|cannot find -lcuda\b"
)
# As projects name their extensions: vllm._C, vllm._rocm_C, selective_scan_cuda.
_COMPILED_EXTENSION = re.compile(r"(^|\.)_(\w+_)?C(_\w+)?$|_(cuda|rocm|hip)$")
_VENDORS_LIBRARY = re.compile(r"lib(cu|nv|nccl|amd|hip|hsa|roc|rccl|c10_|torch_)\w*\.so")
_MISSING_COMPILER = re.compile(
    r"\b(?:find|No such file or directory:) '?(?:\S*/)?(hipcc|nvcc)\b"
    r"|\b(hipcc|nvcc): (?:not found|command not found|No such file)"  # as shells say it
)


def classify(error: BaseException, is_hardware: bool, output: str = "") -> Fault:
    """`error` came out of a launch or its host code, and `output` is what that had printed."""
    for cause in _with_its_causes(error):
        if isinstance(cause, emulator.Stop):
            return _of_a_stop(cause)
        if ours := _of_the_machine(cause, output) or (None if is_hardware else _gap(cause)):
            return ours
    return _of_the_kernel(error, output)


def classify_death(process: str, exit_code: int | None, output: str) -> Fault:
    """`output` ends with the Python stack that faulthandler printed, if it had time to."""
    if says_no_room(output):
        return Fault(Kind.SET_UP, "a disk is full or read-only")
    death = "died" if exit_code is None else f"exited with status {exit_code}"
    if exit_code and exit_code < 0:
        death = f"was killed by signal {-exit_code} ({signal.strsignal(-exit_code)})"
    if exit_code == -signal.SIGKILL:
        death += ", as happens when the machine runs out of memory"
    details = tuple(_complaints(output).splitlines())
    if _COMPILING_FRAME.search(output):
        return Fault(Kind.DOES_NOT_COMPILE, f"the compiler {death}", details=details)
    if _EMULATING_FRAME.search(output):
        return Fault(Kind.BROKEN_CHECK, f"the emulator crashed: {process} {death}", details=details)
    if access := next(filter(_BAD_GPU_ACCESS.search, output.splitlines()), None):
        return Fault(Kind.STRAY_ACCESS, f"{_shorten(access)}\n{process} {death}", details=details)
    return Fault(Kind.CRASH, f"{process} {death}", details=details)


def _of_a_stop(stop: emulator.Stop) -> Fault:
    kind = next(kind for base, kind in _KINDS_OF_STOPS.items() if isinstance(stop, base))
    lacks_the_name = stop.kernel and stop.kernel not in str(stop)
    what = f"{stop.kernel}: {stop.what}" if lacks_the_name else stop.what
    return Fault(kind, what, stop.kernel, stop.lines, tuple(stop.details))


def _of_the_machine(error: BaseException, output: str) -> Fault | None:
    if isinstance(error, cpp.MissingLibrary | CacheError):
        return Fault(Kind.SET_UP, _shorten(str(error)))
    if says_no_room(f"{error}\n{output}"):
        return Fault(Kind.SET_UP, f"a disk is full or read-only: {summary(error)}")
    if (refused := _NO_HOST_MEMORY.search(str(error))) or isinstance(error, MemoryError):
        size = f"{int(refused[1]) / 2**30:,.0f} GiB" if refused else "enough memory"
        lack = f"this machine cannot allocate {size}"
        return Fault(Kind.OUT_OF_MEMORY, lack, lines=where_raised(error))
    return None


def _gap(error: BaseException) -> Fault | None:
    """What would have worked on a machine that has the GPU."""
    if isinstance(error, ImportError) and _COMPILED_EXTENSION.search(error.name or ""):
        return Fault(Kind.GAP, f"{error.name}, a compiled extension")
    may_load_libraries = isinstance(error, ImportError | OSError | RuntimeError)
    if may_load_libraries and (library := _VENDORS_LIBRARY.search(str(error))):
        return Fault(Kind.GAP, f"compiled code that needs {library[0]}")
    if compiler := _MISSING_COMPILER.search(str(error)):
        return Fault(Kind.GAP, f"an extension that is compiled with {compiler[1] or compiler[2]}")
    if _NEEDS_A_REAL_GPU.search(str(error)):
        return Fault(Kind.GAP, f"this host code: {summary(error)}", lines=where_raised(error))
    return None


def _of_the_kernel(error: BaseException, output: str) -> Fault:
    torch = sys.modules.get("torch")  # which a `cc` program does without
    if isinstance(error, cpp.LaunchError) or (torch and isinstance(error, torch.OutOfMemoryError)):
        return Fault(Kind.DOES_NOT_FIT, _shorten(str(error)))
    if isinstance(error, cpp.CompileError):
        return Fault(Kind.DOES_NOT_COMPILE, _shorten("\n".join(error.complaints()) or str(error)))
    if isinstance(error, ImportError | OSError):  # the machine lacks a package, file or network
        return Fault(Kind.SET_UP, summary(error), lines=where_raised(error))

    from lanecheck._watch import triton_private  # late, since a C++ program needs no Triton

    raised = Fault(Kind.CRASH, summary(error), lines=where_raised(error))
    error = getattr(error, "inner_exception", error)  # of torch.compile
    if lack := triton_private.what_does_not_fit(error):
        return Fault(Kind.DOES_NOT_FIT, lack, lines=raised.lines)
    if refusal := triton_private.refused_by_the_front_end(error):
        place, cause = refusal
        return Fault(Kind.DOES_NOT_COMPILE, place + _shorten(cause))
    if _COMPILING_FRAME.search("".join(traceback.format_tb(error.__traceback__))):
        return Fault(Kind.DOES_NOT_COMPILE, _complaints(f"{output}\n{error}") or raised.message)
    if _BAD_GPU_ACCESS.search(str(error)):
        return Fault(Kind.STRAY_ACCESS, str(error).splitlines()[0])
    if _REFUSED_LAUNCH.search(str(error)):
        return Fault(Kind.DOES_NOT_FIT, f"{error}; is the grid past the GPU's limits?")
    # pytest.fail raises what is no Exception.
    is_a_check = isinstance(error, AssertionError) or not isinstance(error, Exception)
    return replace(raised, kind=Kind.WRONG_VALUE) if is_a_check else raised


def _with_its_causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = []
    while error is not None and error not in seen:
        yield error
        seen.append(error)
        error = error.__cause__ or (error.__context__ if _only_rewords(error) else None)


def _only_rewords(error: BaseException) -> bool:
    """Whether a handler raised it for the exception that it caught, and did not try another way."""
    caught = error.__context__.__traceback__ if error.__context__ else None
    last = _innermost(error)
    if caught is None or last is None or caught.tb_frame is not last.tb_frame:
        return False
    return _is_a_raise(last) and not isinstance(error, AssertionError)


def is_declining(error: BaseException) -> bool:
    """Only the implementation's own `raise` declines a case. torch raises the same for a slip."""
    if not isinstance(error, NotImplementedError) or (last := _innermost(error)) is None:
        return False
    package = last.tb_frame.f_globals.get("__name__", "").partition(".")[0]
    return _is_a_raise(last) and package not in _LIBRARIES


def _is_a_raise(entry: TracebackType) -> bool:
    return dis.opname[entry.tb_frame.f_code.co_code[entry.tb_lasti]] == "RAISE_VARARGS"


def _innermost(error: BaseException) -> TracebackType | None:
    entry = error.__traceback__
    while entry is not None and entry.tb_next is not None:
        entry = entry.tb_next
    return entry


def where_raised(error: BaseException) -> tuple[SourceLine, ...]:
    """A bare assert says nothing but this."""
    return users_line(reversed(list(traceback.walk_tb(error.__traceback__))))


def users_line(frames: Iterable[tuple[FrameType, int]]) -> tuple[SourceLine, ...]:
    """The first line of the user's own code among those frames, if there is one."""
    for frame, number in frames:
        module = frame.f_globals.get("__name__", "")
        package = module.partition(".")[0]
        is_harness = package == "lanecheck" and not module.startswith("lanecheck.kernels")
        if not is_harness and package not in (*_LIBRARIES, "contextlib", "pluggy"):
            return (SourceLine(frame.f_code.co_filename, number),)
    return ()


def summary(error: BaseException) -> str:
    return _shorten(f"{type(error).__name__}: {error}".removesuffix(": "))


def _complaints(output: str) -> str:
    return _shorten("\n".join(filter(_COMPILER_COMPLAINT.search, output.splitlines())))


def _shorten(text: str) -> str:
    lines = [line for line in text.splitlines() if line.strip()][:_MAX_LINES]
    return "\n".join(
        line if len(line) <= _MAX_LINE_LENGTH else line[:_MAX_LINE_LENGTH] + "..." for line in lines
    )
