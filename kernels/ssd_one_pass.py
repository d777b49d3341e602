"""Mamba2's scan on Hopper, in which a program takes one head through a whole sequence.

It has the formulas of ssd.py, with chunks of its own. The state stays in registers and y is made
on the way, so x is read once and no chunk's state is stored. Two small launches come first: the
decays, and the scores <C_i, B_j>, which a group's heads share.
"""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from lanecheck.kernels import packed_chunks, ssd_tiles, tma
from lanecheck.kernels.packed_chunks import CHUNK, chunk_bounds, copy_tokens

HEADS_PER_PROGRAM = 16  # for the decays
LOG2_E = tl.constexpr(1 / math.log(2))
# The rows that a head has for a chunk: d, c, exp(c), and exp(c_e - c_j) * d_j.
STEP, LOG_DECAY, SINCE_START, GAIN, DECAY_ROWS = map(tl.constexpr, range(5))


@triton.jit(do_not_specialize=["cu_seqlens_ptr", "sequences", "heads"])
def _decays_kernel(
    dt_ptr: tl.tensor,
    A_ptr: tl.tensor,
    dt_bias_ptr: tl.tensor,
    cu_seqlens_ptr: tl.tensor,
    decays_ptr: tl.tensor,  # [chunks, H, DECAY_ROWS, CHUNK]
    dt_strides: tl.tuple,
    dt_min: float,
    dt_max: float,
    sequences: int,
    heads: int,
    SOFTPLUS: tl.constexpr,
    BLOCK_H: tl.constexpr,
) -> None:
    start, length = chunk_bounds(cu_seqlens_ptr, sequences, tl.program_id(0))
    head = (tl.program_id(1) * BLOCK_H + tl.arange(0, BLOCK_H)).to(tl.int64)[:, None]
    i = tl.arange(0, CHUNK)[None, :]
    is_head = head < heads
    in_chunk = is_head & (i < length)

    dt_offsets = (start + i) * dt_strides[0] + head * dt_strides[1]
    step = tl.load(dt_ptr + dt_offsets, mask=in_chunk, other=0.0).to(tl.float32)
    if dt_bias_ptr is not None:
        step += tl.load(dt_bias_ptr + head, mask=is_head, other=0.0).to(tl.float32)
    if SOFTPLUS:
        step = tl.where(step > 20.0, step, tl.log(1.0 + tl.exp(step)))
    step = tl.where(in_chunk, tl.minimum(tl.maximum(step, dt_min), dt_max), 0.0)

    c = tl.cumsum(step * (tl.load(A_ptr + head, mask=is_head, other=0.0) * LOG2_E), axis=1)
    total = tl.sum(tl.where(i == CHUNK - 1, c, 0.0), axis=1, keep_dims=True)
    gain = step * tl.exp2(tl.minimum(total - c, 0.0))
    decays_ptr += (tl.program_id(0).to(tl.int64) * heads + head) * DECAY_ROWS * CHUNK + i
    tl.store(decays_ptr + STEP * CHUNK, step, mask=is_head)
    tl.store(decays_ptr + LOG_DECAY * CHUNK, c, mask=is_head)
    tl.store(decays_ptr + SINCE_START * CHUNK, tl.exp2(c), mask=is_head)
    tl.store(decays_ptr + GAIN * CHUNK, gain, mask=is_head)


@triton.jit(do_not_specialize=["cu_seqlens_ptr", "sequences"])
def _own_scores_kernel(
    B_tiles: tl.tensor,
    C_tiles: tl.tensor,
    cu_seqlens_ptr: tl.tensor,
    scores_ptr: tl.tensor,  # [chunks, G, CHUNK, CHUNK]
    sequences: int,
    PARTS: tl.constexpr,
) -> None:
    start, length = chunk_bounds(cu_seqlens_ptr, sequences, tl.program_id(0))
    if length <= 0:
        return
    token, group = start.to(tl.int32), tl.program_id(1)
    scores = tl.zeros((CHUNK, CHUNK), tl.float32)
    for part in tl.static_range(PARTS):
        C = copy_tokens(C_tiles, token, group, part)
        scores = tl.dot(C, copy_tokens(B_tiles, token, group, part).T, scores)

    i, j = tl.arange(0, CHUNK)[:, None], tl.arange(0, CHUNK)[None, :]
    scores_ptr += (tl.program_id(0).to(tl.int64) * tl.num_programs(1) + group) * CHUNK * CHUNK
    tl.store(scores_ptr + i * CHUNK + j, tl.where(j <= i, scores, 0.0))


@triton.jit(do_not_specialize=["cu_seqlens_ptr", "heads", "groups"])
def _scan_kernel(
    x_tiles: tl.tensor,
    z_tiles: tl.tensor,
    out_tiles: tl.tensor,
    B_tiles: tl.tensor,
    C_tiles: tl.tensor,
    score_tiles: tl.tensor,
    decay_rows: tl.tensor,
    decays_ptr: tl.tensor,
    D_ptr: tl.tensor,
    cu_seqlens_ptr: tl.tensor,
    initial_ptr: tl.tensor,
    final_ptr: tl.tensor,
    final_indices_ptr: tl.tensor,
    out_ptr: tl.tensor,
    D_strides: tl.tuple,
    initial_strides: tl.tuple,
    final_strides: tl.tuple,
    out_strides: tl.tuple,
    heads: int,
    groups: int,
    HEAD_SIZE: tl.constexpr,
    DSTATE: tl.constexpr,
    PARTS: tl.constexpr,  # of the state, so that only one at a time is also held as an operand
    BLOCK_P: tl.constexpr,
    BLOCK_N: tl.constexpr,
    STAGES: tl.constexpr,
) -> None:
    # Programs that share their inputs are neighbours in the grid.
    tiles = tl.cdiv(HEAD_SIZE, BLOCK_P)
    sequence, head = tl.program_id(0) // tiles // heads, tl.program_id(0) // tiles % heads
    tile = tl.program_id(0) % tiles
    p, n = tile * BLOCK_P + tl.arange(0, BLOCK_P), tl.arange(0, BLOCK_N)

    S: tl.tuple = ()
    for part in tl.static_range(PARTS):
        initial = tl.zeros((BLOCK_P, BLOCK_N), tl.float32)
        if initial_ptr is not None:
            in_state = (p[:, None] < HEAD_SIZE) & (part * BLOCK_N + n[None, :] < DSTATE)
            offsets = _state_offsets(initial_strides, sequence, head, p, part * BLOCK_N + n)
            initial = tl.load(initial_ptr + offsets, mask=in_state, other=0.0).to(tl.float32)
        S += (initial,)
    D = tl.zeros((BLOCK_P,), tl.float32)
    if D_ptr is not None:
        D_ptrs = D_ptr + head.to(tl.int64) * D_strides[0] + p.to(tl.int64) * D_strides[1]
        D = tl.load(D_ptrs, mask=p < HEAD_SIZE, other=0.0).to(tl.float32)

    first = tl.load(cu_seqlens_ptr + sequence).to(tl.int32)
    end = tl.load(cu_seqlens_ptr + sequence + 1).to(tl.int32)
    left = (end - first) % CHUNK
    inputs = (x_tiles, B_tiles, C_tiles, score_tiles, decay_rows, decays_ptr)
    own = (sequence, head, tile, heads, groups)
    for token in tl.range(first, end - left, CHUNK, num_stages=STAGES):
        S, y = _advance(S, D, inputs, z_tiles, own, token, None)
        out_tiles.store([token, head, tile * BLOCK_P], y.reshape(CHUNK, 1, BLOCK_P))
    if left > 0:
        S, y = _advance(S, D, inputs, z_tiles, own, end - left, left)
        i = tl.arange(0, CHUNK)[:, None]
        starts = (end - left + i).to(tl.int64) * out_strides[0] + head.to(tl.int64) * out_strides[1]
        tl.store(out_ptr + starts + p[None, :], y, mask=(i < left) & (p[None, :] < HEAD_SIZE))

    slot = sequence
    if final_indices_ptr is not None:
        slot = tl.load(final_indices_ptr + sequence)
    for part in tl.static_range(PARTS):
        in_state = (p[:, None] < HEAD_SIZE) & (part * BLOCK_N + n[None, :] < DSTATE)
        offsets = _state_offsets(final_strides, slot, head, p, part * BLOCK_N + n)
        tl.store(final_ptr + offsets, S[part], mask=in_state)


@triton.jit
def _advance(
    S: tl.tuple,
    D: tl.tensor,
    inputs: tl.tuple,
    z_tiles: tl.tensor,
    own: tl.tuple,
    token: tl.tensor,
    length: tl.tensor,  # None for a whole chunk
) -> tl.tuple:
    """The state after the chunk that starts at that token, and the chunk's y."""
    x_tiles, B_tiles, C_tiles, score_tiles, decay_rows, decays_ptr = inputs
    sequence, head, tile, heads, groups = own
    chunk, group = token // CHUNK + sequence, head // (heads // groups)
    row = (chunk * heads + head) * DECAY_ROWS
    step = decay_rows.load([row + STEP, 0])
    c = decay_rows.load([row + LOG_DECAY, 0])
    since_start = decay_rows.load([row + SINCE_START, 0])
    gain = decay_rows.load([row + GAIN, 0])
    over_chunk = tl.load(decays_ptr + (row + SINCE_START).to(tl.int64) * CHUNK + CHUNK - 1)
    x = _up_to(length, copy_tokens(x_tiles, token, head, tile))
    scores = score_tiles.load([(chunk * groups + group) * CHUNK, 0])
    weights = (scores * tl.exp2(tl.minimum(c.T - c, 0.0)) * step).to(x.dtype)

    # y is [channel, token], so that S is a left operand, which may stay in registers.
    y = tl.zeros((x.shape[1], CHUNK), tl.float32)
    for part in tl.static_range(len(S)):
        y = tl.dot(S[part].to(x.dtype), copy_tokens(C_tiles, token, group, part).T, y)
    y = tl.dot(x.T, weights.T, since_start * y + D[:, None] * x.T)
    if z_tiles is not None:
        z = copy_tokens(z_tiles, token, head, tile).T.to(tl.float32)
        y *= z * tl.sigmoid(z)
    y = y.to(x.dtype)

    gained = (x.T * gain).to(x.dtype)
    advanced: tl.tuple = ()
    for part in tl.static_range(len(S)):
        B = _up_to(length, copy_tokens(B_tiles, token, group, part))
        advanced += (tl.dot(gained, B, over_chunk * S[part]),)
    return advanced, y.T


@triton.jit
def _up_to(length: tl.tensor, tokens: tl.tensor) -> tl.tensor:
    """Those of the next sequence become zero, since they may hold NaN."""
    if length is not None:
        tokens = tl.where(tl.arange(0, CHUNK)[:, None] < length, tokens, 0)
    return tokens


@triton.jit
def _state_offsets(
    strides: tl.tuple, slot: tl.tensor, head: tl.tensor, p: tl.tensor, n: tl.tensor
) -> tl.tensor:
    in_head = p[:, None].to(tl.int64) * strides[2] + n[None, :].to(tl.int64) * strides[3]
    return slot.to(tl.int64) * strides[0] + head.to(tl.int64) * strides[1] + in_head


def scan_in_one_pass(
    x: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    *,
    cu_seqlens: Tensor,
    out: Tensor,
    D: Tensor | None,  # [H, P]
    z: Tensor | None,
    dt_bias: Tensor | None,
    initial_states: Tensor | None,
    dt_softplus: bool,
    dt_limit: tuple[float, float],
    final_states: Tensor,
    final_state_indices: Tensor | None,
) -> None:
    """For what `ssd_tiles.suits_one_pass` accepts. Tensors of one axis must be contiguous."""
    (tokens, heads, head_size), (_, groups, dstate) = x.shape, B.shape
    sequences, size = len(cu_seqlens) - 1, CHUNK.value
    chunks = packed_chunks.count(tokens, sequences)
    decays = x.new_empty((chunks, heads, DECAY_ROWS.value, size), dtype=torch.float32)
    _decays_kernel[chunks, triton.cdiv(heads, HEADS_PER_PROGRAM)](
        *(dt, A, dt_bias, cu_seqlens, decays, dt.stride()),
        *(*map(float, dt_limit), sequences, heads),
        SOFTPLUS=dt_softplus,
        BLOCK_H=HEADS_PER_PROGRAM,
    )

    tiles = ssd_tiles.for_one_pass(sequences * heads, head_size, dstate)
    B_tiles, C_tiles = (packed_chunks.in_chunks(each, tiles["BLOCK_N"]) for each in (B, C))
    scores = x.new_empty((chunks * groups * size, size))
    _own_scores_kernel[chunks, groups](
        B_tiles, C_tiles, cu_seqlens, scores, sequences, PARTS=tiles["PARTS"]
    )

    strided = (D, initial_states, final_states, out)
    _scan_kernel[(sequences * heads * triton.cdiv(head_size, tiles["BLOCK_P"]),)](
        packed_chunks.in_chunks(x, tiles["BLOCK_P"]),
        None if z is None else packed_chunks.in_chunks(z, tiles["BLOCK_P"]),
        packed_chunks.in_chunks(out, tiles["BLOCK_P"]),
        B_tiles,
        C_tiles,
        tma.in_tiles(scores, size, size),
        tma.in_tiles(decays.view(-1, size), 1, size),
        *(decays, D, cu_seqlens, initial_states, final_states, final_state_indices, out),
        *(None if each is None else each.stride() for each in strided),
        heads,
        groups,
        HEAD_SIZE=head_size,
        DSTATE=dstate,
        **tiles,
    )
