"""Where an instruction comes from: its source line, and the argument behind its pointer."""

import os
import re
from dataclasses import dataclass

from lanecheck.emulator.llvm_text import (
    LOCAL_NAME,
    Function,
    Instruction,
    parse_operand,
    split_at_commas,
)


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int


def source_lines(metadata: dict[str, str], location: str | None) -> list[SourceLine]:
    """The line of a debug location, then the lines of the calls that were inlined around it."""
    lines = []
    while location is not None:
        node = metadata[location]
        scope = metadata[_field(node, "scope") or ""]
        file = metadata[_field(scope, "file") or ""]
        path = os.path.join(_field(file, "directory") or "", _field(file, "filename") or "")
        lines.append(SourceLine(path, int(_field(node, "line") or 0)))
        location = _field(node, "inlinedAt")
    return lines


def _field(node: str, name: str) -> str | None:
    found = re.search(rf'\b{name}: (?:"([^"]*)"|([^,)]+))', node)
    if found is None:
        return None
    # LLVM writes a byte outside ASCII as a backslash and two hex digits.
    text = (found[1] or found[2] or "").encode()
    return os.fsdecode(re.sub(rb"\\(\w\w)", lambda code: bytes.fromhex(code[1].decode()), text))


class PointerOrigins:
    """Follows pointers back to the parameters of a kernel."""

    def __init__(self, function: Function) -> None:
        parameters = function.parameters if function.is_kernel else []
        self._parameter_index = {operand.value: i for i, operand in enumerate(parameters)}
        self._definitions = {
            instruction.result: instruction
            for block in function.blocks
            for instruction in block.instructions
        }

    def parameter_behind(self, pointer: str) -> int | None:
        """The index of the one parameter that the pointer is derived from, if there is one."""
        roots = set()
        seen = {pointer}
        pending = [pointer]
        while pending:
            value = pending.pop()
            definition = self._definitions.get(value)
            inputs = _pointer_inputs(definition) if definition else []
            if not inputs:
                roots.add(value)
            pending += set(inputs) - seen
            seen.update(inputs)
        return self._parameter_index.get(roots.pop()) if len(roots) == 1 else None


def _pointer_inputs(instruction: Instruction) -> list[str]:
    if instruction.opcode == "getelementptr":
        return [parse_operand(split_at_commas(instruction.rest)[1]).value]
    if instruction.opcode == "select":
        return [parse_operand(part).value for part in split_at_commas(instruction.rest)[1:]]
    if instruction.opcode == "phi":
        return re.findall(rf"\[ (.+?), {LOCAL_NAME.pattern} \]", instruction.rest)
    if instruction.opcode == "call" and ".make.buffer.rsrc" in instruction.callee():
        return [instruction.call_operands()[0].value]
    return []
