"""Reads LLVM IR as LLVM prints it: one instruction to a line."""

import re
from dataclasses import dataclass, field

from lanecheck.emulator.errors import Unsupported

NAME = r'(?:[-\w$.]+|"[^"]*")'
LOCAL_NAME = re.compile(rf"%{NAME}")

_TYPE = re.compile(
    r"\{[^{}]*\}|<\d+ x [^<>]+>|\[\d+ x [^\[\]]+\]|\bptr addrspace\(\d+\)"
    r"|\b(?:ptr|void|half|bfloat|float|double|i\d+|metadata)\b"
)
_FUNCTION_HEAD = re.compile(rf"(?:define|declare) (?P<before>[^@]*)@(?P<name>{NAME})\(")
_CALL_HEAD = re.compile(rf"(?P<before>[^@]*)@(?P<name>{NAME})\(")
_LABEL = re.compile(rf"({NAME}):")
_ASSIGNMENT = re.compile(rf"(%{NAME}) = (.*)")
_ATTACHMENTS = re.compile(r"(?:, ![-\w.]+ !\d+)+$")
_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "void": 0}


@dataclass(frozen=True)
class Operand:
    type: str
    value: str

    def __str__(self) -> str:
        return f"{self.type} {self.value}"


@dataclass
class Instruction:
    result: str | None
    opcode: str
    rest: str  # what follows the opcode, without metadata
    location: str | None  # the id of its debug location

    def __str__(self) -> str:
        assignment = f"{self.result} = " if self.result else ""
        return f"{assignment}{self.opcode} {self.rest}"

    def callee(self) -> str:
        head = _CALL_HEAD.match(self.rest)
        if assembly := re.search(r'\basm [a-z ]*("[^"]*")', self.rest):
            raise Unsupported(f"inline assembly {assembly[1][:80]}")
        if head is None:
            raise Unsupported("an indirect call")
        return head["name"]

    def call_operands(self) -> list[Operand]:
        return _parenthesised_operands(self.rest[self.rest.index("@") :])


@dataclass
class Block:
    label: str | None  # None for an entry block that has only its implicit number
    instructions: list[Instruction] = field(default_factory=list)

    def successors(self) -> list[str]:
        return re.findall(rf"label %({NAME})", self.instructions[-1].rest)


@dataclass
class Function:
    name: str
    return_type: str
    parameters: list[Operand]
    is_kernel: bool
    blocks: list[Block] = field(default_factory=list)  # none in a declaration


@dataclass
class Module:
    functions: dict[str, Function] = field(default_factory=dict)
    globals: list[str] = field(default_factory=list)  # types and variables, as printed
    metadata: dict[str, str] = field(default_factory=dict)


def parse(text: str) -> Module:
    module = Module()
    lines = iter(text.splitlines())
    for line in lines:
        if line.startswith(("define ", "declare ")):
            function = _parse_function_head(line)
            module.functions[function.name] = function
            if line.startswith("define "):
                function.blocks = _parse_body(list(iter(lambda: next(lines), "}")))
        elif line.startswith(("@", "%")):
            module.globals.append(_ATTACHMENTS.sub("", line))
        elif line.startswith("!"):
            identifier, _, node = line.partition(" = ")
            module.metadata[identifier] = node
    return module


def _parse_function_head(line: str) -> Function:
    head = _FUNCTION_HEAD.match(line)
    assert head is not None, line
    return Function(
        name=head["name"],
        return_type=_TYPE.findall(head["before"])[-1],  # attributes may come before it
        parameters=_parenthesised_operands(line[head.end() - 1 :]),
        is_kernel="amdgpu_kernel" in head["before"],
    )


def _parse_body(lines: list[str]) -> list[Block]:
    blocks = [Block(label=None)]
    for line in _join_switch_lines(lines):
        if label := _LABEL.match(line):
            blocks.append(Block(label[1]))
        elif line.strip() and not line.lstrip().startswith((";", "#dbg_")):
            blocks[-1].instructions.append(_parse_instruction(line.strip()))
    return [block for block in blocks if block.instructions]


def _join_switch_lines(lines: list[str]) -> list[str]:
    """A switch is the one instruction that LLVM prints on several lines."""
    joined: list[str] = []
    in_switch = False
    for line in lines:
        if in_switch:
            joined[-1] += line
            in_switch = not line.lstrip().startswith("]")
        else:
            joined.append(line)
            in_switch = line.lstrip().startswith("switch ")
    return joined


def _parse_instruction(line: str) -> Instruction:
    location = re.search(r", !dbg (!\d+)", line)
    line = _ATTACHMENTS.sub("", line)
    result = None
    if assignment := _ASSIGNMENT.fullmatch(line):
        result, line = assignment.groups()
    line = re.sub(r"^(?:tail|musttail|notail) | #\d+$", "", line)
    opcode, _, rest = line.partition(" ")
    return Instruction(result, opcode, rest, location[1] if location else None)


def split_at_commas(text: str) -> list[str]:
    """Splits at the commas outside all brackets, up to the first bracket that was not opened."""
    parts = []
    depth = start = 0
    end = len(text)
    for mark in re.finditer(r"[,()<>\[\]{}]", text):
        if mark[0] in "(<[{":
            depth += 1
        elif mark[0] != ",":
            depth -= 1
        elif depth == 0:
            parts.append(text[start : mark.start()].strip())
            start = mark.end()
        if depth < 0:
            end = mark.start()
            break
    last = text[start:end].strip()
    return [*parts, last] if last else parts


def parse_operand(text: str) -> Operand:
    """The first type in the text, and what follows it less any attributes."""
    found = _TYPE.search(text)
    if found is None:
        raise Unsupported(f"an operand of the form {text!r}")
    value = text[found.end() :].strip()
    attribute = r"(?:noundef|nonnull|inreg|nofree|readonly|writeonly|readnone|align \d+|\w+\(.*?\))"
    return Operand(found[0], re.sub(rf"^(?:{attribute} )+", "", value))


def _parenthesised_operands(text: str) -> list[Operand]:
    return [parse_operand(part) for part in split_at_commas(text[text.index("(") + 1 :])]


def address_space(pointer_type: str) -> int:
    found = re.search(r"addrspace\((\d+)\)", pointer_type)
    return int(found[1]) if found else 0


def size_in_bytes(type_name: str) -> int:
    """Of a value in the host's memory, without padding."""
    if type_name.startswith("{"):
        return sum(size_in_bytes(member) for member in split_at_commas(type_name[1:]))
    count = 1
    if sequence := re.fullmatch(r"[<\[](\d+) x (.+)[>\]]", type_name):
        count, type_name = int(sequence[1]), sequence[2]
    if type_name.startswith("ptr"):
        return count * 8
    bits = _BITS[type_name] if type_name in _BITS else int(type_name.removeprefix("i"))
    return (count * bits + 7) // 8
