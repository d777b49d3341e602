"""The gated delta rule's recurrent form on a cache of slots.

A value channel's row of the state depends on no other row, so one program keeps a few whole rows.
"""

import triton
import triton.language as tl
from torch import Tensor

import lanecheck

TILE_ELEMENTS = 2048


@triton.jit(do_not_specialize=["fixed_length", "pad_slot_id"])
def _delta_rule_kernel(
    q_ptr: tl.tensor,
    k_ptr: tl.tensor,
    v_ptr: tl.tensor,
    g_ptr: tl.tensor,
    beta_ptr: tl.tensor,
    o_ptr: tl.tensor,  # [T, HV, V]
    cache_ptr: tl.tensor,
    table_ptr: tl.tensor,
    num_accepted_ptr: tl.tensor,
    cu_seqlens_ptr: tl.tensor,
    q_strides: tl.tuple,
    k_strides: tl.tuple,
    v_strides: tl.tuple,
    g_strides: tl.tuple,
    beta_strides: tl.tuple,
    slot_stride: int,
    table_stride: int,
    fixed_length: int,
    pad_slot_id: int,
    scale: float,
    KEY_HEADS: tl.constexpr,
    VALUE_HEADS: tl.constexpr,
    KEY_SIZE: tl.constexpr,
    VALUE_SIZE: tl.constexpr,
    NORMALISE: tl.constexpr,
    ONE_TOKEN: tl.constexpr,  # without a loop, far fewer addresses stay in registers
    BLOCK_K: tl.constexpr,
    BLOCK_V: tl.constexpr,
) -> None:
    # Neighbours in the grid are neighbours in memory.
    tiles = tl.cdiv(VALUE_SIZE, BLOCK_V)
    sequence = (tl.program_id(0) // tiles // VALUE_HEADS).to(tl.int64)
    start = sequence * fixed_length
    length = fixed_length
    if cu_seqlens_ptr is not None:
        start = tl.load(cu_seqlens_ptr + sequence).to(tl.int64)
        length = (tl.load(cu_seqlens_ptr + sequence + 1) - start).to(tl.int32)
    if length == 0:
        return

    table_ptr += sequence * table_stride
    column = 0
    if num_accepted_ptr is not None:
        column = tl.load(num_accepted_ptr + sequence) - 1
    source = tl.load(table_ptr + column).to(tl.int64)
    if source == pad_slot_id:
        return

    head = (tl.program_id(0) // tiles % VALUE_HEADS).to(tl.int64)
    key_head = head // (VALUE_HEADS // KEY_HEADS)
    c = (tl.program_id(0) % tiles * BLOCK_V + tl.arange(0, BLOCK_V)).to(tl.int64)
    d = tl.arange(0, BLOCK_K).to(tl.int64)
    in_value, in_key = c < VALUE_SIZE, d < KEY_SIZE
    in_tile = in_value[:, None] & in_key[None, :]
    cache_ptrs = cache_ptr + (head * VALUE_SIZE + c[:, None]) * KEY_SIZE + d[None, :]
    S = tl.load(cache_ptrs + source * slot_stride, mask=in_tile, other=0.0).to(tl.float32)
    # One warp needs no barrier. This one is for speed: it keeps the state's loads first.
    tl.debug_barrier()

    for j in range(1 if ONE_TOKEN else length):
        t = start + j
        q = _load_head(q_ptr, q_strides, t, key_head, d, in_key)
        k = _load_head(k_ptr, k_strides, t, key_head, d, in_key)
        v = _load_head(v_ptr, v_strides, t, head, c, in_value)
        beta = _load_head(beta_ptr, beta_strides, t, head, c, in_value)
        g = tl.load(g_ptr + t * g_strides[0] + head * g_strides[1]).to(tl.float32)
        slot = tl.load(table_ptr + j).to(tl.int64)
        if NORMALISE:
            q *= tl.rsqrt(tl.sum(q * q) + 1e-6)
            k *= tl.rsqrt(tl.sum(k * k) + 1e-6)

        S *= tl.exp(g)
        surprise = beta * (v - tl.sum(S * k[None, :], axis=1))
        S += surprise[:, None] * k[None, :]
        o = scale * tl.sum(S * q[None, :], axis=1)
        tl.store(o_ptr + (t * VALUE_HEADS + head) * VALUE_SIZE + c, o, mask=in_value)
        tl.store(cache_ptrs + slot * slot_stride, S, mask=in_tile & (slot != pad_slot_id))


@triton.jit
def _load_head(
    ptr: tl.tensor,
    strides: tl.tuple,
    token: tl.tensor,
    head: tl.tensor,
    channels: tl.tensor,
    mask: tl.tensor,
) -> tl.tensor:
    offsets = token * strides[0] + head * strides[1] + channels * strides[2]
    return tl.load(ptr + offsets, mask=mask, other=0.0).to(tl.float32)


@lanecheck.implements("gated_delta_rule", padding_markers=(-1, 0), deterministic=True)
def gated_delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    *,
    initial_state: Tensor,
    ssm_state_indices: Tensor,
    scale: float | None = None,
    cu_seqlens: Tensor | None = None,
    num_accepted_tokens: Tensor | None = None,
    use_qk_l2norm_in_kernel: bool = False,
    pad_slot_id: int = -1,
) -> Tensor:
    """Returns the outputs, shaped as v, and updates the cache. docs/ops.md has the contract."""
    batch, tokens, key_heads, key_size = q.shape
    value_heads, value_size = v.shape[2:]
    if scale is not None and scale <= 0:
        # The contract names this exception, and an assert would vanish under python -O.
        raise AssertionError(f"scale must be positive, not {scale}")
    if cu_seqlens is not None and batch != 1:
        raise ValueError(f"with cu_seqlens the batch must be 1, not {batch}")
    if value_heads % key_heads:
        raise ValueError(f"the {key_heads} key heads must divide the {value_heads} value heads")
    slot_shape = (value_heads, value_size, key_size)
    if initial_state.shape[1:] != slot_shape or not initial_state[:1].is_contiguous():
        raise ValueError(f"each slot of initial_state must be contiguous {list(slot_shape)}")
    if not ssm_state_indices[:1].is_contiguous():
        raise ValueError("the rows of ssm_state_indices must be contiguous")

    o = q.new_empty(v.shape)
    beta = beta if beta.dim() == 4 else beta[..., None].expand(v.shape)
    by_token = [tensor.flatten(0, 1) for tensor in (q, k, v, g, beta)]
    block_k = triton.next_power_of_2(key_size)
    block_v = min(triton.next_power_of_2(value_size), max(1, TILE_ELEMENTS // block_k))
    _delta_rule_kernel[(len(ssm_state_indices) * value_heads * triton.cdiv(value_size, block_v),)](
        *by_token,
        o,
        initial_state,
        ssm_state_indices,
        None if num_accepted_tokens is None else num_accepted_tokens.contiguous(),
        None if cu_seqlens is None else cu_seqlens.contiguous(),
        *(tensor.stride() for tensor in by_token),
        initial_state.stride(0),
        ssm_state_indices.stride(0),
        tokens,
        pad_slot_id,
        key_size**-0.5 if scale is None else scale,
        KEY_HEADS=key_heads,
        VALUE_HEADS=value_heads,
        KEY_SIZE=key_size,
        VALUE_SIZE=value_size,
        NORMALISE=use_qk_l2norm_in_kernel,
        ONE_TOKEN=ssm_state_indices.shape[1:] in ((), (1,)),
        BLOCK_K=block_k,
        BLOCK_V=block_v,
        num_warps=1,  # so that no sum crosses warps
    )
    return o
