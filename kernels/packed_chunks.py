"""Chunks of 64 tokens, over sequences that are packed one after another.

Sequence s keeps its chunks in a workspace from number cu_seqlens[s] // 64 + s on. That leaves
some numbers unused, but needs no table, and nothing that the host would have to wait for.
"""

import triton
import triton.language as tl
from torch import Tensor

from lanecheck.kernels import tma

CHUNK = tl.constexpr(64)


def count(tokens: int, sequences: int) -> int:
    """Of the numbers, used or not."""
    return tokens // CHUNK.value + sequences


def in_chunks(tensor: Tensor, channels: int) -> tma.TensorDescriptor:
    """For `copy_tokens`. The tensor is [tokens, heads, head size]."""
    return tma.in_tiles(tensor, CHUNK.value, 1, channels)


@triton.jit
def chunk_bounds(cu_seqlens_ptr: tl.tensor, sequences: int, chunk: tl.tensor) -> tl.tuple:
    """Its first token, and its length, which is not positive if its number is unused."""
    low, high = 0, sequences  # its sequence is the last whose chunks do not begin after it
    while high - low > 1:
        middle = (low + high) // 2
        is_after = tl.load(cu_seqlens_ptr + middle) // CHUNK + middle > chunk
        low, high = tl.where(is_after, low, middle), tl.where(is_after, middle, high)
    start = (chunk - low) * CHUNK + tl.load(cu_seqlens_ptr + low) % CHUNK
    return start.to(tl.int64), tl.minimum(tl.load(cu_seqlens_ptr + low + 1) - start, CHUNK)


@triton.jit
def load_tokens(
    ptr: tl.tensor, stride: int, length: tl.tensor, channels: tl.tensor, size: int
) -> tl.tensor:
    """[CHUNK, channels], and zero past the sequence's end or the head's."""
    i = tl.arange(0, CHUNK)[:, None]
    inside = (i < length) & (channels[None, :] < size)
    return tl.load(ptr + i.to(tl.int64) * stride + channels[None, :], mask=inside, other=0.0)


@triton.jit
def copy_tokens(tiles: tl.tensor, token: tl.tensor, head: tl.tensor, tile: tl.tensor) -> tl.tensor:
    """[CHUNK, one tile of channels] from `in_chunks`. It does not stop at the sequence's end."""
    WIDTH: tl.constexpr = tiles.block_shape[2]
    return tiles.load([token, head, tile * WIDTH]).reshape(CHUNK, WIDTH)
