"""Triton's own code for Ampere and Hopper: dots in each layout, TMA, and the device library."""

import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.tools.tensor_descriptor import TensorDescriptor

from lanecheck.emulator import KernelFault, MemoryFault, Schedule, Unsupported, emulate


@pytest.fixture
def h100():
    with emulate("h100") as device:
        device.schedule = Schedule(finds_races=True, finds_global_races=True)
        yield device


def small_integers(*shape, dtype):
    """Whose sums of products are exact in every format."""
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randint(-2, 3, shape, generator=generator).to(dtype)


@triton.jit
def _matmul(
    a, b, c, depth, a_strides, b_strides, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr
):
    rows, columns, k = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, K)
    sums = tl.zeros((M, N), c.dtype.element_ty)
    for start in range(0, depth, K):
        left = tl.load(a + rows * a_strides[0] + (start + k)[None, :] * a_strides[1])
        right = tl.load(b + (start + k)[:, None] * b_strides[0] + columns * b_strides[1])
        sums = tl.dot(left, right, sums, out_dtype=sums.dtype)
    tl.store(c + rows * N + columns, sums)


@pytest.mark.parametrize(
    ("gpu_model", "tile", "dtype", "sum_dtype", "transposed", "instruction"),
    [
        ("h100", (64, 64, 64), "half", "float", "", "wgmma"),
        ("h100", (128, 16, 32), "bfloat16", "float", "ab", "wgmma"),
        ("h100", (64, 32, 16), "half", "half", "a", "wgmma"),
        ("h100", (64, 16, 16), "float", "float", "b", "wgmma"),
        ("h100", (64, 32, 32), "float8_e4m3fn", "float", "b", "wgmma"),
        ("h100", (64, 32, 64), "int8", "int32", "b", "wgmma"),
        ("h100", (16, 16, 16), "double", "double", "", "mma.sync"),
        ("a100", (32, 32, 32), "bfloat16", "float", "", "mma.sync"),
        ("a100", (32, 16, 16), "float", "float", "a", "mma.sync"),
        ("a100", (16, 32, 32), "int8", "int32", "b", "mma.sync"),
    ],
)
def test_a_pipelined_dot(gpu_model, tile, dtype, sum_dtype, transposed, instruction):
    (m, n, k), dtype = tile, getattr(torch, dtype)
    a, b = small_integers(m, 4 * k, dtype=dtype), small_integers(4 * k, n, dtype=dtype)
    a = a.T.contiguous().T if "a" in transposed else a
    b = b.T.contiguous().T if "b" in transposed else b
    c = torch.empty(m, n, dtype=getattr(torch, sum_dtype))
    with emulate(gpu_model) as device:
        device.schedule = Schedule(finds_races=True)
        _matmul[(1,)](a, b, c, 4 * k, a.stride(), b.stride(), m, n, k)
    assert instruction in device.launches[0].read_ir()
    assert torch.equal(c.double(), a.double() @ b.double())


def test_each_gpu_cuts_its_sums_as_its_model_says():
    """Beside a product of 1, Hopper keeps those of 2^-25 and Ampere does not."""
    a, b = torch.full((64, 16), 2.0**-13).half(), torch.full((16, 16), 2.0**-12).half()
    a[:, 0], b[0], b[5:] = 1, 1, 0
    sums = {}
    for gpu_model in ("h100", "a100"):
        c = torch.empty(64, 16)
        with emulate(gpu_model) as device:
            _matmul[(1,)](a, b, c, 16, a.stride(), b.stride(), 64, 16, 16)
        sums[gpu_model] = c.unique().tolist()
        assert not device.approximate
    assert sums == {"h100": [1 + 2.0**-23], "a100": [1]}


@triton.jit
def _copy_box(source, target, row, column, M: tl.constexpr, N: tl.constexpr):
    written = tl.make_tensor_descriptor(target, [M - 1, N], [N, 1], [M, N])
    written.store([0, 0], source.load([row, column]))


@pytest.mark.parametrize("width", [8, 16, 32, 128])  # each swizzle, and a box in two parts
def test_tma_pads_and_clips_at_the_tensors_edges(h100, width):
    source = torch.arange(20.0 * 136).view(20, 136).half()
    target = torch.full((16, width), -1.0).half()
    _copy_box[(1,)](TensorDescriptor.from_tensor(source, [16, width]), target, 8, 128, 16, width)
    expected = torch.zeros_like(target)
    expected[:12, :8], expected[15] = source[8:, 128:], -1
    assert "cp.async.bulk.tensor" in h100.launches[0].read_ir()
    assert torch.equal(target, expected)


def test_tma_is_held_to_its_tensor_and_its_alignment(h100):
    source, target = torch.zeros(20, 136).half(), torch.zeros(16, 16).half()
    too_long = TensorDescriptor(source, [21, 136], [136, 1], [16, 16])
    with pytest.raises(MemoryFault, match=r"out-of-bounds read.*element 2720 of source"):
        _copy_box[(1,)](too_long, target, 8, 0, 16, 16)
    with pytest.raises(KernelFault, match="multiples of 16 bytes"):
        _copy_box[(1,)](too_long, target, 8, 3, 16, 16)


@triton.jit
def _functions(x, out):
    offsets = tl.arange(0, 128)
    value = tl.load(x + offsets)
    results = tl.sin(value), tl.erf(value), libdevice.pow(tl.abs(value), value), tl.exp(value)
    for i in tl.static_range(4):
        tl.store(out + i * 128 + offsets, results[i])


@pytest.mark.parametrize(("dtype", "rtol"), [(torch.float, 2e-6), (torch.double, 1e-14)])
def test_the_device_library(h100, dtype, rtol):
    x = torch.linspace(-9, 9, 128, dtype=dtype)
    x[0] = 1e30  # for which the sine takes its slow path
    out = torch.empty(4, 128, dtype=dtype)
    _functions[(1,)](x, out)
    expected = torch.stack([x.sin(), x.erf(), x.abs() ** x, x.exp()])
    torch.testing.assert_close(out, expected, rtol=rtol, atol=0)


@triton.jit
def _count_up(counter, seen):
    before = tl.load(counter)
    tl.store(counter, before + 1)
    tl.store(seen + tl.arange(0, 32), before)


def test_a_warp_of_triton_reaches_global_memory_in_step(h100):
    counter, seen = torch.zeros(1), torch.ones(32)
    _count_up[(1,)](counter, seen, num_warps=1)
    assert (counter.item(), seen.any()) == (1, False)


@triton.jit
def _store_then_sync(x):
    offsets = tl.arange(0, 32)
    tl.store(x + offsets, offsets, mask=tl.load(x + offsets) + offsets > 15)
    tl.inline_asm_elementwise("bar.warp.sync -1;", "=r,r", [offsets], tl.int32, False, 1)


def test_lanes_that_skip_an_access_wait_at_a_later_exchange(h100):
    x = torch.zeros(32, dtype=torch.int32)
    _store_then_sync[(1,)](x, num_warps=1)
    assert x.tolist() == [0] * 16 + list(range(16, 32))


@triton.jit
def _extremes(x, y, out):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.maximum(tl.load(x + i), tl.load(y + i)))
    tl.store(out + 4 + i, tl.minimum(tl.load(x + i), tl.load(y + i)))


def test_minus_zero_is_less_than_zero_and_nan_is_passed_over(h100):
    x, out = torch.tensor([0.0, -0.0, torch.nan, 2.0]), torch.ones(8)
    _extremes[(1,)](x, torch.tensor([-0.0, 0.0, -1.0, torch.nan]), out)
    assert str(out.tolist()) == "[0.0, 0.0, -1.0, 2.0, -0.0, -0.0, -1.0, 2.0]"


@triton.jit
def _number_elements(out, SUMS: tl.constexpr):
    place = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    offsets = place * 1024 + tl.arange(0, 1024)
    tl.store(out + offsets, tl.sum(tl.load(out + offsets)) if SUMS else offsets)


def test_the_blocks_of_a_cluster_share_a_programs_work(h100):
    out = torch.full((6 * 1024,), -1, dtype=torch.int32)
    _number_elements[3, 2](out, SUMS=False, num_ctas=2)
    assert out.tolist() == list(range(len(out)))


def test_an_exchange_within_a_cluster_is_a_named_gap(h100):
    with pytest.raises(Unsupported, match=r"barrier\.cluster"):
        _number_elements[(1,)](torch.zeros(1024, dtype=torch.int32), SUMS=True, num_ctas=2)


@triton.jit(debug=True)
def _complain(x):
    tl.device_print("x is", tl.load(x))
    tl.device_assert(tl.load(x) > 0, "x must be positive")


def test_print_and_assert(h100, capfd):
    with pytest.raises(KernelFault, match="x must be positive"):
        _complain[(1,)](torch.tensor([-2.5]), num_warps=1)
    assert "x is: -2.500000" in capfd.readouterr().out
