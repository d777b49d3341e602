"""Writes new tokens' keys and values to their slots of a paged cache, as they are or as fp8.

A row is one head of one token. One program moves a block of rows, of the keys and of the values.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

import lanecheck
from lanecheck.kernels import kv_formats
from lanecheck.kernels.argument_checks import require_tensor
from lanecheck.kernels.e4m3 import encoded

ELEMENTS_PER_PROGRAM = 1024  # of the keys, and of the values


@triton.jit(do_not_specialize=["slots_ptr", "k_scale_ptr", "v_scale_ptr", "rows", "heads"])
def _write_kernel(
    key_ptr: tl.tensor,
    value_ptr: tl.tensor,
    k_cache_ptr: tl.tensor,
    v_cache_ptr: tl.tensor,
    slots_ptr: tl.tensor,
    k_scale_ptr: tl.tensor,
    v_scale_ptr: tl.tensor,
    key_stride: int,
    value_stride: int,
    cache_strides: tl.tuple,  # page, token, head
    rows: int,
    heads: int,
    HEAD_SIZE: tl.constexpr,
    PAGE_SIZE: tl.constexpr,
    FP8: tl.constexpr,
    NATIVE_FP8: tl.constexpr,
    BLOCK_ROWS: tl.constexpr,
    BLOCK_D: tl.constexpr,
) -> None:
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    token = (row // heads).to(tl.int64)[:, None]
    head = (row % heads).to(tl.int64)[:, None]
    slot = tl.load(slots_ptr + token, mask=(row < rows)[:, None], other=-1)
    d = tl.arange(0, BLOCK_D)[None, :]
    is_written = (slot >= 0) & (d < HEAD_SIZE)

    key = tl.load(key_ptr + token * key_stride + head * HEAD_SIZE + d, mask=is_written)
    value = tl.load(value_ptr + token * value_stride + head * HEAD_SIZE + d, mask=is_written)
    if FP8 is not None:
        key = _quantised(key, tl.load(k_scale_ptr), FP8 == "fnuz", NATIVE_FP8)
        value = _quantised(value, tl.load(v_scale_ptr), FP8 == "fnuz", NATIVE_FP8)

    page, in_page = slot // PAGE_SIZE, slot % PAGE_SIZE
    offsets = page * cache_strides[0] + in_page * cache_strides[1] + head * cache_strides[2] + d
    tl.store(k_cache_ptr + offsets, key, mask=is_written)
    tl.store(v_cache_ptr + offsets, value, mask=is_written)


@triton.jit
def _quantised(
    x: tl.tensor, scale: tl.tensor, FNUZ: tl.constexpr, NATIVE_FP8: tl.constexpr
) -> tl.tensor:
    LARGEST: tl.constexpr = 240.0 if FNUZ else 448.0
    x = x.to(tl.float32) / scale
    saturated = tl.where(x > LARGEST, LARGEST, tl.where(x < -LARGEST, -LARGEST, x))
    return encoded(saturated, FNUZ, NATIVE_FP8)


@lanecheck.implements("kv_cache_write", deterministic=True)
def kv_cache_write(
    key: Tensor,
    value: Tensor,
    kv_cache: Tensor,
    slot_mapping: Tensor,
    *,
    k_scale: Tensor | None = None,
    v_scale: Tensor | None = None,
) -> None:
    """docs/ops-attention.md has the contract."""
    kv_formats.require_cache(kv_cache, 5, key, k_scale=k_scale, v_scale=v_scale)
    _check_tokens(key, value, kv_cache, slot_mapping)
    k_cache, v_cache = kv_formats.as_argument(kv_cache).unbind(1)
    _, page_size, heads, head_size = k_cache.shape
    rows = len(slot_mapping) * heads
    block_d = triton.next_power_of_2(head_size)
    block_rows = max(1, ELEMENTS_PER_PROGRAM // block_d)

    _write_kernel[(triton.cdiv(rows, block_rows),)](
        key,
        value,
        k_cache,
        v_cache,
        slot_mapping,
        k_scale,
        v_scale,
        key.stride(0),
        value.stride(0),
        k_cache.stride()[:3],
        rows,
        heads,
        HEAD_SIZE=head_size,
        PAGE_SIZE=page_size,
        BLOCK_ROWS=block_rows,
        BLOCK_D=block_d,
        **kv_formats.constexprs(kv_cache),
    )


def _check_tokens(key: Tensor, value: Tensor, kv_cache: Tensor, slot_mapping: Tensor) -> None:
    require_tensor("key", key, key.dtype, 3, key.device, dense_axes=2)
    require_tensor("value", value, key.dtype, 3, key.device, dense_axes=2)
    require_tensor("slot_mapping", slot_mapping, torch.int64, 1, key.device)
    tokens, heads, head_size = key.shape
    if value.shape != key.shape:
        raise ValueError(f"value must be {list(key.shape)} like key, not {list(value.shape)}")
    if (kv_cache.shape[1], *kv_cache.shape[3:]) != (2, heads, head_size):
        raise ValueError(f"kv_cache must be [pages, 2, page size, {heads}, {head_size}]")
    if len(slot_mapping) > tokens:
        raise ValueError(f"slot_mapping has {len(slot_mapping)} slots, for only {tokens} tokens")
