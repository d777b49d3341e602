"""PTX's loads, stores and atomics become LLVM's own, which then get the usual checks."""

from lanecheck.emulator._ir import types
from lanecheck.emulator._ir.instructions import Access, Atomicity, MemberOperation
from lanecheck.emulator._ir.types import I1, StructType, VectorType
from lanecheck.emulator._ir.values import Value
from lanecheck.emulator._lowering.ptx.number_types import PtxType
from lanecheck.emulator._lowering.ptx.step import Expander, Step, parts_of
from lanecheck.emulator._lowering.ptx.syntax import NotUnderstood, Operand

# Without `mapa`, which we lack, an address in the cluster is one in the block's own memory.
SHARED_SPACES = ("shared", "shared::cta", "shared::cluster")
SCOPES = ("cta", "cluster", "gpu", "sys")
ORDERINGS = ("relaxed", "acquire", "release", "acq_rel")
_CACHE_OPERATORS = ("weak", "nc", "ca", "cg", "cs", "lu", "wb", "wt")
_FLOAT_TYPES = {"f16": types.HALF, "bf16": types.BFLOAT, "f32": types.FLOAT, "f64": types.DOUBLE}
_RELAXED = "monotonic"


def skip_cache_hints(step: Step) -> int:
    """Returns how many operands they add."""
    policies = 1 if "L2::cache_hint" in step.modifiers else 0
    step.skip(*_CACHE_OPERATORS, *(each for each in step.modifiers if each[:4] in ("L1::", "L2::")))
    return policies


def take_space(step: Step) -> int:
    space = step.take("global", *SHARED_SPACES)
    return {None: types.FLAT, "global": types.GLOBAL}.get(space, types.SHARED)


def _vector_parts(step: Step, operand: Operand) -> tuple[Operand, ...]:
    count = int((step.take("v2", "v4", "v8") or "v1")[1:])
    if len(parts_of(operand)) != count:
        raise NotUnderstood
    return parts_of(operand)


def _take_volatility(step: Step) -> bool:
    """Whether other blocks may write there, or wait for it."""
    step.skip(*SCOPES)
    return step.take("volatile", "cv", *ORDERINGS) is not None


def _load(step: Step) -> None:
    result, address = step.operands(2, optional=skip_cache_hints(step))
    type_, targets = step.take_type(), _vector_parts(step, result)
    whole = VectorType(len(targets), type_.integer) if len(targets) > 1 else type_.integer
    access = Access(
        opcode="load",
        operands=[step.pointer(address, take_space(step))],
        type=whole,
        alignment=len(targets) * type_.bits // 8,
        is_volatile=_take_volatility(step),
    )
    loaded = step.ir.emit(access, whole, has_effects=True)
    for target, value in zip(targets, step.ir.pieces(loaded, len(targets)), strict=True):
        step.write(target, value, type_.is_signed)


def _store(step: Step) -> None:
    address, source = step.operands(2, optional=skip_cache_hints(step))
    type_, sources = step.take_type(), _vector_parts(step, source)
    value = step.ir.joined([step.read(each, type_.integer) for each in sources])
    access = Access(
        opcode="store",
        operands=[value, step.pointer(address, take_space(step))],
        type=value.type,
        alignment=len(sources) * type_.bits // 8,
        is_volatile=_take_volatility(step),
    )
    step.ir.append(access)


# ---- Atomics. `red` is `atom` with no result. ----


def _atomic(step: Step) -> None:
    step.skip("noftz", *SCOPES, *ORDERINGS)
    name = step.need("add", "min", "max", "and", "or", "xor", "exch", "inc", "dec", "cas")
    type_, has_result = step.take_type(), step.opcode == "atom"
    operands = step.operands(2 + has_result + (name == "cas"), optional=skip_cache_hints(step))
    address, *sources = operands[has_result:]
    pointer = step.pointer(address, take_space(step))
    if name == "cas":
        step.set_result(_compare_and_swap(step, pointer, sources, type_))
        return
    parts = _vector_parts(step, sources[0])
    values = [
        element
        for part in parts
        for element in step.ir.pieces(step.read(part, type_.integer), type_.count)
    ]
    olds = _update_each(step, _operation(name, type_), pointer, values, type_)
    for index, target in enumerate(parts_of(operands[0]) if has_result else ()):
        step.write(target, step.ir.joined(olds[index * type_.count :][: type_.count]))


def _operation(name: str, type_: PtxType) -> str:
    if type_.is_float and name in ("add", "min", "max"):
        return "f" + name
    if name in ("min", "max") and not type_.is_signed:
        return "u" + name
    return {"exch": "xchg", "inc": "uinc_wrap", "dec": "udec_wrap"}.get(name, name)


def _update_each(
    step: Step, operation: str, pointer: Value, values: list[Value], type_: PtxType
) -> list[Value]:
    """Each element of a vector is atomic by itself, but the whole must be aligned."""
    size = type_.element_bits // 8
    olds: list[Value] = []
    for index, value in enumerate(values):
        if operation.startswith("f"):
            value = step.ir.resize(value, _FLOAT_TYPES[type_.element])
        access = Access(
            opcode="atomicrmw",
            operation=operation,
            operands=[step.ir.offset(pointer, index * size), value],
            type=value.type,
            atomicity=Atomicity((_RELAXED,)),
            alignment=size if index else size * len(values),
        )
        olds.append(step.ir.emit(access, value.type, has_effects=True))
    return olds


def _compare_and_swap(step: Step, pointer: Value, sources: list[Operand], type_: PtxType) -> Value:
    access = Access(
        opcode="cmpxchg",
        operands=[pointer, *(step.read(each, type_.integer) for each in sources)],
        type=type_.integer,
        atomicity=Atomicity((_RELAXED, _RELAXED)),
        alignment=type_.bits // 8,
    )
    both = step.ir.emit(access, StructType((type_.integer, I1)), has_effects=True)
    old = MemberOperation(opcode="extractvalue", operands=[both], indices=(0,))
    return step.ir.emit(old, type_.integer)


INSTRUCTIONS: dict[str, Expander] = {"ld": _load, "st": _store, "atom": _atomic, "red": _atomic}
