"""The online softmax of the attention kernels, and the merge of a request's parts under split-KV.

A row is one query head of one token. Its state is the highest score so far, the total of the
weights relative to that score, and the weighted sum of the values. Scores are in base 2.
"""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

LOG2_E = tl.constexpr(1 / math.log(2))
# The highest score of a row that has seen no key. It is finite, since -inf minus -inf is NaN.
NO_SCORE = tl.constexpr(-1e30)
MAX_SPLITS = 128
# The parts and the columns that a program merges at once.
_TILE_OF_FEW_PARTS, _TILE_OF_MANY_PARTS = (2, 512), (16, 128)


@triton.jit
def share_of_keys(
    first: tl.tensor, end: tl.tensor, splits: int, BLOCK_KEYS: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """This program's part of a range, in whole tiles. The grid's second axis counts the parts."""
    keys_per_split = tl.cdiv(tl.cdiv(end - first, BLOCK_KEYS), splits) * BLOCK_KEYS
    own_first = first + tl.program_id(1) * keys_per_split
    return own_first, tl.minimum(own_first + keys_per_split, end)


@triton.jit
def absorb(
    scores: tl.tensor, values: tl.tensor, highest: tl.tensor, total: tl.tensor, weighted: tl.tensor
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """The state after one more tile of keys."""
    new_highest = tl.maximum(highest, tl.max(scores, axis=1))
    weights = tl.exp2(scores - new_highest[:, None])
    shrink = tl.exp2(highest - new_highest)
    total = total * shrink + tl.sum(weights, axis=1)
    weighted = tl.dot(weights.to(values.dtype), values, weighted * shrink[:, None])
    return new_highest, total, weighted


@triton.jit
def finish(
    highest: tl.tensor, total: tl.tensor, weighted: tl.tensor, descale: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """The output, and the log2 of the denominator. A row that saw no key gets 0 and -inf."""
    factor = tl.where(total == 0, 0.0, descale / total)
    return weighted * factor[:, None], highest + tl.log2(total)


@triton.jit
def store_part(
    parts_ptr: tl.tensor,
    part_lse_ptr: tl.tensor,
    result: tl.tensor,
    lse: tl.tensor,
    row: tl.tensor,  # int64: token * H + head
    is_row: tl.tensor,
    splits: int,
    WIDTH: tl.constexpr,
) -> None:
    part = row * splits + tl.program_id(1)
    d = tl.arange(0, result.shape[1])
    in_result = is_row[:, None] & (d < WIDTH)[None, :]
    tl.store(parts_ptr + part[:, None] * WIDTH + d[None, :], result, mask=in_result)
    tl.store(part_lse_ptr + part, lse, mask=is_row)


@triton.jit(
    do_not_specialize=[
        *("out_ptr", "lse_ptr", "live_tokens_ptr"),
        *("out_token_stride", "out_head_stride", "lse_stride", "heads", "splits"),
    ]
)
def _merge_kernel(
    parts_ptr: tl.tensor,
    part_lse_ptr: tl.tensor,
    out_ptr: tl.tensor,
    lse_ptr: tl.tensor,
    live_tokens_ptr: tl.tensor,
    out_token_stride: int,
    out_head_stride: int,
    lse_stride: int,
    heads: int,
    splits: int,
    width: int,
    MAX_SPLITS: tl.constexpr,
    BLOCK_SPLITS: tl.constexpr,
    BLOCK_D: tl.constexpr,
) -> None:
    token = (tl.program_id(0) // heads).to(tl.int64)
    head = (tl.program_id(0) % heads).to(tl.int64)
    if live_tokens_ptr is not None:
        if token >= tl.load(live_tokens_ptr):
            return
    first_part = tl.program_id(0).to(tl.int64) * splits

    every = tl.arange(0, MAX_SPLITS)
    all_lse = tl.load(part_lse_ptr + first_part + every, mask=every < splits, other=-float("inf"))
    highest = tl.maximum(tl.max(all_lse), NO_SCORE)
    total = tl.sum(tl.exp2(all_lse - highest))

    d = tl.program_id(1) * BLOCK_D + tl.arange(0, BLOCK_D)
    weighted = tl.zeros((BLOCK_SPLITS, BLOCK_D), tl.float32)
    for first in range(0, splits, BLOCK_SPLITS):
        split = first + tl.arange(0, BLOCK_SPLITS)
        part = first_part + split
        lse = tl.load(part_lse_ptr + part, mask=split < splits, other=-float("inf"))
        in_parts = (split < splits)[:, None] & (d < width)[None, :]
        results = tl.load(parts_ptr + part[:, None] * width + d[None, :], mask=in_parts, other=0.0)
        weighted += tl.exp2(lse - highest)[:, None] * results

    out = tl.where(total == 0, 0.0, tl.sum(weighted, axis=0) / total)
    tl.store(out_ptr + token * out_token_stride + head * out_head_stride + d, out, mask=d < width)
    if lse_ptr is not None:
        if tl.program_id(1) == 0:
            tl.store(lse_ptr + token * lse_stride + head, (highest + tl.log2(total)) / LOG2_E)


def new_parts(out: Tensor, splits: int) -> tuple[Tensor, Tensor]:
    """Room for each part's output and its log2 denominator. An unsplit call needs none."""
    tokens, heads, width = out.shape
    shape = (tokens if splits > 1 else 0, heads, splits)
    return (
        torch.empty(*shape, width, dtype=torch.float32, device=out.device),
        torch.empty(shape, dtype=torch.float32, device=out.device),
    )


def merge(
    parts: Tensor,
    part_lse: Tensor,
    out: Tensor,
    lse: Tensor | None = None,
    live_tokens: Tensor | None = None,  # one count; the rows from there on are left alone
) -> None:
    tokens, heads, splits, width = parts.shape
    if tokens == 0:
        return
    has_few_parts = splits <= _TILE_OF_FEW_PARTS[0] and width >= _TILE_OF_FEW_PARTS[1]
    at_once, columns = _TILE_OF_FEW_PARTS if has_few_parts else _TILE_OF_MANY_PARTS
    _merge_kernel[tokens * heads, triton.cdiv(width, columns)](
        parts,
        part_lse,
        out,
        lse,
        live_tokens,
        out.stride(0),
        out.stride(1),
        0 if lse is None else lse.stride(0),
        heads,
        splits,
        width,
        MAX_SPLITS=MAX_SPLITS,
        BLOCK_SPLITS=at_once,
        BLOCK_D=columns,
        num_warps=1,
    )
