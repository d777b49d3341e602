"""Mamba2's chunked scan over variable-length sequences.

With c the running sum of d * A inside a chunk, and e the chunk's last token:

    y_i   = exp(c_i) * (S_in C_i) + sum_{j<=i} exp(c_i - c_j) * d_j * <C_i, B_j> * x_j
    S_out = exp(c_e) * S_in       + sum_j      exp(c_e - c_j) * d_j * outer(x_j, B_j)

Four launches: d and c; S from chunk to chunk, which stays in registers; the scores <C_i, B_j>,
which a group's heads share; then y. Programs that share their inputs are neighbours in the grid.
On Hopper, calls with many heads go to ssd_one_pass.py instead.
"""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

import lanecheck
from lanecheck.kernels import ssd_tiles
from lanecheck.kernels.ssd_one_pass import scan_in_one_pass

HEADS_PER_PROGRAM = 4  # for the step sizes
LOG2_E = tl.constexpr(1 / math.log(2))  # c is kept in base 2, whose exponential is one instruction


@triton.jit
def _step_sizes_kernel(
    dt_ptr: tl.tensor,
    A_ptr: tl.tensor,
    dt_bias_ptr: tl.tensor,
    cu_chunk_seqlens_ptr: tl.tensor,
    step_ptr: tl.tensor,  # [chunks, H, CHUNK], as are the next two
    log_decay_ptr: tl.tensor,
    gain_ptr: tl.tensor,  # exp(c_e - c_j) * d_j
    dt_strides: tl.tuple,
    dt_min: float,
    dt_max: float,
    HEADS: tl.constexpr,
    CHUNK: tl.constexpr,
    SOFTPLUS: tl.constexpr,
    BLOCK_H: tl.constexpr,
) -> None:
    chunk = tl.program_id(0).to(tl.int64)
    head = (tl.program_id(1) * BLOCK_H + tl.arange(0, BLOCK_H))[:, None]
    start = tl.load(cu_chunk_seqlens_ptr + chunk).to(tl.int64)
    end = tl.load(cu_chunk_seqlens_ptr + chunk + 1)
    i = tl.arange(0, CHUNK)[None, :]
    is_head = head < HEADS
    in_chunk = is_head & (start + i < end)

    dt_offsets = (start + i) * dt_strides[0] + head * dt_strides[1]
    step = tl.load(dt_ptr + dt_offsets, mask=in_chunk, other=0.0).to(tl.float32)
    if dt_bias_ptr is not None:
        step += tl.load(dt_bias_ptr + head, mask=is_head, other=0.0).to(tl.float32)
    if SOFTPLUS:
        step = tl.where(step > 20.0, step, tl.log(1.0 + tl.exp(step)))
    step = tl.minimum(tl.maximum(step, dt_min), dt_max)
    step = tl.where(in_chunk, step, 0.0)

    A = tl.load(A_ptr + head, mask=is_head, other=0.0)
    log_decay = tl.cumsum(step * (A * LOG2_E), axis=1)
    # Steps past a short chunk's end are zero, so the last entry is the chunk's total.
    total = tl.sum(tl.where(i == CHUNK - 1, log_decay, 0.0), axis=1, keep_dims=True)
    offsets = (chunk * HEADS + head) * CHUNK + i
    tl.store(step_ptr + offsets, step, mask=is_head)
    tl.store(log_decay_ptr + offsets, log_decay, mask=is_head)
    tl.store(gain_ptr + offsets, step * tl.exp2(tl.minimum(total - log_decay, 0.0)), mask=is_head)


@triton.jit
def _states_kernel(
    x_ptr: tl.tensor,
    B_ptr: tl.tensor,
    log_decay_ptr: tl.tensor,
    gain_ptr: tl.tensor,
    cu_chunk_seqlens_ptr: tl.tensor,
    last_chunk_indices_ptr: tl.tensor,
    initial_ptr: tl.tensor,
    entering_ptr: tl.tensor,  # [chunks, H, P, N]: the state before each chunk
    leaving_ptr: tl.tensor,  # the same, after each chunk
    final_ptr: tl.tensor,
    final_indices_ptr: tl.tensor,
    x_strides: tl.tuple,
    B_strides: tl.tuple,
    initial_strides: tl.tuple,
    final_strides: tl.tuple,
    HEADS: tl.constexpr,
    GROUPS: tl.constexpr,
    HEAD_SIZE: tl.constexpr,
    DSTATE: tl.constexpr,
    CHUNK: tl.constexpr,
    BLOCK_T: tl.constexpr,
    BLOCK_P: tl.constexpr,
    BLOCK_N: tl.constexpr,
    STAGES: tl.constexpr,
) -> None:
    rest, n_tile = _divide(tl.program_id(0), tl.cdiv(DSTATE, BLOCK_N))
    rest, p_tile = _divide(rest, tl.cdiv(HEAD_SIZE, BLOCK_P))
    sequence, head = _divide(rest.to(tl.int64), HEADS)
    p = p_tile * BLOCK_P + tl.arange(0, BLOCK_P)
    n = n_tile * BLOCK_N + tl.arange(0, BLOCK_N)
    in_state = (p[:, None] < HEAD_SIZE) & (n[None, :] < DSTATE)
    state_offsets = p[:, None] * DSTATE + n[None, :]
    x_ptr += head * x_strides[1]
    B_ptr += head // (HEADS // GROUPS) * B_strides[1]

    if initial_ptr is not None:
        initial_ptr += sequence * initial_strides[0] + head * initial_strides[1]
        state = _load_tile(
            initial_ptr, p, initial_strides[2], HEAD_SIZE, n, initial_strides[3], DSTATE
        ).to(tl.float32)
    else:
        state = tl.zeros((BLOCK_P, BLOCK_N), tl.float32)

    first_chunk = tl.load(last_chunk_indices_ptr + sequence - 1, mask=sequence > 0, other=-1) + 1
    last_chunk = tl.load(last_chunk_indices_ptr + sequence)
    _, last_length = _chunk_bounds(cu_chunk_seqlens_ptr, last_chunk)
    TILES: tl.constexpr = CHUNK // BLOCK_T
    # One loop over the tiles of all chunks, so that loads run ahead from a chunk into the next.
    tiles = (last_chunk - first_chunk) * TILES + tl.cdiv(last_length, BLOCK_T)
    for tile in tl.range(tiles, num_stages=STAGES):
        chunk = first_chunk + tile // TILES
        first = tile % TILES * BLOCK_T
        start, length = _chunk_bounds(cu_chunk_seqlens_ptr, chunk)
        row = chunk.to(tl.int64) * HEADS + head
        j = first + tl.arange(0, BLOCK_T)
        x = _load_tile(
            x_ptr + start * x_strides[0], p, x_strides[2], HEAD_SIZE, j, x_strides[0], length
        )
        B = _load_tile(
            B_ptr + start * B_strides[0], j, B_strides[0], length, n, B_strides[2], DSTATE
        )
        gain = tl.load(gain_ptr + row * CHUNK + j)
        total = tl.load(log_decay_ptr + row * CHUNK + CHUNK - 1)

        if first == 0:
            tl.store(entering_ptr + row * HEAD_SIZE * DSTATE + state_offsets, state, mask=in_state)
        state *= tl.where(first == 0, tl.exp2(total), 1.0)
        state = tl.dot((x * gain[None, :]).to(B.dtype), B, state)
        if leaving_ptr is not None:
            is_whole = in_state & (first + BLOCK_T >= length)
            tl.store(leaving_ptr + row * HEAD_SIZE * DSTATE + state_offsets, state, mask=is_whole)

    if final_ptr is not None:
        slot = sequence
        if final_indices_ptr is not None:
            slot = tl.load(final_indices_ptr + sequence).to(tl.int64)
        final_ptr += slot * final_strides[0] + head * final_strides[1]
        final_offsets = p[:, None] * final_strides[2] + n[None, :] * final_strides[3]
        tl.store(final_ptr + final_offsets, state, mask=in_state)


@triton.jit
def _scores_kernel(
    B_ptr: tl.tensor,
    C_ptr: tl.tensor,
    cu_chunk_seqlens_ptr: tl.tensor,
    scores_ptr: tl.tensor,  # [chunks, G, CHUNK, CHUNK], in the tiles up to the diagonal
    B_strides: tl.tuple,
    C_strides: tl.tuple,
    GROUPS: tl.constexpr,
    DSTATE: tl.constexpr,
    CHUNK: tl.constexpr,
    BLOCK_T: tl.constexpr,
    BLOCK_N: tl.constexpr,
) -> None:
    rest, column_tile = _divide(tl.program_id(0), CHUNK // BLOCK_T)
    rest, row_tile = _divide(rest, CHUNK // BLOCK_T)
    chunk, group = _divide(rest.to(tl.int64), GROUPS)
    start, length = _chunk_bounds(cu_chunk_seqlens_ptr, chunk)
    if (row_tile * BLOCK_T >= length) | (column_tile > row_tile):
        return

    i = row_tile * BLOCK_T + tl.arange(0, BLOCK_T)
    j = column_tile * BLOCK_T + tl.arange(0, BLOCK_T)
    B_ptr += start * B_strides[0] + group * B_strides[1]
    C_ptr += start * C_strides[0] + group * C_strides[1]
    scores = tl.zeros((BLOCK_T, BLOCK_T), tl.float32)
    for first_n in range(0, DSTATE, BLOCK_N):
        n = first_n + tl.arange(0, BLOCK_N)
        C = _load_tile(C_ptr, i, C_strides[0], length, n, C_strides[2], DSTATE)
        B = _load_tile(B_ptr, n, B_strides[2], DSTATE, j, B_strides[0], length)
        scores = tl.dot(C, B, scores)

    scores_ptr += (chunk * GROUPS + group) * CHUNK * CHUNK
    scores = tl.where(j[None, :] <= i[:, None], scores, 0.0)
    tl.store(scores_ptr + i[:, None] * CHUNK + j[None, :], scores)


@triton.jit
def _chunk_scan_kernel(
    x_ptr: tl.tensor,
    scores_ptr: tl.tensor,
    C_ptr: tl.tensor,
    D_ptr: tl.tensor,
    z_ptr: tl.tensor,
    step_ptr: tl.tensor,
    log_decay_ptr: tl.tensor,
    entering_ptr: tl.tensor,
    cu_chunk_seqlens_ptr: tl.tensor,
    seq_idx_ptr: tl.tensor,  # or None, if sequences have initial states
    out_ptr: tl.tensor,
    x_strides: tl.tuple,
    C_strides: tl.tuple,
    D_strides: tl.tuple,
    z_strides: tl.tuple,
    out_strides: tl.tuple,
    HEADS: tl.constexpr,
    GROUPS: tl.constexpr,
    HEAD_SIZE: tl.constexpr,
    DSTATE: tl.constexpr,
    CHUNK: tl.constexpr,
    BLOCK_T: tl.constexpr,
    BLOCK_J: tl.constexpr,
    BLOCK_P: tl.constexpr,
    BLOCK_N: tl.constexpr,
) -> None:
    rest, p_tile = _divide(tl.program_id(0), tl.cdiv(HEAD_SIZE, BLOCK_P))
    rest, row_tile = _divide(rest, CHUNK // BLOCK_T)
    chunk, head = _divide(rest.to(tl.int64), HEADS)
    start, length = _chunk_bounds(cu_chunk_seqlens_ptr, chunk)
    first_row = row_tile * BLOCK_T
    if first_row >= length:
        return

    i = first_row + tl.arange(0, BLOCK_T)
    p = p_tile * BLOCK_P + tl.arange(0, BLOCK_P)
    group = head // (HEADS // GROUPS)
    row = chunk * HEADS + head
    x_ptr += start * x_strides[0] + head * x_strides[1]
    C_ptr += start * C_strides[0] + group * C_strides[1]
    scores_ptr += (chunk * GROUPS + group) * CHUNK * CHUNK
    entering_ptr += row * HEAD_SIZE * DSTATE

    # What came before this chunk, through the state that enters it.
    entering_log_decay = tl.load(log_decay_ptr + row * CHUNK + i)
    state_size = DSTATE
    if seq_idx_ptr is not None:  # a first chunk's state is zero
        previous = tl.load(seq_idx_ptr + chunk - 1, mask=chunk > 0, other=-1)
        state_size = tl.where(previous == tl.load(seq_idx_ptr + chunk), DSTATE, 0)
    y = tl.zeros((BLOCK_T, BLOCK_P), tl.float32)
    for first_n in range(0, state_size, BLOCK_N):
        n = first_n + tl.arange(0, BLOCK_N)
        C = _load_tile(C_ptr, i, C_strides[0], length, n, C_strides[2], DSTATE)
        y = tl.dot(C, _load_tile(entering_ptr, n, 1, DSTATE, p, DSTATE, HEAD_SIZE), y)
    y *= tl.exp2(entering_log_decay)[:, None]

    # The tokens of this chunk, up to the diagonal.
    for first in range(0, first_row + BLOCK_T, BLOCK_J):
        j = first + tl.arange(0, BLOCK_J)
        scores = tl.load(scores_ptr + i[:, None] * CHUNK + j[None, :])
        step = tl.load(step_ptr + row * CHUNK + j)
        log_decay_j = tl.load(log_decay_ptr + row * CHUNK + j)
        x = _load_tile(x_ptr, j, x_strides[0], length, p, x_strides[2], HEAD_SIZE)
        # The scores hold the causal mask. With nothing but loads behind it, Triton builds the
        # operand in the registers that the product wants, so c_i is loaded again too.
        log_decay_i = tl.load(log_decay_ptr + row * CHUNK + i)
        decay = tl.exp2(tl.minimum(log_decay_i[:, None] - log_decay_j[None, :], 0.0))
        y = tl.dot((scores * decay * step[None, :]).to(x.dtype), x, y)

    if D_ptr is not None:
        D = tl.load(D_ptr + head * D_strides[0] + p * D_strides[1], mask=p < HEAD_SIZE, other=0.0)
        x_i = _load_tile(x_ptr, i, x_strides[0], length, p, x_strides[2], HEAD_SIZE)
        y += D.to(tl.float32)[None, :] * x_i.to(tl.float32)
    if z_ptr is not None:
        z_ptr += start * z_strides[0] + head * z_strides[1]
        z = _load_tile(z_ptr, i, z_strides[0], length, p, z_strides[2], HEAD_SIZE).to(tl.float32)
        y *= z * tl.sigmoid(z)

    out_ptr += start * out_strides[0] + head * out_strides[1]
    out_offsets = i[:, None].to(tl.int64) * out_strides[0] + p[None, :] * out_strides[2]
    tl.store(out_ptr + out_offsets, y, mask=(i[:, None] < length) & (p[None, :] < HEAD_SIZE))


@triton.jit
def _divide(number: tl.tensor, divisor: int) -> tl.tuple:
    return number // divisor, number % divisor


@triton.jit
def _chunk_bounds(cu_chunk_seqlens_ptr: tl.tensor, chunk: tl.tensor) -> tl.tuple:
    """Its first token, and its length."""
    start = tl.load(cu_chunk_seqlens_ptr + chunk)
    return start.to(tl.int64), tl.load(cu_chunk_seqlens_ptr + chunk + 1) - start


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
    offsets = (
        rows[:, None].to(tl.int64) * row_stride + columns[None, :].to(tl.int64) * column_stride
    )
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
    returned = None
    if final_states_out is None:
        count = chunks if return_intermediate_states else sequences
        returned = x.new_empty((count, *state_shape), dtype=state_dtype or C.dtype)
    leaving, final = (returned, None) if return_intermediate_states else (None, returned)
    final = final if final_states_out is None else final_states_out
    if D is not None and D.dim() == 1:
        D = D[:, None].expand(heads, head_size)
    if final is not None and ssd_tiles.suits_one_pass(sequences, x, B, C, z, out):
        scan_in_one_pass(
            *(x, dt, A.contiguous(), B, C),
            cu_seqlens=cu_seqlens.contiguous(),
            out=out,
            D=D,
            z=z,
            dt_bias=_contiguous(dt_bias),
            initial_states=initial_states,
            dt_softplus=dt_softplus,
            dt_limit=dt_limit,
            final_states=final,
            final_state_indices=_contiguous(final_state_indices),
        )
        return returned

    tiles = ssd_tiles.choose(x.dtype, head_size, dstate, chunk_size)
    chunk = tiles.chunk
    step, log_decay, gain = (
        x.new_empty((chunks, heads, chunk), dtype=torch.float32) for _ in range(3)
    )
    entering = C.new_empty((chunks, *state_shape))
    # A score could leave fp16's range though its product with the step does not.
    scores_dtype = torch.float32 if x.dtype == torch.float16 else x.dtype
    scores = x.new_empty((chunks, groups, chunk, chunk), dtype=scores_dtype)
    cu_chunk_seqlens = cu_chunk_seqlens.contiguous()
    sizes = {"GROUPS": groups, "DSTATE": dstate, "CHUNK": chunk}
    head_sizes = {"HEADS": heads, "HEAD_SIZE": head_size}

    _step_sizes_kernel[chunks, triton.cdiv(heads, HEADS_PER_PROGRAM)](
        dt,
        A.contiguous(),
        _contiguous(dt_bias),
        cu_chunk_seqlens,
        step,
        log_decay,
        gain,
        dt.stride(),
        float(dt_limit[0]),
        float(dt_limit[1]),
        HEADS=heads,
        CHUNK=chunk,
        SOFTPLUS=dt_softplus,
        BLOCK_H=HEADS_PER_PROGRAM,
    )
    state_tiles = _count(tiles.states, BLOCK_P=head_size, BLOCK_N=dstate)
    _states_kernel[(sequences * heads * state_tiles,)](
        x,
        B,
        log_decay,
        gain,
        cu_chunk_seqlens,
        last_chunk_indices.contiguous(),
        initial_states,
        entering,
        leaving,
        final,
        _contiguous(final_state_indices),
        x.stride(),
        B.stride(),
        _strides(initial_states),
        _strides(final),
        **sizes,
        **head_sizes,
        **tiles.states,
    )
    _scores_kernel[(chunks * groups * _count(tiles.scores, BLOCK_T=chunk) ** 2,)](
        B, C, cu_chunk_seqlens, scores, B.stride(), C.stride(), **sizes, **tiles.scores
    )
    output_tiles = _count(tiles.outputs, BLOCK_T=chunk, BLOCK_P=head_size)
    _chunk_scan_kernel[(chunks * heads * output_tiles,)](
        x,
        scores,
        C,
        D,
        z,
        step,
        log_decay,
        entering,
        cu_chunk_seqlens,
        seq_idx.contiguous() if initial_states is None else None,
        out,
        x.stride(),
        C.stride(),
        _strides(D),
        _strides(z),
        out.stride(),
        **sizes,
        **head_sizes,
        **tiles.outputs,
    )
    return returned


def _count(config: dict[str, int], **extents: int) -> int:
    """Of the tiles that cover those extents."""
    return math.prod(triton.cdiv(extent, config[block]) for block, extent in extents.items())


def _strides(tensor: Tensor | None) -> tuple[int, ...] | None:
    return None if tensor is None else tensor.stride()


def _contiguous(tensor: Tensor | None) -> Tensor | None:
    return None if tensor is None else tensor.contiguous()
