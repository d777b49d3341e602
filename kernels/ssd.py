"""Mamba2's chunked scan over variable-length sequences.

With c the running sum of d * A inside a chunk, and e the chunk's last token:

    y_i   = exp(c_i) * (S_in C_i) + sum_{j<=i} exp(c_i - c_j) * d_j * <C_i, B_j> * x_j
    S_out = exp(c_e) * S_in       + sum_j      exp(c_e - c_j) * d_j * outer(x_j, B_j)

Five launches: d and c; what each chunk adds to the state; S from chunk to chunk; the scores
<C_i, B_j>, which a group's heads share; then y.
"""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

import lanecheck

MIN_DOT_SIZE = 16
MAX_DSTATE_TILE = 128
STATE_PASSING_BLOCK = 1024


@triton.jit
def _step_sizes_kernel(
    dt_ptr: tl.tensor,
    A_ptr: tl.tensor,
    dt_bias_ptr: tl.tensor,
    cu_chunk_seqlens_ptr: tl.tensor,
    step_ptr: tl.tensor,  # [chunks, H, CHUNK]
    log_decay_ptr: tl.tensor,  # [chunks, H, CHUNK]
    dt_strides: tl.tuple,
    dt_min: float,
    dt_max: float,
    HEADS: tl.constexpr,
    CHUNK: tl.constexpr,
    SOFTPLUS: tl.constexpr,
) -> None:
    chunk = tl.program_id(0).to(tl.int64)
    head = tl.program_id(1).to(tl.int64)
    start = tl.load(cu_chunk_seqlens_ptr + chunk).to(tl.int64)
    end = tl.load(cu_chunk_seqlens_ptr + chunk + 1)
    i = tl.arange(0, CHUNK)
    in_chunk = start + i < end

    dt_offsets = (start + i) * dt_strides[0] + head * dt_strides[1]
    step = tl.load(dt_ptr + dt_offsets, mask=in_chunk, other=0.0).to(tl.float32)
    if dt_bias_ptr is not None:
        step += tl.load(dt_bias_ptr + head).to(tl.float32)
    if SOFTPLUS:
        step = tl.where(step > 20.0, step, tl.log(1.0 + tl.exp(step)))
    step = tl.minimum(tl.maximum(step, dt_min), dt_max)
    step = tl.where(in_chunk, step, 0.0)

    row = (chunk * HEADS + head) * CHUNK
    tl.store(step_ptr + row + i, step)
    tl.store(log_decay_ptr + row + i, tl.cumsum(step * tl.load(A_ptr + head), axis=0))


@triton.jit
def _chunk_state_kernel(
    x_ptr: tl.tensor,
    B_ptr: tl.tensor,
    step_ptr: tl.tensor,
    log_decay_ptr: tl.tensor,
    cu_chunk_seqlens_ptr: tl.tensor,
    added_ptr: tl.tensor,  # [chunks, H, P, N]
    x_strides: tl.tuple,
    B_strides: tl.tuple,
    HEADS: tl.constexpr,
    GROUPS: tl.constexpr,
    HEAD_SIZE: tl.constexpr,
    DSTATE: tl.constexpr,
    CHUNK: tl.constexpr,
    BLOCK_T: tl.constexpr,
    BLOCK_P: tl.constexpr,
    BLOCK_N: tl.constexpr,
) -> None:
    chunk = tl.program_id(0).to(tl.int64)
    head = tl.program_id(1).to(tl.int64)
    n_tiles = tl.cdiv(DSTATE, BLOCK_N)
    p = (tl.program_id(2) // n_tiles * BLOCK_P + tl.arange(0, BLOCK_P)).to(tl.int64)
    n = (tl.program_id(2) % n_tiles * BLOCK_N + tl.arange(0, BLOCK_N)).to(tl.int64)
    start = tl.load(cu_chunk_seqlens_ptr + chunk)
    length = tl.load(cu_chunk_seqlens_ptr + chunk + 1) - start

    x_ptr += start.to(tl.int64) * x_strides[0] + head * x_strides[1]
    B_ptr += start.to(tl.int64) * B_strides[0] + head // (HEADS // GROUPS) * B_strides[1]
    row = (chunk * HEADS + head) * CHUNK
    log_decay_at_end = tl.load(log_decay_ptr + row + length - 1)

    added = tl.zeros((BLOCK_P, BLOCK_N), tl.float32)
    for first in range(0, length, BLOCK_T):
        j = (first + tl.arange(0, BLOCK_T)).to(tl.int64)
        step = tl.load(step_ptr + row + j, mask=j < length, other=0.0)
        log_decay = tl.load(log_decay_ptr + row + j, mask=j < length, other=0.0)
        gain = step * tl.exp(log_decay_at_end - log_decay)
        x = _load_tile(x_ptr, p, x_strides[2], HEAD_SIZE, j, x_strides[0], length)
        B = _load_tile(B_ptr, j, B_strides[0], length, n, B_strides[2], DSTATE)
        added = tl.dot((x * gain[None, :]).to(B.dtype), B, added)

    offsets = ((chunk * HEADS + head) * HEAD_SIZE + p[:, None]) * DSTATE + n[None, :]
    tl.store(added_ptr + offsets, added, mask=(p[:, None] < HEAD_SIZE) & (n[None, :] < DSTATE))


@triton.jit
def _state_passing_kernel(
    added_ptr: tl.tensor,
    log_decay_ptr: tl.tensor,
    last_chunk_indices_ptr: tl.tensor,
    initial_ptr: tl.tensor,
    states_ptr: tl.tensor,  # [chunks, H, P, N]: the state after each chunk
    final_ptr: tl.tensor,
    final_indices_ptr: tl.tensor,
    initial_strides: tl.tuple,
    final_strides: tl.tuple,
    HEADS: tl.constexpr,
    HEAD_SIZE: tl.constexpr,
    DSTATE: tl.constexpr,
    CHUNK: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    sequence = tl.program_id(0).to(tl.int64)
    head = tl.program_id(1).to(tl.int64)
    element = (tl.program_id(2) * BLOCK + tl.arange(0, BLOCK)).to(tl.int64)
    in_state = element < HEAD_SIZE * DSTATE
    p = element // DSTATE
    n = element % DSTATE

    state = tl.zeros((BLOCK,), tl.float32)
    if initial_ptr is not None:
        initial_ptr += sequence * initial_strides[0] + head * initial_strides[1]
        initial_offsets = p * initial_strides[2] + n * initial_strides[3]
        state = tl.load(initial_ptr + initial_offsets, mask=in_state, other=0.0).to(tl.float32)

    first_chunk = tl.load(last_chunk_indices_ptr + sequence - 1, mask=sequence > 0, other=-1) + 1
    last_chunk = tl.load(last_chunk_indices_ptr + sequence)
    for chunk in range(first_chunk, last_chunk + 1):
        chunk_and_head = tl.cast(chunk, tl.int64) * HEADS + head
        # Steps past a short chunk's end are zero, so the last entry is the chunk's total.
        decay = tl.exp(tl.load(log_decay_ptr + chunk_and_head * CHUNK + CHUNK - 1))
        offsets = chunk_and_head * HEAD_SIZE * DSTATE + element
        state = decay * state + tl.load(added_ptr + offsets, mask=in_state, other=0.0)
        tl.store(states_ptr + offsets, state, mask=in_state)

    if final_ptr is not None:
        slot = sequence
        if final_indices_ptr is not None:
            slot = tl.load(final_indices_ptr + sequence).to(tl.int64)
        final_ptr += slot * final_strides[0] + head * final_strides[1]
        tl.store(final_ptr + p * final_strides[2] + n * final_strides[3], state, mask=in_state)


@triton.jit
def _scores_kernel(
    B_ptr: tl.tensor,
    C_ptr: tl.tensor,
    cu_chunk_seqlens_ptr: tl.tensor,
    scores_ptr: tl.tensor,  # [chunks, G, CHUNK, CHUNK], up to the diagonal
    B_strides: tl.tuple,
    C_strides: tl.tuple,
    GROUPS: tl.constexpr,
    DSTATE: tl.constexpr,
    CHUNK: tl.constexpr,
    BLOCK_T: tl.constexpr,
    BLOCK_N: tl.constexpr,
) -> None:
    chunk = tl.program_id(0).to(tl.int64)
    group = tl.program_id(1).to(tl.int64)
    t_tiles = tl.cdiv(CHUNK, BLOCK_T)
    first_row = tl.program_id(2) // t_tiles * BLOCK_T
    first_column = tl.program_id(2) % t_tiles * BLOCK_T
    start = tl.load(cu_chunk_seqlens_ptr + chunk)
    length = tl.load(cu_chunk_seqlens_ptr + chunk + 1) - start
    if (first_row >= length) | (first_column > first_row):
        return

    i = (first_row + tl.arange(0, BLOCK_T)).to(tl.int64)
    j = (first_column + tl.arange(0, BLOCK_T)).to(tl.int64)
    B_ptr += start.to(tl.int64) * B_strides[0] + group * B_strides[1]
    C_ptr += start.to(tl.int64) * C_strides[0] + group * C_strides[1]
    scores = tl.zeros((BLOCK_T, BLOCK_T), tl.float32)
    for first_n in range(0, DSTATE, BLOCK_N):
        n = (first_n + tl.arange(0, BLOCK_N)).to(tl.int64)
        C = _load_tile(C_ptr, i, C_strides[0], length, n, C_strides[2], DSTATE)
        B = _load_tile(B_ptr, n, B_strides[2], DSTATE, j, B_strides[0], length)
        scores = tl.dot(C, B, scores)

    offsets = ((chunk * GROUPS + group) * CHUNK + i[:, None]) * CHUNK + j[None, :]
    tl.store(scores_ptr + offsets, scores, mask=(i[:, None] < CHUNK) & (j[None, :] < CHUNK))


@triton.jit
def _chunk_scan_kernel(
    x_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    C_ptr: tl.tensor,
    D_ptr: tl.tensor,
    z_ptr: tl.tensor,
    step_ptr: tl.tensor,
    log_decay_ptr: tl.tensor,
    states_ptr: tl.tensor,
    initial_ptr: tl.tensor,
    cu_chunk_seqlens_ptr: tl.tensor,
    seq_idx_ptr: tl.tensor,
    out_ptr: tl.tensor,
    x_strides: tl.tuple,
    C_strides: tl.tuple,
    D_strides: tl.tuple,
    z_strides: tl.tuple,
    initial_strides: tl.tuple,
    out_strides: tl.tuple,
    HEADS: tl.constexpr,
    GROUPS: tl.constexpr,
    HEAD_SIZE: tl.constexpr,
    DSTATE: tl.constexpr,
    CHUNK: tl.constexpr,
    BLOCK_T: tl.constexpr,
    BLOCK_P: tl.constexpr,
    BLOCK_N: tl.constexpr,
) -> None:
    chunk = tl.program_id(0).to(tl.int64)
    head = tl.program_id(1).to(tl.int64)
    p_tiles = tl.cdiv(HEAD_SIZE, BLOCK_P)
    first_row = tl.program_id(2) // p_tiles * BLOCK_T
    i = (first_row + tl.arange(0, BLOCK_T)).to(tl.int64)
    p = (tl.program_id(2) % p_tiles * BLOCK_P + tl.arange(0, BLOCK_P)).to(tl.int64)
    start = tl.load(cu_chunk_seqlens_ptr + chunk)
    length = tl.load(cu_chunk_seqlens_ptr + chunk + 1) - start
    if first_row >= length:
        return

    token = start.to(tl.int64)
    group = head // (HEADS // GROUPS)
    x_ptr += token * x_strides[0] + head * x_strides[1]
    scores_ptr += (chunk * GROUPS + group) * CHUNK * CHUNK
    C_ptr += token * C_strides[0] + group * C_strides[1]
    row = (chunk * HEADS + head) * CHUNK
    log_decay_i = tl.load(log_decay_ptr + row + i, mask=i < length, other=0.0)

    # What came before this chunk, through the state that enters it.
    sequence = tl.load(seq_idx_ptr + chunk).to(tl.int64)
    continues = tl.load(seq_idx_ptr + chunk - 1, mask=chunk > 0, other=-1) == sequence
    previous_ptr = states_ptr + ((chunk - 1) * HEADS + head) * HEAD_SIZE * DSTATE
    y = tl.zeros((BLOCK_T, BLOCK_P), tl.float32)
    for first_n in range(0, DSTATE, BLOCK_N):
        n = (first_n + tl.arange(0, BLOCK_N)).to(tl.int64)
        C = _load_tile(C_ptr, i, C_strides[0], length, n, C_strides[2], DSTATE)
        # Each branch loads for itself: Triton 3.6 cannot choose between two pointers on AMD.
        if continues:
            state = _load_tile(previous_ptr, n, 1, DSTATE, p, DSTATE, HEAD_SIZE).to(C.dtype)
        elif initial_ptr is not None:
            given_ptr = initial_ptr + sequence * initial_strides[0] + head * initial_strides[1]
            state = _load_tile(
                given_ptr, n, initial_strides[3], DSTATE, p, initial_strides[2], HEAD_SIZE
            ).to(C.dtype)
        else:
            state = tl.zeros((BLOCK_N, BLOCK_P), C.dtype)
        y = tl.dot(C, state, y)
    y *= tl.exp(log_decay_i)[:, None]

    # The tokens of this chunk, up to the diagonal.
    for first in range(0, first_row + 1, BLOCK_T):
        j = (first + tl.arange(0, BLOCK_T)).to(tl.int64)
        scores = _load_tile(scores_ptr, i, CHUNK, CHUNK, j, 1, CHUNK)
        step = tl.load(step_ptr + row + j, mask=j < CHUNK, other=0.0)
        log_decay_j = tl.load(log_decay_ptr + row + j, mask=j < CHUNK, other=0.0)
        causal = (j[None, :] <= i[:, None]) & (i[:, None] < length)
        exponent = tl.where(causal, log_decay_i[:, None] - log_decay_j[None, :], -float("inf"))
        x = _load_tile(x_ptr, j, x_strides[0], length, p, x_strides[2], HEAD_SIZE)
        y = tl.dot((scores * tl.exp(exponent) * step[None, :]).to(x.dtype), x, y)

    if D_ptr is not None:
        D = tl.load(D_ptr + head * D_strides[0] + p * D_strides[1], mask=p < HEAD_SIZE, other=0.0)
        x_i = _load_tile(x_ptr, i, x_strides[0], length, p, x_strides[2], HEAD_SIZE)
        y += D.to(tl.float32)[None, :] * x_i.to(tl.float32)
    if z_ptr is not None:
        z_ptr += token * z_strides[0] + head * z_strides[1]
        z = _load_tile(z_ptr, i, z_strides[0], length, p, z_strides[2], HEAD_SIZE).to(tl.float32)
        y *= z * tl.sigmoid(z)

    out_ptr += token * out_strides[0] + head * out_strides[1]
    out_offsets = i[:, None] * out_strides[0] + p[None, :] * out_strides[2]
    tl.store(out_ptr + out_offsets, y, mask=(i[:, None] < length) & (p[None, :] < HEAD_SIZE))


@triton.jit
def _load_tile(
    ptr: tl.tensor,
    rows: tl.tensor,
    row_stride: int,
    row_limit: int,
    columns: tl.tensor,
    column_stride: int,
    column_limit: int,
) -> tl.tensor:
    """A tile that is zero past either limit."""
    offsets = rows[:, None] * row_stride + columns[None, :] * column_stride
    inside = (rows[:, None] < row_limit) & (columns[None, :] < column_limit)
    return tl.load(ptr + offsets, mask=inside, other=0.0)


@lanecheck.implements("ssd_chunk_scan", deterministic=True)
def ssd_chunk_scan(
    x: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    *,
    chunk_size: int,
    cu_seqlens: Tensor,
    cu_chunk_seqlens: Tensor,
    last_chunk_indices: Tensor,
    seq_idx: Tensor,
    out: Tensor,
    D: Tensor | None = None,
    z: Tensor | None = None,
    dt_bias: Tensor | None = None,
    initial_states: Tensor | None = None,
    dt_softplus: bool = False,
    dt_limit: tuple[float, float] = (0.0, math.inf),
    state_dtype: torch.dtype | None = None,
    return_intermediate_states: bool = False,
    final_states_out: Tensor | None = None,
    final_state_indices: Tensor | None = None,
) -> Tensor | None:
    """Fills `out` and returns each sequence's final state. docs/ops.md has the contract."""
    if chunk_size < 1 or chunk_size & (chunk_size - 1):
        # The contract names this exception, and an assert would vanish under python -O.
        raise AssertionError(f"chunk_size must be a power of two, not {chunk_size}")
    if (final_states_out is None) != (final_state_indices is None):
        raise ValueError("final_states_out and final_state_indices go together")
    if return_intermediate_states and final_states_out is not None:
        raise ValueError("return_intermediate_states excludes final_states_out")
    _, heads, head_size = x.shape
    _, groups, dstate = B.shape
    if heads % groups:
        raise ValueError(f"the {groups} groups must divide the {heads} heads")

    chunks, sequences = len(seq_idx), len(cu_seqlens) - 1
    state_shape = (heads, head_size, dstate)
    step = x.new_empty((chunks, heads, chunk_size), dtype=torch.float32)
    log_decay = torch.empty_like(step)
    added = x.new_empty((chunks, *state_shape), dtype=torch.float32)
    scores = x.new_empty((chunks, groups, chunk_size, chunk_size), dtype=torch.float32)
    states = x.new_empty((chunks, *state_shape), dtype=state_dtype or C.dtype)
    final = final_states_out
    if final is None and not return_intermediate_states:
        final = states.new_empty((sequences, *state_shape))
    if D is not None and D.dim() == 1:
        D = D[:, None].expand(heads, head_size)
    cu_chunk_seqlens = cu_chunk_seqlens.contiguous()

    # Short tiles let two fp32 operands fit in 64 KiB of shared memory. They also keep narrow
    # operands out of Hopper's wgmma, whose descriptors ptxas 12.8 then computes wrongly.
    longest = 32 if x.dtype == torch.float32 or min(head_size, dstate) <= 32 else 64
    block_t = _tile_size(chunk_size, longest)
    block_p = _tile_size(head_size, longest)
    block_n = _tile_size(dstate, MAX_DSTATE_TILE)
    sizes = {"HEADS": heads, "HEAD_SIZE": head_size, "DSTATE": dstate, "CHUNK": chunk_size}
    tiling = {"BLOCK_T": block_t, "BLOCK_P": block_p, "BLOCK_N": block_n, "num_stages": 1}
    t_tiles, p_tiles = triton.cdiv(chunk_size, block_t), triton.cdiv(head_size, block_p)

    _step_sizes_kernel[chunks, heads](
        dt,
        A.contiguous(),
        _contiguous(dt_bias),
        cu_chunk_seqlens,
        step,
        log_decay,
        dt.stride(),
        float(dt_limit[0]),
        float(dt_limit[1]),
        HEADS=heads,
        CHUNK=chunk_size,
        SOFTPLUS=dt_softplus,
        num_warps=1,
    )
    _chunk_state_kernel[chunks, heads, p_tiles * triton.cdiv(dstate, block_n)](
        x,
        B,
        step,
        log_decay,
        cu_chunk_seqlens,
        added,
        x.stride(),
        B.stride(),
        GROUPS=groups,
        **sizes,
        **tiling,
    )
    _state_passing_kernel[sequences, heads, triton.cdiv(head_size * dstate, STATE_PASSING_BLOCK)](
        added,
        log_decay,
        last_chunk_indices.contiguous(),
        initial_states,
        states,
        final,
        _contiguous(final_state_indices),
        _strides(initial_states),
        _strides(final),
        BLOCK=STATE_PASSING_BLOCK,
        **sizes,
    )
    _scores_kernel[chunks, groups, t_tiles * t_tiles](
        B,
        C,
        cu_chunk_seqlens,
        scores,
        B.stride(),
        C.stride(),
        GROUPS=groups,
        DSTATE=dstate,
        CHUNK=chunk_size,
        BLOCK_T=block_t,
        BLOCK_N=block_n,
        num_stages=1,
    )
    _chunk_scan_kernel[chunks, heads, t_tiles * p_tiles](
        x,
        scores,
        C,
        D,
        z,
        step,
        log_decay,
        states,
        initial_states,
        cu_chunk_seqlens,
        seq_idx.contiguous(),
        out,
        x.stride(),
        C.stride(),
        _strides(D),
        _strides(z),
        _strides(initial_states),
        out.stride(),
        GROUPS=groups,
        **sizes,
        **tiling,
    )
    if return_intermediate_states:
        return states
    return final if final_states_out is None else None


def _tile_size(extent: int, longest: int) -> int:
    return max(MIN_DOT_SIZE, min(triton.next_power_of_2(extent), longest))


def _strides(tensor: Tensor | None) -> tuple[int, ...] | None:
    return None if tensor is None else tensor.stride()


def _contiguous(tensor: Tensor | None) -> Tensor | None:
    return None if tensor is None else tensor.contiguous()
