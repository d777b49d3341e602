"""Turns a kernel's AMDGPU IR into IR for the host.

Each intrinsic becomes a call into the runtime, and each access to memory gets a bounds check.
Those places are *sites*, numbered in the order in which a wave would reach them.
"""

import re
from dataclasses import dataclass, replace

from lanecheck.emulator import call_stubs, float_literals, intrinsics, llvm_text
from lanecheck.emulator.block_order import EndOfLoop, visiting_order
from lanecheck.emulator.errors import Unsupported
from lanecheck.emulator.intrinsics import Binding, Direction, Scope
from lanecheck.emulator.llvm_text import Block, Function, Instruction, Operand
from lanecheck.emulator.provenance import PointerOrigins

# A lane's stack is twice this, so a frame that builds cannot overflow it.
MAX_FRAME_BYTES = 2 << 20

_SHARED_APERTURE = 0x70000000 << 32  # as in runtime/memory.c
_DESCRIPTOR_TYPE = "ptr addrspace(8)"
_GLOBAL_POINTER_TYPE = "ptr addrspace(1)"
# By address space. The others are constants and a lane's own stack.
_BOUNDS_CHECKS = {0: "flat", 1: "global", 3: "shared"}
# For each instruction, which of its comma-separated parts hold the pointer and the value's type.
_ACCESS_PARTS = {"load": (1, 0), "store": (1, 0), "atomicrmw": (0, 1), "cmpxchg": (0, 1)}


@dataclass(frozen=True)
class Site:
    what: str  # an opcode, or an intrinsic's name
    location: str | None  # an id in the module's metadata
    parameter: int | None = None  # the kernel parameter that its pointer comes from


@dataclass(frozen=True)
class HostKernel:
    ir: str
    parameter_types: list[str]
    sites: list[Site]
    metadata: dict[str, str]


def retarget(gpu_ir: str) -> HostKernel:
    module = llvm_text.parse(gpu_ir)
    kernels = [function for function in module.functions.values() if function.is_kernel]
    if len(kernels) != 1:
        raise Unsupported("code for a target other than AMDGPU")
    bindings = _bind_declarations(module)

    sites: list[Site] = []
    lines = [line for line in module.globals if not line.startswith("@global_smem ")]
    for function in module.functions.values():
        if function.blocks:
            lines += _FunctionRewriter(function, module, bindings, sites).rewrite()
        elif function.name not in bindings:
            types = ", ".join(parameter.type for parameter in function.parameters)
            lines.append(f"declare {function.return_type} @{function.name}({types})")
    lines = [_for_the_host(line) for line in lines]

    declarations = set(call_stubs.RUNTIME_DECLARATIONS)
    for name, binding in bindings.items():
        declared = module.functions[name]
        return_type = _for_the_host(declared.return_type)
        lines += call_stubs.stub(name, binding, return_type, _host_types(declared))
        declarations.update(call_stubs.symbol_declarations(binding))
    parameter_types = _host_types(kernels[0])
    lines += call_stubs.entry_point(_defined_name(kernels[0].name), parameter_types)
    lines += sorted(declarations)
    lines.append(f'attributes #0 = {{ nounwind "warn-stack-size"="{MAX_FRAME_BYTES}" }}')
    return HostKernel("\n".join(lines) + "\n", parameter_types, sites, module.metadata)


def _bind_declarations(module: llvm_text.Module) -> dict[str, Binding]:
    bindings = {}
    unknown = []
    for name, function in module.functions.items():
        if function.blocks:
            continue
        if binding := intrinsics.bind(name):
            bindings[name] = binding
        elif not intrinsics.runs_on_the_host(name):
            unknown.append(name)
    if unknown:
        raise Unsupported(", ".join(unknown))
    return bindings


def _defined_name(name: str) -> str:
    """Apart from the runtime's names and the C library's: a kernel may be called `exp2f`."""
    return '@"gpu.' + name.strip('"') + '"'


def _host_types(function: Function) -> list[str]:
    return [_for_the_host(parameter.type) for parameter in function.parameters]


def _for_the_host(text: str) -> str:
    """The host has one address space and no synchronisation scopes."""
    text = text.replace(_DESCRIPTOR_TYPE, "<2 x i64>")
    text = text.replace("@global_smem", f"inttoptr (i64 {_SHARED_APERTURE} to ptr)")
    text = re.sub(r',? addrspace\(\d+\)| syncscope\("[^"]*"\)', "", text)
    text = re.sub(r"(?<=[ (])addrspacecast ", "bitcast ", text)
    return float_literals.rewrite(text)


class _FunctionRewriter:
    def __init__(
        self,
        function: Function,
        module: llvm_text.Module,
        bindings: dict[str, Binding],
        sites: list[Site],
    ) -> None:
        self._function = function
        self._module = module
        self._bindings = bindings
        self._sites = sites
        self._origins = PointerOrigins(function)
        self._lines: list[str] = []  # of the block at hand
        self._access_since_meeting: Direction | None = None

    def rewrite(self) -> list[str]:
        function = self._function
        bodies: dict[int, list[str]] = {}
        for step in visiting_order(function.blocks):
            if isinstance(step, EndOfLoop):
                self._meet_before_going_round(step, bodies)
            else:
                bodies[step] = self._rewrite_block(function.blocks[step])

        parameters = ", ".join(map(str, function.parameters))
        name = _defined_name(function.name)
        lines = [f"define internal {function.return_type} {name}({parameters}) #0 {{"]
        for index, block in enumerate(function.blocks):
            lines += [] if block.label is None else [f"{block.label}:"]
            lines += [f"  {line}" for line in bodies[index]]
        return [*lines, "}"]

    def _meet_before_going_round(self, loop: EndOfLoop, bodies: dict[int, list[str]]) -> None:
        """Or a lane could start the next iteration while another is still in this one.

        The meeting stands in the loop's header, but its site comes after all of the loop's own.
        """
        header = self._function.blocks[loop.header]
        phis = sum(instruction.opcode == "phi" for instruction in header.instructions)
        bodies[loop.header].insert(phis, self._meeting())

    def _rewrite_block(self, block: Block) -> list[str]:
        self._lines = []
        self._access_since_meeting = Direction.WRITE  # for all we know
        for instruction in block.instructions:
            if instruction.opcode == "call":
                self._rewrite_call(instruction)
            elif instruction.opcode in _ACCESS_PARTS:
                self._rewrite_access(instruction)
            elif instruction.opcode != "fence":  # one lane runs at a time
                self._lines.append(str(instruction))
        return self._lines

    def _rewrite_call(self, call: Instruction) -> None:
        name = call.callee()
        callee = self._module.functions[name]
        operands = call.call_operands()
        target = f"@{name}"
        if binding := self._bindings.get(name):
            if binding.row.scope is Scope.WAVE:
                self._access_since_meeting = None
            elif binding.row.direction is not None:
                self._keep_lockstep(binding.row.direction)
            site = self._new_site(name, call, operands)
            operands.append(Operand("i32", str(site)))
            target = call_stubs.stub_name(name)
        elif callee.blocks:
            self._access_since_meeting = Direction.WRITE
            target = _defined_name(name)
        elif any(operand.type == "metadata" for operand in operands):
            return  # a hint to the optimiser
        elif any(_is_checked_pointer(operand) for operand in operands):
            raise Unsupported(f"{name}, whose accesses would escape the bounds check")
        rest = f"{callee.return_type} {target}({', '.join(map(str, operands))})"
        self._lines.append(str(replace(call, rest=rest)))

    def _rewrite_access(self, access: Instruction) -> None:
        parts = llvm_text.split_at_commas(access.rest)
        pointer_part, value_part = _ACCESS_PARTS[access.opcode]
        pointer = llvm_text.parse_operand(parts[pointer_part])
        if _is_checked_pointer(pointer):
            check = _BOUNDS_CHECKS[llvm_text.address_space(pointer.type)]
            size = llvm_text.size_in_bytes(llvm_text.parse_operand(parts[value_part]).type)
            direction = Direction.READ if access.opcode == "load" else Direction.WRITE
            self._keep_lockstep(direction)
            site = self._new_site(access.opcode, access, [pointer])
            self._lines.append(
                f"%checked.{site} = call ptr @lanecheck_{check}"
                f"({pointer}, i32 {size}, i32 {direction.value}, i32 {site})"
            )
            parts[pointer_part] = parts[pointer_part].replace(str(pointer), f"ptr %checked.{site}")
        if access.opcode in ("load", "store") and not access.rest.startswith("atomic"):
            parts[2:] = ["align 1"]  # the card takes unaligned vectors, and the host may not
        self._lines.append(str(replace(access, rest=", ".join(parts))))

    def _keep_lockstep(self, direction: Direction) -> None:
        """A wave's lanes move in step, so they meet between two accesses unless both are reads."""
        previous = self._access_since_meeting
        if previous is not None and Direction.WRITE in (previous, direction):
            self._lines.append(self._meeting())
        self._access_since_meeting = direction

    def _meeting(self) -> str:
        self._sites.append(Site("meeting", None))
        return f"call void @lanecheck_meet(i32 {len(self._sites) - 1})"

    def _new_site(self, what: str, instruction: Instruction, operands: list[Operand]) -> int:
        pointers = [op for op in operands if op.type in (_GLOBAL_POINTER_TYPE, _DESCRIPTOR_TYPE)]
        parameter = self._origins.parameter_behind(pointers[0].value) if pointers else None
        self._sites.append(Site(what, instruction.location, parameter))
        return len(self._sites) - 1


def _is_checked_pointer(operand: Operand) -> bool:
    return "ptr" in operand.type and llvm_text.address_space(operand.type) in _BOUNDS_CHECKS
