"""C = A B^T for e4m3 matrices, with a scale for each block of B and for each row's block of A.

Each tile along K is a dot product of its own, which is scaled and added in fp32. That also keeps
it short, since Hopper's matrix unit sums fp8 in 13 bits. Where C has too few tiles to fill the
GPU, several programs share a tile's K, and a second kernel adds their parts in a fixed order.
"""

import math
from dataclasses import dataclass

import torch
import triton
import triton.language as tl
from torch import Tensor

import lanecheck
from lanecheck.kernels import e4m3, gpus, tma
from lanecheck.kernels.grid_order import tile_in_bands

DECODE_ROWS = 16
SMALLEST_BLOCK = 32
VECTOR_BYTES = 16
ROW_TILES_IN_A_BAND = 64
PROGRAMS_TO_FILL_A_GPU = 384
TILES_TO_FILL_A_PIPELINE = 4
SUM_BLOCK = 512


@dataclass(frozen=True)
class Tiles:
    m: int
    n: int
    k: int
    stages: int
    splits: int  # of K
    uses_tma: bool


def choose_tiles(A: Tensor, B: Tensor, block_size: list[int]) -> Tiles:
    M, (N, K) = len(A), B.shape
    is_native = e4m3.is_native(A.dtype)
    k, wanted, uses_tma = 128 if is_native else 64, PROGRAMS_TO_FILL_A_GPU, False
    if not (_has_aligned_rows(A) and _has_aligned_rows(B)):
        m, n, k, stages = 32, 32, 32, 1  # each byte is then a load, with an address of its own
    elif is_native and gpus.is_hopper():
        m, n, stages, wanted = _for_hopper(M, N)
        uses_tma = m > DECODE_ROWS and tma.can_copy(A, B)
    else:
        m, n, stages = DECODE_ROWS if M <= DECODE_ROWS else 64, 64, 2
    # A tile of B lies within one block, so that it has one scale.
    n, k = min(n, block_size[0]), min(k, block_size[1])
    to_fill = wanted // max(1, triton.cdiv(M, m) * triton.cdiv(N, n))
    splits = min(to_fill, triton.cdiv(K, k) // TILES_TO_FILL_A_PIPELINE)
    return Tiles(m, n, k, stages, max(1, splits), uses_tma)


def _for_hopper(M: int, N: int) -> tuple[int, int, int, int]:
    """m, n, the stages, and the programs that fill the GPU. Fewer programs need more stages."""
    if M <= DECODE_ROWS:
        return DECODE_ROWS, 64, 7 if N <= 64 * gpus.HOPPER_SMS else 4, gpus.HOPPER_SMS
    if triton.cdiv(M, 64) * triton.cdiv(N, 128) < gpus.HOPPER_SMS:
        return 64, 64, 6, 2 * gpus.HOPPER_SMS
    # Several programs of one warpgroup fit an SM, so one multiplies while another scales.
    return 64, 128, 3, 2 * gpus.HOPPER_SMS


def _has_aligned_rows(codes: Tensor) -> bool:
    ends = (codes.data_ptr(), codes.stride(0), codes.shape[1])
    return codes.stride(1) == 1 and all(end % VECTOR_BYTES == 0 for end in ends)


_SCALES = ["As_ptr", "As_row_stride", "As_stride", "Bs_ptr", "Bs_row_stride", "Bs_stride"]


@triton.jit(do_not_specialize=["M", "block_n", *_SCALES])
def _gemm_kernel(
    A_ptr: tl.tensor,
    B_ptr: tl.tensor,
    A_tiles: tl.tensor,  # a descriptor or None, as is the next
    B_tiles: tl.tensor,
    As_ptr: tl.tensor,
    Bs_ptr: tl.tensor,
    C_ptr: tl.tensor,
    parts_ptr: tl.tensor,  # fp32 [splits, M, N], if K is split
    M: int,
    N: int,
    K: int,
    B_strides: tl.tuple,
    As_row_stride: tl.int64,  # a reshape gives a lone row the stride of its whole span
    As_stride: int,
    Bs_row_stride: int,
    Bs_stride: int,
    block_n: int,
    TILES_IN_A_BLOCK: tl.constexpr,  # along K
    FNUZ: tl.constexpr,
    TILE_M: tl.constexpr,
    TILE_N: tl.constexpr,
    TILE_K: tl.constexpr,
    BAND: tl.constexpr,
    STAGES: tl.constexpr,
) -> None:
    row_tile, column_tile = tile_in_bands(tl.cdiv(M, TILE_M), tl.cdiv(N, TILE_N), BAND)
    m = row_tile.to(tl.int64) * TILE_M + tl.arange(0, TILE_M)
    n = column_tile.to(tl.int64) * TILE_N + tl.arange(0, TILE_N)
    Bs_ptr += (column_tile * TILE_N // block_n).to(tl.int64) * Bs_row_stride

    split, splits = tl.program_id(1), tl.num_programs(1)
    tiles = tl.cdiv(K, TILE_K)
    first, end = split * tiles // splits, (split + 1) * tiles // splits

    k = tl.arange(0, TILE_K)
    A_ptrs = A_ptr + m[:, None] * K + k[None, :]
    B_ptrs = B_ptr + n[:, None] * B_strides[0] + k[None, :].to(tl.int64) * B_strides[1]

    # wgmma's first operand has 64 rows. A few tokens go second, which gives the transpose of C.
    TRANSPOSED: tl.constexpr = TILE_M < 64
    total = tl.zeros((TILE_N, TILE_M) if TRANSPOSED else (TILE_M, TILE_N), tl.float32)
    for tile in tl.range(first, end, num_stages=STAGES):
        if A_tiles is not None:
            A = A_tiles.load([row_tile * TILE_M, tile * TILE_K])
            B = B_tiles.load([column_tile * TILE_N, tile * TILE_K])
        else:
            start = tl.cast(tile, tl.int64) * TILE_K
            in_k = (k < K - tile * TILE_K)[None, :]
            A = tl.load(A_ptrs + start, mask=(m < M)[:, None] & in_k, other=0.0)
            B = tl.load(B_ptrs + start * B_strides[1], mask=(n < N)[:, None] & in_k, other=0.0)
        A = e4m3.as_dot_operand(A, FNUZ, A.dtype.is_fp8())
        B = e4m3.as_dot_operand(B, FNUZ, B.dtype.is_fp8())

        block = tl.cast(tile // TILES_IN_A_BLOCK, tl.int64)
        scale = tl.load(As_ptr + m * As_row_stride + block * As_stride, mask=m < M, other=0.0)
        scale *= tl.load(Bs_ptr + block * Bs_stride)
        if TRANSPOSED:
            total += tl.dot(B, A.T) * scale[None, :]
        else:
            total += tl.dot(A, B.T) * scale[:, None]
    if TRANSPOSED:
        total = total.T

    C_offsets = m[:, None] * N + n[None, :]
    in_C = (m < M)[:, None] & (n < N)[None, :]
    if splits == 1:
        tl.store(C_ptr + C_offsets, total, mask=in_C)
    else:
        tl.store(parts_ptr + split * M * N + C_offsets, total, mask=in_C)


@triton.jit(do_not_specialize=["elements", "splits"])
def _sum_kernel(
    parts_ptr: tl.tensor, C_ptr: tl.tensor, elements: int, splits: int, BLOCK: tl.constexpr
) -> None:
    """Only a small C is split, so 32 bits hold these offsets."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float32)
    for split in range(splits):
        total += tl.load(parts_ptr + split * elements + i, mask=i < elements)
    tl.store(C_ptr + i, total, mask=i < elements)


@lanecheck.implements("block_scaled_gemm", deterministic=True)
def block_scaled_gemm(
    A: Tensor,
    B: Tensor,
    As: Tensor,
    Bs: Tensor,
    block_size: list[int],
    output_dtype: torch.dtype = torch.float16,
) -> Tensor:
    """docs/ops-fp8.md has the contract."""
    _check_types(A, B, As, Bs, output_dtype)
    _check_shapes(A, B, As, Bs, block_size)
    M, (N, K) = math.prod(A.shape[:-1]), B.shape
    As = As.reshape(M, As.shape[-1])  # a copy only if no single stride serves the leading axes
    tiles = choose_tiles(A.view(M, K), B, block_size)
    is_split = tiles.splits > 1
    C = A.new_empty((*A.shape[:-1], N), dtype=output_dtype)
    parts = A.new_empty((tiles.splits if is_split else 0, M, N), dtype=torch.float32)

    _gemm_kernel[triton.cdiv(M, tiles.m) * triton.cdiv(N, tiles.n), tiles.splits](
        e4m3.for_a_kernel(A),
        e4m3.for_a_kernel(B),
        tma.in_tiles(A.view(M, K), tiles.m, tiles.k) if tiles.uses_tma else None,
        tma.in_tiles(B, tiles.n, tiles.k) if tiles.uses_tma else None,
        As,
        Bs,
        C,
        parts,
        M,
        N,
        K,
        B.stride(),
        *As.stride(),
        *Bs.stride(),
        block_size[0],
        TILES_IN_A_BLOCK=block_size[1] // tiles.k,
        FNUZ=A.dtype == torch.float8_e4m3fnuz,
        TILE_M=tiles.m,
        TILE_N=tiles.n,
        TILE_K=tiles.k,
        BAND=ROW_TILES_IN_A_BAND,
        STAGES=tiles.stages,
    )
    if is_split:
        _sum_kernel[(triton.cdiv(M * N, SUM_BLOCK),)](parts, C, M * N, tiles.splits, SUM_BLOCK)
    return C


def _check_types(A: Tensor, B: Tensor, As: Tensor, Bs: Tensor, output_dtype: torch.dtype) -> None:
    if A.dtype not in e4m3.FLAVOURS or B.dtype != A.dtype:
        raise ValueError(f"A and B must have one flavour of e4m3, not {A.dtype} and {B.dtype}")
    if As.dtype != torch.float32 or Bs.dtype != torch.float32:
        raise ValueError(f"As and Bs must be fp32, not {As.dtype} and {Bs.dtype}")
    if output_dtype not in (torch.float32, torch.float16, torch.bfloat16):
        raise ValueError(f"output_dtype must be fp32, fp16 or bf16, not {output_dtype}")
    if any(tensor.device != A.device for tensor in (B, As, Bs)):
        raise ValueError(f"B, As and Bs must be on {A.device} with A")


def _check_shapes(A: Tensor, B: Tensor, As: Tensor, Bs: Tensor, block_size: list[int]) -> None:
    if len(block_size) != 2 or any(n < SMALLEST_BLOCK or n.bit_count() > 1 for n in block_size):
        raise ValueError(
            f"block_size must be two powers of two from {SMALLEST_BLOCK} up, not {block_size}"
        )
    if A.dim() < 2 or B.dim() != 2 or A.shape[-1] != B.shape[1]:
        raise ValueError(f"A must be [..., K] and B [N, K], not {[*A.shape]} and {[*B.shape]}")
    if not A.is_contiguous():
        raise ValueError(f"A must be contiguous; its strides are {A.stride()}")
    blocks = [*map(triton.cdiv, B.shape, block_size)]
    for name, scales, shape in (("As", As, [*A.shape[:-1], blocks[1]]), ("Bs", Bs, blocks)):
        if [*scales.shape] != shape:
            raise ValueError(f"{name} must be {shape}, not {[*scales.shape]}")
