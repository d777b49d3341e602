"""PTX's instructions that concern one lane alone. The answers follow from the PTX ISA's text."""

import math
from fractions import Fraction

import pytest
import torch
from ir_kernels import assert_same, int32
from ptx_kernels import Pointer, run_ir, run_ptx

from lanecheck.emulator import MemoryFault, Unsupported

ONE, TWO, NAN, INF = 0x3F800000, 0x40000000, 0x7FFFFFFF, 0x7F800000
NEGATIVE = 0x80000000

# Each statement leaves its result in $0. The words in $1, $2 and $3 follow, and then the result.
INTEGERS = [
    ("add.s32 $0, $1, $2", (5, -7), -2),
    ("add.sat.s32 $0, $1, $2", (2**31 - 2, 5), 2**31 - 1),
    ("add.cc.u32 t, $1, $2; addc.u32 $0, 10, 0", (-1, 1), 11),
    ("sub.cc.u32 t, $1, $2; subc.u32 $0, 10, 0", (1, 2), 9),
    ("mad.lo.cc.u32 t, $1, $2, $3; madc.hi.u32 $0, $1, $2, 0", (-1, 2, 2), 2),
    ("mul.hi.s32 $0, $1, $2", (-1, 2), -1),
    ("mul.wide.u32 w, $1, $2; mov.b64 {_, $0}, w", (-1, 4), 3),
    ("div.s32 $0, $1, $2", (-7, 2), -3),
    ("rem.u32 $0, $1, $2", (-7, 2), 1),
    ("abs.s32 t, $1; neg.s32 $0, t", (-7,), -7),
    ("min.u32 t, $1, $2; max.s32 $0, t, $3", (-1, 3, -5), 3),
    ("sad.s32 $0, $1, $2, $3", (-3, 4, 100), 107),
    ("dp4a.s32.u32 $0, $1, $2, $3", (0xFF010203, 0xFF000102, 1000), 1000 - 255 + 2 + 6),
    ("dp2a.hi.u32.s32 $0, $1, $2, $3", (0x00020003, 0xFF040000, 0), 12 - 2),
    ("not.b32 t, $1; cnot.b32 $0, t", (-1,), 1),
    ("shl.b32 $0, $1, $2", (1, 32), 0),
    ("shr.s32 $0, $1, $2", (-8, 100), -1),
    ("shr.b32 $0, $1, $2", (-8, 28), 15),
    ("shf.l.wrap.b32 $0, $1, $2, $3", (0xAB000000, 0x12, 40), 0x12AB),
    ("shf.r.clamp.b32 $0, $1, $2, $3", (1, 2, 40), 2),
    ("popc.b32 t, $1; brev.b32 $0, t", (7,), 0xC0000000),
    ("clz.b32 $0, $1", (0,), 32),
    ("bfind.s32 $0, $1", (-5,), 2),
    ("bfind.shiftamt.u32 $0, $1", (0,), -1),
    ("bfe.s32 $0, $1, $2, $3", (0x0A0, 4, 4), -6),
    ("bfe.u32 $0, $1, $2, $3", (0xF0000000, 28, 8), 15),
    ("bfi.b32 $0, $1, $2, $3, 8", (0x1AB, -1, 8), 0xFFFFABFF),
    ("prmt.b32 $0, $1, $2, $3", (0x00008011, 0x77000000, 0x9170), 0xFF807711),
    ("lop3.b32 $0, $1, $2, $3, 0xEA", (0b1100, 0b1010, 0b0001), 0b1001),
    ("setp.lt.u32 p|q, $1, $2; selp.b32 $0, 1, 2, q", (-1, 0), 1),
    ("setp.eq.s32 q, 0, 0; setp.lt.and.s32 p, $1, $2, !q; selp.b32 $0, 1, 2, p", (0, 1), 2),
    ("setp.eq.s32 p, $1, 0; mov.b32 $0, 5; @!p add.s32 $0, $0, $1", (3,), 8),
    ("cvt.s32.s8 $0, $1", (0x180,), -128),
    ("cvt.sat.u8.s32 $0, $1", (300,), 255),
    ("mov.b32 {h, g}, $1; mov.b32 $0, {g, h}", (0x11112222,), 0x22221111),
    ("mov.b32 $0, 0; again: add.s32 $0, $0, $1; setp.lt.s32 p, $0, 10; @p bra again", (4,), 12),
]
FLOATS = [
    ("sub.f32 $0, $1, 1.0", (TWO,), ONE),
    ("sub.rm.f32 $0, $1, $1", (ONE,), NEGATIVE),
    ("add.sat.f32 $0, $1, 0f3F800000", (TWO,), ONE),
    ("mul.ftz.f32 $0, $1, $2", (1, 0x7F000000), 0),
    ("mul.rz.f32 $0, $1, $2", (0x7F000000, TWO), INF - 1),
    ("rcp.rp.f32 $0, $1", (0x40400000,), 0x3EAAAAAB),
    ("sqrt.rp.f32 $0, $1", (TWO,), 0x3FB504F4),
    ("fma.rn.f16x2 $0, $1, $2, $3", (0x40003C00, 0x40004200, 0x3C003C00), 0x45004400),
    # 1.0625^2 lies halfway between two bf16, and an addend of 2^-100 decides it.
    ("fma.rn.bf16 $0, $1, $1, $2", (0x3F88, 0x0D80), 0x3F91),
    ("min.f32 $0, $1, $2", (NAN, ONE), ONE),
    ("min.NaN.f32 $0, $1, $2", (0x7FC00000, ONE), NAN),
    ("min.xorsign.abs.f32 $0, $1, $2", (TWO | NEGATIVE, ONE), ONE | NEGATIVE),
    ("max.f32 $0, $1, $2", (NEGATIVE, 0), 0),
    ("neg.f16x2 t, $1; abs.bf16x2 $0, t", (0x3C00BC00,), 0x3C003C00),
    ("copysign.f32 $0, $1, $2", (NEGATIVE, ONE), ONE | NEGATIVE),
    ("ex2.approx.ftz.f32 t, $1; lg2.approx.f32 $0, t", (TWO,), TWO),
    ("div.approx.f32 $0, $1, $1", (0x7F000000,), 0),
    ("div.full.f32 $0, $1, $1", (0x7F000000,), ONE),
    ("setp.gtu.f32 p, $1, $2; selp.b32 $0, 1, 2, p", (NAN, ONE), 1),
    ("setp.lt.f16x2 p|q, $1, $2; selp.b32 $0, 1, 2, q", (0x00004000, 0x3C003C00), 1),
    ("set.lt.f16x2.f16x2 $0, $1, $2", (0x00004000, 0x3C003C00), 0x3C000000),
    ("cvt.rni.s32.f32 $0, $1", (0x40200000,), 2),
    ("cvt.rzi.s32.f32 $0, $1", (INF,), 2**31 - 1),
    ("cvt.rzi.s32.f32 $0, $1", (NAN,), 0),
    ("cvt.rmi.u32.f32 $0, $1", (ONE | NEGATIVE,), 0),
    ("cvt.rpi.f32.f32 $0, $1", (ONE + 1,), TWO),
    ("cvt.rz.f32.u32 $0, $1", (-1,), 0x4F7FFFFF),
    ("cvt.rna.tf32.f32 $0, $1", (ONE + 0x1000,), ONE + 0x2000),
    ("cvt.rn.f16x2.f32 $0, $1, $2", (ONE, TWO), 0x3C004000),
    ("cvt.rz.f16.f32 $0, $1", (0x4F000000,), 0x7BFF),
    ("cvt.rn.relu.bf16.f32 $0, $1", (ONE | NEGATIVE,), 0),
    ("cvt.rn.satfinite.e4m3x2.f32 $0, $1, $2", (INF | NEGATIVE, NAN), 0xFE7F),
]


def run_each(statements):
    """As one kernel, since each build takes a tenth of a second."""
    text, inputs = "", []
    for number, (statement, words, _) in enumerate(statements):
        for own in reversed(range(len(words) + 1)):
            shared = len(statements) + len(inputs) + own - 1 if own else number
            statement = statement.replace(f"${own}", f"#{shared}")
        text += "{ .reg .b32 t; .reg .b64 w; .reg .b16 h, g; .reg .pred p, q;" + statement + "; }"
        inputs += [int32([word] * 32) for word in words]
    results = run_ptx(text.replace("#", "$"), ["i32"] * len(statements), *inputs)
    return [int(result[0]) % 2**32 for result in results]


@pytest.mark.parametrize("table", [INTEGERS[:-1], INTEGERS[-2:], FLOATS], ids=["int", "loop", "fp"])
def test_instructions_on_words(table):
    results = zip(table, run_each(table), strict=True)
    assert [(row[0], hex(result)) for row, result in results if result != row[2] % 2**32] == []


@pytest.mark.parametrize(("name", "dtype"), [("e4m3", "float8_e4m3fn"), ("e5m2", "float8_e5m2")])
def test_every_fp8_value_and_midpoint_converts_as_in_torch(name, dtype):
    dtype, codes = getattr(torch, dtype), torch.arange(256, dtype=torch.int16)
    values = codes.to(torch.uint8).view(dtype).float()
    widened = run_ptx(f"cvt.rn.f16x2.{name}x2 $0, $1;", ["i32"], codes, warps=8)
    assert_same(widened.short().view(torch.half).float(), values)

    midpoints = ((values + values.roll(1)) / 2).nan_to_num(0, 0, 0)
    narrowed = run_ptx(f"cvt.rn.satfinite.{name}x2.f32 $0, $1, $1;", ["i16"], midpoints, warps=8)
    assert_same(narrowed.to(torch.uint8), midpoints.to(dtype).view(torch.uint8))


def test_directed_rounding_brackets_the_exact_result():
    a, b, c = torch.randn(3, 32, generator=torch.Generator().manual_seed(0))
    text = "".join(f"fma.{mode}.f32 ${i}, $3, $4, $5;" for i, mode in enumerate(["rm", "rp", "rz"]))
    below, above, towards_zero = run_ptx(text, ["float"] * 3, a, b, c)
    for *operands, low, high in zip(
        *(each.tolist() for each in (a, b, c, below, above)), strict=True
    ):
        x, y, z = map(Fraction, operands)
        assert low <= x * y + z <= high
    assert_same(torch.nextafter(below, torch.tensor(math.inf)), above)
    assert_same(towards_zero, torch.where(below < 0, above, below))


def test_a_divisor_of_zero_does_not_stop_the_launch():
    divisors = int32(range(32))
    quotients = run_ptx("div.s32 $0, 60, $1;", ["i32"], divisors)
    assert_same(quotients[1:], 60 // divisors[1:])


# ---- Memory ----

GUARDED_LOAD = (
    "mov.b32 $0, 7; .reg .b64 at; mad.wide.s32 at, $2, 4, $1; @$3 ld.global.b32 $0, [at];"
)


def test_a_guarded_load_is_checked_only_where_it_is_on():
    table, lanes = int32(range(100, 120)), int32(range(32))
    loaded = run_ptx(GUARDED_LOAD, ["i32"], Pointer(table), lanes, lanes < 20)
    assert loaded.tolist() == table.tolist() + [7] * 12
    with pytest.raises(MemoryFault, match=r"out-of-bounds read.*element 20 of in0"):
        run_ptx(GUARDED_LOAD, ["i32"], Pointer(table), lanes, lanes < 21)


def test_a_vector_must_be_aligned_as_a_whole():
    table = Pointer(int32(range(8)))
    loaded = run_ptx("ld.global.nc.L2::128B.v2.b32 {$0, $1}, [$2 + 8];", ["i32"] * 2, table)
    assert [int(each[0]) for each in loaded] == [2, 3]
    with pytest.raises(MemoryFault, match="misaligned read of 8 bytes at element 1 of in0"):
        run_ptx("ld.global.v2.b32 {$0, $1}, [$2 + 4];", ["i32"] * 2, table)


def test_an_operand_that_is_a_struct_names_its_first_member():
    out, pair = int32([0]), "{ ptr addrspace(1), i32 }"
    body = f"""%pair = insertvalue {pair} zeroinitializer, ptr addrspace(1) %out, 0
        call void asm sideeffect "st.global.b32 [$0], 7;", "l"({pair} %pair)"""
    run_ir(body, {"out": out})
    assert out.item() == 7


def test_atomics():
    cells, halves = int32([0, 0, 0]), torch.zeros(4, dtype=torch.half)
    text = """atom.global.inc.u32 $0, [$2], 9; atom.acq_rel.gpu.cas.b32 $1, [$2 + 4], 0, 5;
        red.global.max.s32 [$2 + 8], %laneid;
        .reg .b32 pair; mov.b32 pair, 0x40003C00; red.add.noftz.v2.f16x2 [$3], {pair, pair};"""
    counts, swapped = run_ptx(text, ["i32"] * 2, Pointer(cells), Pointer(halves))
    assert counts.tolist() == [lane % 10 for lane in range(32)]
    assert swapped.tolist() == [0] + [5] * 31
    assert (cells.tolist(), halves.tolist()) == ([2, 5, 31], [32, 64, 32, 64])


@pytest.mark.parametrize(
    "statement",
    [
        "tcgen05.fence::before_thread_sync",
        "barrier.cluster.arrive",
        "prmt.b32.f4e $0, 1, 2, 3",
        "add.s32 $0, 1",
        "mov.b32 $0, %nosuch",
        "mov.b32 $0, (1 + 2)",
    ],
)
def test_what_is_not_understood_is_named(statement):
    with pytest.raises(Unsupported) as gap:
        run_ptx(f"mov.b32 $0, 0; {statement};", ["i32"])
    assert statement in str(gap.value)
