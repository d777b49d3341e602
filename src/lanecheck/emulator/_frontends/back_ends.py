"""Asks the GPU's own back end whether device code builds. What it builds is thrown away.

For AMD that is clang's. For NVIDIA, clang makes the PTX, and the ptxas of Triton's wheel reads it.
"""

import contextlib
import functools
import re
import subprocess
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

from lanecheck._util.architectures import specific_target
from lanecheck.cpp._errors import CompileError, MissingLibrary
from lanecheck.cpp._libraries import triton_back_end
from lanecheck.emulator._errors import Unsupported
from lanecheck.emulator._frontends import device_code
from lanecheck.emulator._host import toolchain
from lanecheck.profiles import Profile

# The prelude counts a block's votes in shared memory, which the GPU does without.
VOTE_COUNTER = "_ZZ19__syncthreads_countiE5votes"

_LINKAGE_OF_A_HELPER = re.compile(
    r"^define (?!.*\b(?:amdgpu|ptx)_kernel )"
    r"(?:(?:internal|linkonce_odr|weak|weak_odr|available_externally|dso_local|hidden) )*",
    re.MULTILINE,
)
_INDEX_CHECK = re.compile(r"^declare void (@__ubsan_handle_\w+\(\)).*", re.MULTILINE)
_MATHS = re.compile(r"@llvm\.(?:a?sin|a?cos|a?tan|exp|log|pow|ldexp|frexp|modf)[h\d]*\.[\w.]+")
_UNDEFINED_IN_PTX = re.compile(r"^\.extern (\.func[^;]*);", re.MULTILINE)
_LINE_OF_ASSEMBLY = re.compile(
    r"^(?:ptxas code\.ptx, line |<stdin>:)(\d+)(?:;|:\d+:)", re.MULTILINE
)
_KERNEL = re.compile(r"^define [^@]*\bptx_kernel [^@]*@(\w+).*?^}", re.MULTILINE | re.DOTALL)
_HOST_CONSTEXPR = re.compile(r"@_ZN?St\d+(min|max|clamp|numeric_limits)I")
_SOURCE_COMMENT = re.compile(r"\.loc\s.*?(?://|;) (.*\d)")


@dataclass(frozen=True)
class BuildMode:
    """The options of nvcc and hipcc that change what their back ends take."""

    is_relocatable: bool = False
    is_arch_specific: bool = False  # as with -arch=sm_90a
    may_call_host_constexpr: bool = True  # nvcc allows it with --expt-relaxed-constexpr


def require_buildable(ir: str, profile: Profile, mode: BuildMode) -> None:
    """Raises CompileError if the GPU's compiler would refuse it, and warns if it cannot ask."""

    def ask(marker: Path) -> None:
        if not mode.may_call_host_constexpr:
            _refuse_calls_of_host_constexpr(ir)
        if profile.is_amd:
            _build_for_amd(_as_the_vendor_has_it(ir, mode), profile)
        else:
            _build_for_nvidia(_as_the_vendor_has_it(ir, mode), profile, mode)
        marker.touch()

    try:
        assembler = None if profile.is_amd else _ptxas_for(profile.arch)
        question = (device_code.own_code(), device_code.ir_arguments(profile), assembler, mode, ir)
        toolchain.cached(repr(question), ".accepted", ask)
    except Unsupported as gap:
        warnings.warn(f"lanecheck cannot tell whether the GPU builds {gap}", stacklevel=1)


def _refuse_calls_of_host_constexpr(ir: str) -> None:
    """Only in kernels, since the IR does not show which other functions are the host's too."""
    for kernel in _KERNEL.finditer(ir):
        if call := _HOST_CONSTEXPR.search(kernel[0]):
            raise CompileError(
                f"error: {kernel[1]} uses std::{call[1]}, which is constexpr code of the host;"
                " nvcc allows that only with --expt-relaxed-constexpr"
            )


def _as_the_vendor_has_it(ir: str, mode: BuildMode) -> str:
    """Takes out what only lanecheck has put in, and lets the optimiser drop unused functions."""
    ir = _INDEX_CHECK.sub(r"define internal void \1 { ret void }", ir)
    ir = re.sub(f"(@{VOTE_COUNTER} =).*", r"\1 external addrspace(3) global [0 x i32]", ir)
    ir = re.sub(r", !srcloc !\d+", "", ir)  # clang would show that place in the IR's own text
    # The vendor's headers would call its library for these, which the back ends cannot expand.
    ir = _MATHS.sub(lambda intrinsic: intrinsic[0].replace(".", "_"), ir)
    return ir if mode.is_relocatable else _LINKAGE_OF_A_HELPER.sub("define internal ", ir)


def _build_for_amd(ir: str, profile: Profile) -> None:
    try:
        device_code.machine_code(ir, profile, "-c")
    except CompileError as refusal:
        if "<inline asm>" not in str(refusal):
            # For IR, clang ends its message on a limit with fields that it leaves empty.
            raise CompileError(str(refusal).replace(" () exceeds limit () in ''", "")) from None
        # Only the assembly says where that is from. The assembler stumbles on its line table.
        assembly = device_code.machine_code(ir, profile, "-S", "-fno-integrated-as").decode()
        without_lines = re.sub(r"(?m)^\s\.(loc|file)\s.*", "", assembly).encode()
        arguments = [*device_code.ir_arguments(profile), "-x", "assembler", "-w", "-c"]
        try:
            device_code.run_clang(profile, *arguments, text=without_lines)
        except CompileError as by_line:
            raise CompileError(_in_terms_of_the_source(str(by_line), assembly)) from None
        raise


def _build_for_nvidia(ir: str, profile: Profile, mode: BuildMode) -> None:
    try:
        ptx = device_code.machine_code(ir, profile, "-S").decode(errors="replace")
    except CompileError as refusal:
        # nvcc has a back end of its own, and shares only the rules for operands with clang's.
        if re.search("inline asm|constraint", str(refusal)):
            raise
        raise Unsupported(f"this code, which clang cannot turn into PTX: {refusal}") from None
    done = _run_ptxas(ptx, profile.arch, mode)
    if done.returncode < 0:
        raise Unsupported(f"this code, since ptxas died of signal {-done.returncode}")
    if done.returncode > 0:
        message = re.sub(r"0x\w+(?= bytes| max)", lambda size: f"{int(size[0], 16):,}", done.stderr)
        raise CompileError(_in_terms_of_the_source(message, ptx))


def _run_ptxas(ptx: str, arch: str, mode: BuildMode) -> subprocess.CompletedProcess[str]:
    ptxas, (major, minor) = _ptxas_for(arch)
    if major >= 13:  # CUDA 13.0 has PTX 9.0, which is newer than clang's
        ptx = re.sub(r"(?m)^\.version .*", f".version {major - 4}.{minor}", ptx)
    ptx = _UNDEFINED_IN_PTX.sub(r"\1 { ret; }", ptx)  # such as the functions that we lack

    def run(target: str, level: str) -> subprocess.CompletedProcess[str]:
        with tempfile.TemporaryDirectory(prefix="lanecheck-") as folder:
            text = ptx.replace(f".target {arch}", f".target {target}", 1)
            Path(folder, "code.ptx").write_text(text, encoding="ascii", errors="replace")
            command = ["ptxas", "-w", level, f"-arch={target}", "code.ptx"]
            command += ["-c"] if mode.is_relocatable else []
            return subprocess.run(
                command, executable=ptxas, cwd=folder, capture_output=True, text=True
            )

    quick = run(arch, "-O0")
    if quick.returncode == 0:
        return quick
    # sm_90a and its kin have more instructions, which need no option here. They also allow more
    # static shared memory, which does.
    is_specific = mode.is_arch_specific or "too much shared data" not in quick.stderr
    return run(specific_target(arch) if is_specific else arch, "-O3")


@functools.cache
def _ptxas_for(arch: str) -> tuple[Path, tuple[int, int]]:
    """Finds the newest ptxas that knows the arch, and its release of CUDA."""
    with contextlib.suppress(MissingLibrary):
        for ptxas in sorted(triton_back_end("nvidia").glob("bin/ptxas*"), reverse=True):
            if f"'{arch}'" in subprocess.check_output([ptxas, "--help"], text=True):
                version = subprocess.check_output([ptxas, "--version"], text=True)
                major, minor = re.findall(r"release (\d+)\.(\d+)", version)[0]
                return ptxas, (int(major), int(minor))
    raise Unsupported(f"code for {arch}, since Triton has brought no ptxas for it")


def _in_terms_of_the_source(message: str, assembly: str) -> str:
    """Turns each line number of the assembly into a source line and a function's name."""
    lines = assembly.split("\n")

    def origin(place: re.Match[str]) -> str:
        before = "\n".join(lines[: int(place[1])])
        source = _SOURCE_COMMENT.findall(before)[-1:]
        function = re.findall(r"-- Begin function (\S+)", before)[-1:]
        return ", in ".join([*source, *function]).replace(" @[ ", ", inlined at ") + ":"

    return _LINE_OF_ASSEMBLY.sub(origin, message)
