"""Indexer logits of fp8 queries against a paged fp8 key cache.

A page holds its keys, then one fp32 scale per token. One program scores one or two query rows
against its share of the key tiles, so each logit has one writer and SplitKV needs no merge.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

import lanecheck
from lanecheck.kernels import e4m3, gpus

BLOCK_KEYS = 64
# A tile's keys can be asked for only once its pages are known, so each takes half of the stages.
HOPPER_BLOCK_KEYS, HOPPER_STAGES = 128, 5
MIN_BLOCK_HEADS = 16
MIN_BLOCK_HEAD_SIZE = 32
PROGRAMS_TO_FILL_A_GPU = 264
# Past that, more programs even out the work, if each still has tiles to fill its pipeline.
MAX_PROGRAMS = 4096
TILES_TO_FILL_A_PIPELINE = 8


@triton.jit(do_not_specialize=["lens_columns", "table_stride", "out_stride", "next_n", "split_kv"])
def _logits_kernel(
    q_ptr: tl.tensor,  # bytes
    cache_ptr: tl.tensor,  # bytes
    cache_words_ptr: tl.tensor,  # the same memory, as fp32
    weights_ptr: tl.tensor,
    context_lens_ptr: tl.tensor,
    block_table_ptr: tl.tensor,
    out_ptr: tl.tensor,
    page_stride: int,
    lens_columns: int,
    table_stride: int,
    out_stride: int,
    next_n: int,
    split_kv: int,
    HEADS: tl.constexpr,
    HEAD_SIZE: tl.constexpr,
    PAGE_SIZE: tl.constexpr,
    PRESHUFFLED: tl.constexpr,
    FNUZ: tl.constexpr,
    NATIVE_FP8: tl.constexpr,
    BLOCK_H: tl.constexpr,
    BLOCK_D: tl.constexpr,
    BLOCK_KEYS: tl.constexpr,
    STAGES: tl.constexpr,
    ROWS: tl.constexpr,  # of one request
) -> None:
    row = tl.program_id(0).to(tl.int64) * ROWS
    request = row // next_n
    # The last column of either form of the table is the request's full length.
    length = tl.load(context_lens_ptr + request * lens_columns + lens_columns - 1)
    visible = length - next_n + ROWS + tl.program_id(0) * ROWS % next_n  # to the last of its rows

    tiles_per_split = tl.cdiv(tl.cdiv(length, BLOCK_KEYS), split_kv)
    first_key = tl.program_id(1) * tiles_per_split * BLOCK_KEYS
    end_key = tl.minimum(first_key + tiles_per_split * BLOCK_KEYS, visible)
    if first_key >= end_key:
        return

    h = tl.arange(0, BLOCK_H)
    d = tl.arange(0, BLOCK_D)
    in_q = (h[None, :] < HEADS) & (d[:, None] < HEAD_SIZE)
    queries: tl.tuple = ()
    weights: tl.tuple = ()
    for r in tl.static_range(ROWS):
        heads = (row + r) * HEADS + h
        q = tl.load(q_ptr + heads[None, :] * HEAD_SIZE + d[:, None], mask=in_q, other=0)
        queries += (e4m3.as_dot_operand(q, FNUZ, NATIVE_FP8),)
        weights += (tl.load(weights_ptr + heads, mask=h < HEADS, other=0.0),)

    for first in tl.range(first_key, end_key, BLOCK_KEYS, num_stages=STAGES):
        position = first + tl.arange(0, BLOCK_KEYS)
        is_visible = position < end_key
        table_ptrs = block_table_ptr + request * table_stride + position // PAGE_SIZE
        page = tl.load(table_ptrs, mask=is_visible, other=0).to(tl.int64)
        t = position % PAGE_SIZE

        if PRESHUFFLED:
            token_offsets = t // 16 * 16 * HEAD_SIZE + t % 16 * 16
            element_offsets = d // 16 * 256 + d % 16
        else:
            token_offsets = t * HEAD_SIZE
            element_offsets = d
        key_offsets = (page * page_stride + token_offsets)[:, None] + element_offsets[None, :]
        in_keys = is_visible[:, None] & (d[None, :] < HEAD_SIZE)
        keys = tl.load(cache_ptr + key_offsets, mask=in_keys, other=0)
        scale_offsets = page * (page_stride // 4) + PAGE_SIZE * HEAD_SIZE // 4 + t
        scales = tl.load(cache_words_ptr + scale_offsets, mask=is_visible, other=0.0)

        for r in tl.static_range(ROWS):
            scores = tl.dot(e4m3.as_dot_operand(keys, FNUZ, NATIVE_FP8), queries[r])
            logits = scales * tl.sum(tl.maximum(scores, 0.0) * weights[r][None, :], axis=1)
            is_seen = position < tl.minimum(end_key, visible - (ROWS - 1 - r))
            tl.store(out_ptr + (row + r) * out_stride + position, logits, mask=is_seen)


@lanecheck.implements("paged_mqa_logits", deterministic=True)
def paged_mqa_logits(
    q: Tensor,
    kv_cache: Tensor,
    weights: Tensor,
    context_lens: Tensor,
    block_table: Tensor,
    out: Tensor,
    *,
    preshuffled: bool = False,
    split_kv: int | None = None,
) -> Tensor:
    """Writes the visible logits into `out`, and returns it. docs/ops.md has the contract."""
    _check_context_lens(context_lens, q)
    _check_layouts(q, kv_cache, weights, block_table, out, preshuffled)
    requests, next_n, heads, head_size = q.shape
    together = 2 if next_n % 2 == 0 else 1
    programs = requests * next_n // together
    is_native = e4m3.is_native(q.dtype)
    block_keys, stages = BLOCK_KEYS, None
    if gpus.is_hopper() and is_native and head_size <= 128:
        block_keys, stages = HOPPER_BLOCK_KEYS, HOPPER_STAGES
    if split_kv is None or split_kv <= 0:
        split_kv = _usual_split(max(programs, 1), most_tiles=triton.cdiv(out.shape[1], block_keys))

    _logits_kernel[programs, split_kv](
        q.view(torch.uint8),
        kv_cache,
        kv_cache.flatten(1).view(torch.float32),
        weights,
        context_lens,
        block_table,
        out,
        kv_cache.stride(0),
        context_lens.shape[1] if context_lens.dim() == 2 else 1,
        block_table.stride(0),
        out.stride(0),
        next_n,
        split_kv,
        HEADS=heads,
        HEAD_SIZE=head_size,
        PAGE_SIZE=kv_cache.shape[1],
        PRESHUFFLED=preshuffled,
        FNUZ=q.dtype == torch.float8_e4m3fnuz,
        NATIVE_FP8=is_native,
        BLOCK_H=max(MIN_BLOCK_HEADS, triton.next_power_of_2(heads)),
        BLOCK_D=max(MIN_BLOCK_HEAD_SIZE, triton.next_power_of_2(head_size)),
        BLOCK_KEYS=block_keys,
        STAGES=stages,
        ROWS=together,
    )
    return out


def _usual_split(programs: int, most_tiles: int) -> int:
    """From shapes alone: reading the lengths would synchronise with the host."""
    to_fill = min(PROGRAMS_TO_FILL_A_GPU // programs, most_tiles)
    to_even_out = min(MAX_PROGRAMS // programs, most_tiles // TILES_TO_FILL_A_PIPELINE)
    return max(1, to_fill, to_even_out)


def _check_context_lens(context_lens: Tensor, q: Tensor) -> None:
    requests, next_n = q.shape[:2]
    shape = tuple(context_lens.shape)
    if context_lens.dtype != torch.int32:
        raise ValueError(f"context_lens must be int32, not {context_lens.dtype}")
    if context_lens.device != q.device:
        raise ValueError(f"context_lens must be on {q.device} with q, not {context_lens.device}")
    if shape not in ((requests,), (requests, 1), (requests, next_n)):
        raise ValueError(
            f"context_lens must be [{requests}], [{requests}, 1] or [{requests}, {next_n}],"
            f" not {list(shape)}"
        )
    if not context_lens.is_contiguous():
        raise ValueError(
            f"context_lens must be contiguous; its strides are {context_lens.stride()}"
        )


def _check_layouts(
    q: Tensor,
    kv_cache: Tensor,
    weights: Tensor,
    block_table: Tensor,
    out: Tensor,
    preshuffled: bool,
) -> None:
    requests, next_n, heads, head_size = q.shape
    rows, page_size = requests * next_n, kv_cache.shape[1]
    if q.dtype not in (torch.float8_e4m3fn, torch.float8_e4m3fnuz) or not q.is_contiguous():
        raise ValueError("q must be contiguous fp8 e4m3")
    if kv_cache.dtype != torch.uint8 or kv_cache.shape[2:] != (1, head_size + 4):
        raise ValueError(f"kv_cache must be uint8 [pages, page size, 1, {head_size + 4}]")
    if head_size % 4 or kv_cache.stride(0) % 4 or not kv_cache[:1].is_contiguous():
        raise ValueError("pages must be contiguous, with head size and stride multiples of 4")
    if preshuffled and (page_size % 16 or head_size % 32):
        raise ValueError("preshuffled pages need a multiple of 16 tokens, and of 32 elements")
    if weights.shape != (rows, heads) or not weights.is_contiguous():
        raise ValueError(f"weights must be contiguous [{rows}, {heads}]")
    if len(block_table) != requests or not block_table[:1].is_contiguous():
        raise ValueError(f"block_table must have {requests} contiguous rows")
    if len(out) != rows or not out[:1].is_contiguous():
        raise ValueError(f"out must have {rows} contiguous rows")
