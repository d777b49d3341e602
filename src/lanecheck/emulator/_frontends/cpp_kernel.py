"""A C++ kernel's optimised IR for one GPU: what it takes, what it may have, and its launches."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lanecheck._util.architectures import specific_target
from lanecheck._util.host_memory import round_up
from lanecheck.cpp._backend import MAX_THREADS_PER_BLOCK, NVIDIA_STATIC_SHARED, Geometry, Limits
from lanecheck.cpp._errors import CompileError
from lanecheck.declarations import Language
from lanecheck.emulator._errors import Unsupported
from lanecheck.emulator._frontends import back_ends
from lanecheck.emulator._frontends.clang import SIGNATURE_VARIABLE
from lanecheck.emulator._ir.layout import layout
from lanecheck.emulator._ir.module import Function, Module
from lanecheck.emulator._ir.parser import parse
from lanecheck.emulator._ir.selection import select_kernel
from lanecheck.emulator._ir.types import PointerType
from lanecheck.emulator._launch import Argument, Launch
from lanecheck.emulator._lowering.variables import Variables
from lanecheck.profiles import Profile


@dataclass(frozen=True)
class Parameter:
    name: str
    size: int
    is_pointer: bool


class CppKernel:
    def __init__(self, name: str, source_file: str, ir: str, profile: Profile) -> None:
        self.name, self.source_file, self.ir, self.profile = name, source_file, ir, profile
        self._build_id = hashlib.sha256(ir.encode()).hexdigest()
        whole = parse(ir)
        kernel, module = select_kernel(whole)
        pointer = whole.variables.get(SIGNATURE_VARIABLE)  # only that of a `cpp.Module` has one
        self.signature_name = pointer.value.spelling() if pointer and pointer.value else ""
        self.limits = _limits_of(name, kernel, module, profile)
        self.parameters = [
            Parameter(
                name=_source_name(each.name, index),
                size=layout(each.passing.copied_type or each.type, module.types)[0],
                is_pointer=isinstance(each.type, PointerType) and not each.passing.copied_type,
            )
            for index, each in enumerate(kernel.parameters)
        ]

    def launch(
        self,
        geometry: Geometry,
        arguments: Sequence[Argument],
        held: Sequence[Argument],
        variables: tuple[Argument, ...] = (),
        rebuild: Callable[[Launch, Profile], Launch] | None = None,
        has_bare_pointers: bool = False,
    ) -> Launch:
        count = len(arguments)  # so that `read_ir` keeps none of them alive

        def read_ir() -> str:
            if count != len(self.parameters):
                raise Unsupported("an empty struct as an argument")
            return self.ir

        return Launch(
            kernel=self.name,
            language=Language.CPP,
            source_file=self.source_file,
            build_id=self._build_id,
            read_ir=read_ir,
            grid=geometry.grid,
            block=geometry.block,
            waves=-(-math.prod(geometry.block) // self.profile.wave_size),
            wave_size=self.profile.wave_size,
            shared_memory=geometry.dynamic_shared_memory,
            arguments=tuple(arguments),
            held_in_structs=tuple(held),
            variables=variables,
            has_bare_pointers=has_bare_pointers,
            rebuild=rebuild,
        )


def _limits_of(name: str, kernel: Function, module: Module, profile: Profile) -> Limits:
    static_bytes = 0
    for variable in sorted(Variables(module).shared, key=lambda each: -each.alignment):
        if variable.symbol != back_ends.VOTE_COUNTER:
            static_bytes = round_up(static_bytes, variable.alignment) + variable.size
    # ptxas has let this pass as relocatable code, which the linker would refuse, or as sm_90a's.
    if not profile.is_amd and static_bytes > NVIDIA_STATIC_SHARED:
        if specific_target(profile.arch) != profile.arch:
            raise Unsupported(f"{name}, which has more than 48 KiB of static shared memory")
        raise CompileError(
            f"error: {name} has {static_bytes:,} bytes of static shared memory, and NVIDIA"
            f" allows {NVIDIA_STATIC_SHARED:,}; more must be dynamic"
        )
    return Limits(
        is_amd=profile.is_amd,
        threads_per_block=_launch_bound(kernel),
        shared_memory=profile.shared_memory,
        static_shared_memory=static_bytes,
    )


def _launch_bound(kernel: Function) -> int:
    if least_and_most := kernel.attributes.get("amdgpu-flat-work-group-size"):
        return int(least_and_most.split(",")[1])
    if most_by_axis := kernel.attributes.get("nvvm.maxntid"):
        return int(most_by_axis.split(",")[0])
    return MAX_THREADS_PER_BLOCK


def _source_name(parameter: str, index: int) -> str:
    name = parameter.lstrip("%").partition(".")[0]
    return f"argument {index + 1}" if name.isdigit() else name
