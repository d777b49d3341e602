"""Causal attention over a paged KV cache, for prefill and decode in one batch.

The query heads that share a KV head are packed with the tokens into rows, so that a decode step
fills a matrix product too, and any group size wastes nothing. One program takes a block of one
request's rows through its share of the keys.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

import lanecheck
from lanecheck.kernels import attention_tiles, kv_formats, online_softmax
from lanecheck.kernels.argument_checks import require_tensor
from lanecheck.kernels.kv_formats import decoded
from lanecheck.kernels.online_softmax import (
    LOG2_E,
    NO_SCORE,
    absorb,
    finish,
    share_of_keys,
    store_part,
)

_NO_WINDOW = 2**31 - 1


@triton.jit(
    do_not_specialize=[
        *("cu_seqlens_ptr", "seq_lens_ptr", "table_ptr", "slopes_ptr", "sinks_ptr"),
        *("k_descale_ptr", "v_descale_ptr", "table_stride", "requests", "blocks"),
        *("kv_heads", "group", "window", "splits"),
    ]
)
def _attention_kernel(
    q_ptr: tl.tensor,
    k_ptr: tl.tensor,
    v_ptr: tl.tensor,
    out_ptr: tl.tensor,
    parts_ptr: tl.tensor,
    part_lse_ptr: tl.tensor,
    cu_seqlens_ptr: tl.tensor,
    seq_lens_ptr: tl.tensor,
    table_ptr: tl.tensor,
    slopes_ptr: tl.tensor,
    sinks_ptr: tl.tensor,
    k_descale_ptr: tl.tensor,
    v_descale_ptr: tl.tensor,
    q_strides: tl.tuple,  # token, head; as are the next
    out_strides: tl.tuple,
    cache_strides: tl.tuple,  # page, token, head
    table_stride: int,
    requests: int,
    blocks: int,
    kv_heads: int,
    group: int,  # query heads to a KV head
    window: int,
    splits: int,
    scale: float,
    softcap: float | None,
    HEAD_SIZE: tl.constexpr,
    PAGE_SIZE: tl.constexpr,
    FP8: tl.constexpr,
    NATIVE_FP8: tl.constexpr,
    BLOCK_D: tl.constexpr,
    BLOCK_ROWS: tl.constexpr,
    BLOCK_KEYS: tl.constexpr,
) -> None:
    kv_head = (tl.program_id(0) % kv_heads).to(tl.int64)
    block = blocks - 1 - tl.program_id(0) // kv_heads  # late tokens see most keys, so they go first
    request, first_row = _find_rows(cu_seqlens_ptr, block, blocks, requests, group, BLOCK_ROWS)
    first_token = tl.load(cu_seqlens_ptr + request)
    new_tokens = tl.load(cu_seqlens_ptr + request + 1) - first_token
    if first_row >= new_tokens * group:
        return

    row = first_row + tl.arange(0, BLOCK_ROWS)
    is_row = row < new_tokens * group
    token = (first_token + row // group).to(tl.int64)
    head = kv_head * group + row % group
    d = tl.arange(0, BLOCK_D)
    in_rows = is_row[:, None] & (d < HEAD_SIZE)[None, :]
    q_offsets = token * q_strides[0] + head * q_strides[1]
    q = tl.load(q_ptr + q_offsets[:, None] + d[None, :], mask=in_rows, other=0.0)

    # Where the rows stand in the request, and the keys that any of them sees.
    old_tokens = tl.load(seq_lens_ptr + request) - new_tokens
    own = old_tokens + row // group
    earliest = old_tokens + first_row // group
    latest = old_tokens + tl.minimum((first_row + BLOCK_ROWS - 1) // group, new_tokens - 1)
    first_seen = tl.maximum(earliest - window + 1, 0)
    first_key, end_key = share_of_keys(first_seen, latest + 1, splits, BLOCK_KEYS)

    highest = tl.full((BLOCK_ROWS,), NO_SCORE, tl.float32)
    total = tl.zeros((BLOCK_ROWS,), tl.float32)
    weighted = tl.zeros((BLOCK_ROWS, BLOCK_D), tl.float32)
    if sinks_ptr is not None:  # they count in the first part only
        has_sink = is_row & (tl.program_id(1) == 0)
        sinks = tl.load(sinks_ptr + head, mask=has_sink, other=-float("inf")) * LOG2_E
        highest = tl.maximum(highest, sinks)
        total = tl.exp2(sinks - highest)
    if slopes_ptr is not None:
        slopes = tl.load(slopes_ptr + head, mask=is_row, other=0.0) * LOG2_E
    v_descale = 1.0
    if FP8 is not None:
        scale *= tl.load(k_descale_ptr)
        v_descale = tl.load(v_descale_ptr)

    pages_ptr = table_ptr + request.to(tl.int64) * table_stride
    for first in range(first_key, end_key, BLOCK_KEYS):
        position = first + tl.arange(0, BLOCK_KEYS)
        is_key = position < end_key
        page = tl.load(pages_ptr + position // PAGE_SIZE, mask=is_key, other=0).to(tl.int64)
        in_page = (position % PAGE_SIZE).to(tl.int64)
        starts = page * cache_strides[0] + in_page * cache_strides[1] + kv_head * cache_strides[2]
        offsets = starts[:, None] + d[None, :]
        in_keys = is_key[:, None] & (d < HEAD_SIZE)[None, :]
        k = decoded(tl.load(k_ptr + offsets, mask=in_keys, other=0), q.dtype, FP8, NATIVE_FP8)
        v = decoded(tl.load(v_ptr + offsets, mask=in_keys, other=0), q.dtype, FP8, NATIVE_FP8)

        scores = tl.dot(q, tl.trans(k))
        if softcap is None:
            scores *= scale * LOG2_E
        else:
            scores = _tanh(scores * (scale / softcap)) * (softcap * LOG2_E)
        if slopes_ptr is not None:
            scores -= slopes[:, None] * (own[:, None] - position[None, :]).to(tl.float32)
        # Only the tiles on the diagonal and at the window's edge hide keys from some rows.
        if (first + BLOCK_KEYS - 1 > earliest) | (latest - first >= window):
            distance = own[:, None] - position[None, :]
            scores = tl.where((distance >= 0) & (distance < window), scores, -float("inf"))
        highest, total, weighted = absorb(scores, v, highest, total, weighted)

    result, lse = finish(highest, total, weighted, v_descale)
    if splits == 1:
        out_offsets = token * out_strides[0] + head * out_strides[1]
        tl.store(out_ptr + out_offsets[:, None] + d[None, :], result, mask=in_rows)
    else:
        out_row = token * kv_heads * group + head
        store_part(parts_ptr, part_lse_ptr, result, lse, out_row, is_row, splits, HEAD_SIZE)


@triton.jit
def _find_rows(
    cu_seqlens_ptr: tl.tensor,
    block: tl.tensor,
    blocks: int,
    requests: int,
    group: int,
    BLOCK_ROWS: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """The request of a block, and the block's first row in it, which may be past the last.

    Request r begins at block r + (the rows before it) // BLOCK_ROWS, which leaves each enough
    blocks and needs no table. If there are only as many blocks as requests, each has one.
    """
    request, first_block = block, block
    if blocks > requests:
        request, first_block, end = 0, 0, requests
        while end - request > 1:
            middle = (request + end) // 2
            its_first = middle + tl.load(cu_seqlens_ptr + middle) * group // BLOCK_ROWS
            if its_first <= block:
                request, first_block = middle, its_first
            else:
                end = middle
    return request, (block - first_block) * BLOCK_ROWS


@triton.jit
def _tanh(x: tl.tensor) -> tl.tensor:
    """An exponential that overflows gives 1 here, and not inf / inf."""
    return 1.0 - 2.0 / (tl.exp2(x * (2.0 * LOG2_E)) + 1.0)


@lanecheck.implements("paged_attention", deterministic=True)
def paged_attention(
    q: Tensor,
    kv_cache: Tensor,
    out: Tensor,
    cu_seqlens_q: Tensor,
    seq_lens: Tensor,
    block_table: Tensor,
    max_query_len: int,
    max_seq_len: int,
    scale: float,
    *,
    window: int = 0,
    softcap: float = 0.0,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    k_descale: Tensor | None = None,
    v_descale: Tensor | None = None,
    split_kv: int | None = None,
) -> Tensor:
    """Writes the live rows of `out`, and returns it. docs/ops-attention.md has the contract."""
    _check_tokens(q, kv_cache, out, k_descale, v_descale)
    _check_requests(q, cu_seqlens_q, seq_lens, block_table)
    _check_heads(q, alibi_slopes=alibi_slopes, sinks=sinks)
    tokens, heads, head_size = q.shape
    k, v = kv_formats.as_argument(kv_cache).unbind(1)
    _, page_size, kv_heads, _ = k.shape
    requests, group = len(seq_lens), heads // kv_heads
    window = window if window > 0 else _NO_WINDOW

    tiles = attention_tiles.for_attention(
        max_query_len * group, head_size, q.element_size(), window
    )
    blocks = requests
    if requests > 0 and max_query_len * group > tiles.rows:
        blocks += tokens * group // tiles.rows
    most_keys = min(max_seq_len, window + max_query_len)
    splits = attention_tiles.splits(split_kv, tiles, blocks * kv_heads, most_keys)
    parts, part_lse = online_softmax.new_parts(out, splits)

    _attention_kernel[blocks * kv_heads, splits](
        q,
        k,
        v,
        out,
        parts,
        part_lse,
        cu_seqlens_q,
        seq_lens,
        block_table,
        alibi_slopes,
        sinks,
        k_descale,
        v_descale,
        q.stride()[:2],
        out.stride()[:2],
        k.stride()[:3],
        block_table.stride(0),
        requests,
        blocks,
        kv_heads,
        group,
        window,
        splits,
        float(scale),
        float(softcap) if softcap > 0 else None,
        HEAD_SIZE=head_size,
        PAGE_SIZE=page_size,
        BLOCK_D=attention_tiles.padded(head_size),
        **kv_formats.constexprs(kv_cache),
        **tiles.options,
    )
    online_softmax.merge(parts, part_lse, out, live_tokens=cu_seqlens_q[requests:])
    return out


def _check_tokens(
    q: Tensor, kv_cache: Tensor, out: Tensor, k_descale: Tensor | None, v_descale: Tensor | None
) -> None:
    require_tensor("q", q, q.dtype, 3, q.device)
    require_tensor("out", out, q.dtype, 3, q.device)
    kv_formats.require_cache(kv_cache, 5, q, k_descale=k_descale, v_descale=v_descale)
    _, halves, _, kv_heads, head_size = kv_cache.shape
    if out.shape != q.shape:
        raise ValueError(f"out must be {list(q.shape)} like q, not {list(out.shape)}")
    if (halves, head_size) != (2, q.shape[2]):
        raise ValueError(f"kv_cache must be [pages, 2, page size, KV heads, {q.shape[2]}]")
    if q.shape[1] % kv_heads:
        raise ValueError(f"{kv_heads} KV heads do not divide {q.shape[1]} query heads")


def _check_requests(q: Tensor, cu_seqlens_q: Tensor, seq_lens: Tensor, block_table: Tensor) -> None:
    require_tensor("cu_seqlens_q", cu_seqlens_q, torch.int32, 1, q.device)
    require_tensor("seq_lens", seq_lens, torch.int32, 1, q.device)
    require_tensor("block_table", block_table, torch.int32, 2, q.device)
    if not len(cu_seqlens_q) - 1 == len(seq_lens) == len(block_table):
        raise ValueError("cu_seqlens_q, seq_lens and block_table must describe the same requests")


def _check_heads(q: Tensor, **by_head: Tensor | None) -> None:
    for name, tensor in by_head.items():
        if tensor is not None:
            require_tensor(name, tensor, torch.float32, 1, q.device)
            if len(tensor) != q.shape[1]:
                raise ValueError(f"{name} must have a value for each of {q.shape[1]} query heads")
