"""A mutant is one mechanical edit to one production kernel."""

import ast
import itertools
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

KERNELS = Path(__file__).resolve().parents[2] / "kernels"

_TURBO = ("turbo_set_rows", "turbo_rotate", "turbo_attention")
_CONVROT = ("convrot_rotate", "convrot_matvec")
# lanes.cu is left out: it is a probe, not a production kernel.
OPS_OF_FILE = {
    "causal_conv1d.py": ("causal_conv1d_update", "causal_conv1d_prefill"),
    "gated_delta_rule.py": ("gated_delta_rule",),
    "paged_mqa_logits.py": ("paged_mqa_logits",),
    "ssd.py": ("ssd_chunk_scan",),
    "ssd_state_update.py": ("ssd_state_update",),
    "blocks.cuh": ("turbo_set_rows", "turbo_attention", "convrot_matvec"),
    "convrot.cu": _CONVROT,
    "turbo_attention.cu": ("turbo_attention",),
    "turbo_kv.cu": _TURBO[:2],
    "warps.cuh": _TURBO + _CONVROT,
    "paged_attention.py": ("paged_attention",),
    "mla_decode.py": ("mla_decode",),
    "online_softmax.py": ("mla_decode", "paged_attention"),
    "kv_cache_write.py": ("kv_cache_write",),
    "e4m3.py": ("kv_cache_write", "fp8_group_quant", "block_scaled_gemm", "mla_decode"),
    "fp8_group_quant.py": ("fp8_group_quant",),
    "block_scaled_gemm.py": ("block_scaled_gemm",),
    "fused_moe.py": ("fused_moe",),
    "chunked_delta_rule.py": ("chunked_delta_rule",),
    "packed_chunks.py": ("chunked_delta_rule",),
    "grid_order.py": ("block_scaled_gemm", "fused_moe"),
}

_COMPARISONS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "=="}
_OPERATORS = {
    **{"+": "-", "-": "+", "*": "+", "/": "*", "//": "*", "%": "//"},
    **{"&": "|", "|": "&", "^": "&", "<<": ">>", ">>": "<<", "&&": "||"},
    **{"+=": "-=", "*=": "+=", "|=": "&="},
}


@dataclass(frozen=True)
class Mutant:
    file: str
    kind: str
    start: int  # of the text that is replaced
    end: int
    replacement: str

    def source(self) -> str:
        text = (KERNELS / self.file).read_text()
        return text[: self.start] + self.replacement + text[self.end :]

    def line_number(self) -> int:
        return self.source().count("\n", 0, self.start) + 1

    def line(self) -> str:
        """As it reads after the edit."""
        return self.source().splitlines()[self.line_number() - 1].strip()

    def write(self, folder: Path) -> Path:
        """Copies the kernels with this edit, and returns the file to give to --impl."""
        shutil.copytree(KERNELS, folder, dirs_exist_ok=True)
        (folder / self.file).write_text(self.source())
        modules = sorted(path.stem for path in KERNELS.glob("[a-z]*.py"))
        for copy in (folder / f"{name}.py" for name in modules):  # they must import each other
            text = copy.read_text().replace("from lanecheck.kernels import", "import")
            copy.write_text(text.replace("from lanecheck.kernels.", "from "))
        (folder / "mutant.py").write_text("".join(f"from {name} import *\n" for name in modules))
        return folder / "mutant.py"


_Edit = tuple[str, int, int, str]


def all_mutants() -> list[Mutant]:
    mutants = []
    for file in OPS_OF_FILE:
        text = (KERNELS / file).read_text()
        edits = _TritonEdits(text).all() if file.endswith(".py") else _cpp_edits(text)
        mutants += [Mutant(file, *edit) for edit in sorted(set(edits), key=lambda e: (e[1], e))]
    return mutants


class _TritonEdits:
    """Within the functions that Triton compiles."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._line_starts = [0, *itertools.accumulate(map(len, text.splitlines(keepends=True)))]

    def all(self) -> Iterator[_Edit]:
        for function in ast.parse(self._text).body:
            if isinstance(function, ast.FunctionDef) and _is_jitted(function):
                for node in (node for statement in function.body for node in ast.walk(statement)):
                    yield from self._of_node(node)

    def _of_node(self, node: ast.AST) -> Iterator[_Edit]:
        if isinstance(node, ast.Call):
            yield from self._of_call(node)
        elif isinstance(node, ast.Compare):
            yield from self._swap(node.left, node.comparators[0], "swap a comparison", _COMPARISONS)
            if isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
                yield self._one_less(node.comparators[0])
        elif isinstance(node, ast.BinOp):
            yield from self._swap(node.left, node.right, "swap an operator", _OPERATORS)
            if isinstance(node.op, ast.BitAnd):
                for kept in (node.left, node.right):
                    yield "drop a mask", *self._span(node), f"({self._text_of(kept)})"
        elif isinstance(node, ast.AugAssign):
            yield from self._swap(node.target, node.value, "swap an operator", _OPERATORS)
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr):
            yield from self._swapped_strides(node)

    def _of_call(self, call: ast.Call) -> Iterator[_Edit]:
        name, last = self._text_of(call.func), self._text_of(call.args[-1]) if call.args else ""
        if name == "tl.debug_barrier":
            yield "drop a barrier", *self._span(call), "pass"
        if last == "tl.int64" and isinstance(call.func, ast.Attribute):
            kept = call.args[0] if name == "tl.cast" else call.func.value
            yield "drop a cast to int64", *self._span(call), f"({self._text_of(kept)})"
        if name in ("tl.load", "tl.store") and call.keywords:
            plain = ", ".join(map(self._text_of, call.args))
            yield "drop a mask", *self._span(call), f"{name}({plain})"
        if name in ("range", "tl.static_range"):
            yield self._one_less(call.args[min(1, len(call.args) - 1)])

    def _swap(
        self, left: ast.expr, right: ast.expr, kind: str, table: dict[str, str]
    ) -> Iterator[_Edit]:
        symbol = re.compile(r"[^\s()]+").search(
            self._text, self._span(left)[1], self._span(right)[0]
        )
        if symbol and symbol[0] in table:
            yield kind, *symbol.span(), table[symbol[0]]

    def _one_less(self, bound: ast.expr) -> _Edit:
        return "shift a bound", *self._span(bound), f"({self._text_of(bound)}) - 1"

    def _swapped_strides(self, statement: ast.stmt) -> Iterator[_Edit]:
        start, end = self._span(statement)
        yield from _neighbours_swapped(self._text, r"\w*strides\[\d\]|\w*stride\b", start, end)

    def _span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        assert node.end_lineno is not None
        assert node.end_col_offset is not None
        start = self._line_starts[node.lineno - 1] + node.col_offset
        return start, self._line_starts[node.end_lineno - 1] + node.end_col_offset

    def _text_of(self, node: ast.expr) -> str:
        return self._text[slice(*self._span(node))]


def _is_jitted(function: ast.FunctionDef) -> bool:
    return any("triton.jit" in ast.unparse(decorator) for decorator in function.decorator_list)


def _neighbours_swapped(text: str, pattern: str, start: int, end: int) -> Iterator[_Edit]:
    strides = re.compile(pattern).finditer(text, start, end)
    for first, second in itertools.pairwise(strides):
        if first[0] != second[0]:
            swapped = second[0] + text[first.end() : second.start()] + first[0]
            yield "swap two strides", first.start(), second.end(), swapped


# The sources put spaces around every binary operator, and around nothing else like one.
_CPP_EDITS = (
    ("drop a barrier", r"__syncthreads\(\);", ";"),
    ("drop a width", r"(?<=[a-z]), WARP(?=\);)", ""),
    ("drop a cast to int64", r"\bint64_t\b", "int"),
    ("drop a mask", r"\bis_row && |if \(.*\)\n *return;", ""),
    ("shift a bound", r" <(?= )", " + 1 <"),
    ("shift a bound", r" >=(?= )", " + 1 >="),
)


def _cpp_edits(text: str) -> Iterator[_Edit]:
    code = re.sub(r'//.*|".*"', lambda comment: " " * len(comment[0]), text)
    for kind, pattern, replacement in _CPP_EDITS:
        yield from ((kind, *found.span(), replacement) for found in re.finditer(pattern, code))
    for symbol in re.finditer(r"(?<=\S )\S{1,2}(?=\s)", code):
        if symbol[0] in _COMPARISONS:
            yield "swap a comparison", *symbol.span(), _COMPARISONS[symbol[0]]
        elif symbol[0] in _OPERATORS:
            yield "swap an operator", *symbol.span(), _OPERATORS[symbol[0]].replace("//", "/")
    for line in re.finditer(r".+", code):
        yield from _neighbours_swapped(text, r"strides\[\d\]", *line.span())
