"""The gated delta rule's prefill, in chunks of 64 tokens.

With c the running sum of g inside a chunk, e its last token, and E_ij = exp(c_i - c_j):

    A_ij  = beta_i * <k_i, k_j> for j < i;      M_ij = E_ij * inverse(I + A)_ij * beta_j
    u_i   = sum_{j<=i} M_ij * (v_j - exp(c_j) * S_in k_j)
    o_i   = scale * (exp(c_i) * S_in q_i + sum_{j<=i} E_ij * <q_i, k_j> * u_j)
    S_out = exp(c_e) * S_in + sum_j E_ej * outer(u_j, k_j)

Two launches: M and the scores, for all chunks at once; then u, o and S from chunk to chunk. S
stays in registers, and no chunk's state is stored. A small launch before them normalises q and k.
"""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

import lanecheck
from lanecheck.kernels import gpus, packed_chunks, tma
from lanecheck.kernels.packed_chunks import CHUNK, chunk_bounds, copy_tokens, load_tokens

LOG2_E = tl.constexpr(1 / math.log(2))  # c is kept in base 2, whose exponential is one instruction
LARGEST_KEY = 256  # a program keeps whole rows of the state
# No operand is narrower than this, since ptxas 12.8 miscompiles Hopper's wgmma for those.
SHORTEST_TILE = 64
NORMALISED_TOKENS = 16  # by one program


def _tiles(key_size: int) -> tuple[dict[str, int], dict[str, int]]:
    """For the chunks' matrices, and for the recurrence."""
    whole_key = max(SHORTEST_TILE, triton.next_power_of_2(key_size))
    # A third stage lets a chunk's loads overlap the products of the one before. Other GPUs may
    # have only 64 KiB of shared memory.
    stages = (3 if whole_key <= 128 else 2) if gpus.is_hopper() else 1
    return (
        {"BLOCK_K": SHORTEST_TILE, "num_stages": min(stages, 2)},
        {"BLOCK_K": whole_key, "BLOCK_V": SHORTEST_TILE, "STAGES": stages, "num_stages": 1},
    )


@triton.jit(do_not_specialize=["tokens", "heads"])
def _normalise_kernel(
    q_ptr: tl.tensor,
    k_ptr: tl.tensor,
    unit_q_ptr: tl.tensor,  # [T, H, K], as is the next
    unit_k_ptr: tl.tensor,
    q_stride: int,
    k_stride: int,
    tokens: int,
    heads: int,
    key_size: int,
    BLOCK_T: tl.constexpr,
    BLOCK_K: tl.constexpr,
) -> None:
    head = tl.program_id(0) % heads
    t = (tl.program_id(0) // heads * BLOCK_T + tl.arange(0, BLOCK_T)).to(tl.int64)[:, None]
    d = tl.arange(0, BLOCK_K)[None, :]
    inside = (t < tokens) & (d < key_size)
    q = tl.load(q_ptr + t * q_stride + head * key_size + d, mask=inside, other=0.0)
    k = tl.load(k_ptr + t * k_stride + head * key_size + d, mask=inside, other=0.0)
    offsets = (t * heads + head) * key_size + d
    tl.store(unit_q_ptr + offsets, _normalised(q.to(tl.float32)), mask=inside)
    tl.store(unit_k_ptr + offsets, _normalised(k.to(tl.float32)), mask=inside)


@triton.jit
def _normalised(rows: tl.tensor) -> tl.tensor:
    return rows * tl.rsqrt(tl.sum(rows * rows, axis=1, keep_dims=True) + 1e-6)


@triton.jit(
    do_not_specialize=[
        *("g_ptr", "beta_ptr", "cu_seqlens_ptr", "g_stride", "beta_stride"),
        *("sequences", "heads", "heads_per_key"),
    ]
)
def _chunk_matrices_kernel(
    q_ptr: tl.tensor,
    k_ptr: tl.tensor,
    g_ptr: tl.tensor,
    beta_ptr: tl.tensor,
    cu_seqlens_ptr: tl.tensor,
    matrices_ptr: tl.tensor,  # [chunks, HV, 2, CHUNK, CHUNK]: M, and the scores E_ij * <q_i, k_j>
    decays_ptr: tl.tensor,  # [chunks, HV, 2, CHUNK]: exp(c_j), and E_ej
    q_stride: int,
    k_stride: int,
    g_stride: int,
    beta_stride: int,
    sequences: int,
    heads: int,
    heads_per_key: int,
    key_size: int,
    BLOCK_K: tl.constexpr,
) -> None:
    chunk, head = tl.program_id(0) // heads, tl.program_id(0) % heads
    start, length = chunk_bounds(cu_seqlens_ptr, sequences, chunk)
    if length <= 0:
        return

    i = tl.arange(0, CHUNK)
    g = tl.load(g_ptr + (start + i) * g_stride + head, mask=i < length, other=0.0)
    beta = tl.load(beta_ptr + (start + i) * beta_stride + head, mask=i < length, other=0.0)
    beta = beta.to(tl.float32)
    c = tl.cumsum(g.to(tl.float32) * LOG2_E, axis=0)
    # Gates past a short chunk's end are zero, so the last entry is the chunk's total.
    total = tl.sum(tl.where(i == CHUNK - 1, c, 0.0))
    decays_ptr += tl.program_id(0).to(tl.int64) * 2 * CHUNK
    tl.store(decays_ptr + i, tl.exp2(c))
    tl.store(decays_ptr + CHUNK + i, tl.exp2(tl.minimum(total - c, 0.0)))

    q_ptr += start * q_stride + head // heads_per_key * key_size
    k_ptr += start * k_stride + head // heads_per_key * key_size
    scores = tl.zeros((CHUNK, CHUNK), tl.float32)
    overlaps = tl.zeros((CHUNK, CHUNK), tl.float32)
    for first in range(0, key_size, BLOCK_K):
        d = first + tl.arange(0, BLOCK_K)
        k = load_tokens(k_ptr, k_stride, length, d, key_size)
        scores = tl.dot(load_tokens(q_ptr, q_stride, length, d, key_size), k.T, scores)
        overlaps = tl.dot(k, k.T, overlaps)

    row, column = i[:, None], i[None, :]
    E = tl.where(column <= row, tl.exp2(tl.minimum(c[:, None] - c[None, :], 0.0)), 0.0)
    matrices_ptr += tl.program_id(0).to(tl.int64) * 2 * CHUNK * CHUNK
    tl.store(matrices_ptr + (CHUNK + row) * CHUNK + column, E * scores)
    A = tl.where(column < row, beta[:, None] * overlaps, 0.0)
    tl.store(matrices_ptr + row * CHUNK + column, E * _inverse(A, length) * beta[None, :])


@triton.jit
def _inverse(A: tl.tensor, length: tl.tensor) -> tl.tensor:
    """Of I + A, where A is zero but below the diagonal of its first `length` rows.

    R holds the inverses of the diagonal blocks. Each step joins them in pairs, whose new corner is
    -R22 A21 R11. No entry of a factor is much above 1, so fp16 serves bf16 inputs too.
    """
    row, column = tl.arange(0, CHUNK)[:, None], tl.arange(0, CHUNK)[None, :]
    apart = row ^ column  # from `size` to twice that, in the corner between blocks of that size
    R = tl.where(apart == 0, 1.0, tl.where(apart == 1, -A, 0.0)).to(tl.float16)
    A = A.to(tl.float16)
    size = 2
    while size < length:
        corners = tl.where((apart >= size) & (apart < 2 * size), -tl.dot(R, A), 0.0)
        R += tl.dot(corners.to(tl.float16), R).to(tl.float16)
        size *= 2
    return R


@triton.jit(do_not_specialize=["cu_seqlens_ptr", "has_initial", "heads", "heads_per_key"])
def _recurrence_kernel(
    q_ptr: tl.tensor,
    k_ptr: tl.tensor,
    v_ptr: tl.tensor,
    initial_ptr: tl.tensor,
    cu_seqlens_ptr: tl.tensor,
    matrices_ptr: tl.tensor,
    decays_ptr: tl.tensor,
    o_ptr: tl.tensor,  # [T, HV, V]
    final_ptr: tl.tensor,  # [b, HV, V, K]
    q_tiles: tl.tensor,  # a descriptor or None, as are the next four
    k_tiles: tl.tensor,
    v_tiles: tl.tensor,
    o_tiles: tl.tensor,
    matrix_tiles: tl.tensor,
    q_stride: int,
    k_stride: int,
    v_stride: int,
    initial_stride: int,
    has_initial: int,
    scale: float,
    heads: int,
    heads_per_key: int,
    key_size: int,
    value_size: int,
    BLOCK_K: tl.constexpr,
    BLOCK_V: tl.constexpr,
    STAGES: tl.constexpr,
) -> None:
    # Programs that share their inputs are neighbours in the grid.
    tiles = tl.cdiv(value_size, BLOCK_V)
    sequence = (tl.program_id(0) // tiles // heads).to(tl.int64)
    head = tl.program_id(0) // tiles % heads
    tile = tl.program_id(0) % tiles
    channels = tile * BLOCK_V + tl.arange(0, BLOCK_V)
    d, i = tl.arange(0, BLOCK_K), tl.arange(0, CHUNK)
    in_state = (channels[:, None] < value_size) & (d[None, :] < key_size)
    state_offsets = (head * value_size + channels[:, None]) * key_size + d[None, :]
    initial_ptr += sequence * initial_stride
    S = tl.load(initial_ptr + state_offsets, mask=in_state & (has_initial != 0), other=0.0)
    S = S.to(tl.float32)

    first, end = tl.load(cu_seqlens_ptr + sequence), tl.load(cu_seqlens_ptr + sequence + 1)
    if q_tiles is not None:  # they take the whole chunks, and leave a short one to the next loop
        whole_end = end - (end - first) % CHUNK
        for token in tl.range(first, whole_end, CHUNK, num_stages=STAGES):
            place = (token // CHUNK + sequence) * heads + head
            row = (2 * place * CHUNK).to(tl.int32)
            q = copy_tokens(q_tiles, token, head // heads_per_key, 0)
            k = copy_tokens(k_tiles, token, head // heads_per_key, 0)
            v = copy_tokens(v_tiles, token, head, tile)
            M, scores = matrix_tiles.load([row, 0]), matrix_tiles.load([row + CHUNK, 0])
            S, o = _advance(S, q, k, v, M, scores, decays_ptr + 2 * place * CHUNK)
            o = (scale * o).to(v.dtype).T
            o_tiles.store([token, head, tile * BLOCK_V], o.reshape(CHUNK, 1, BLOCK_V))
        first = whole_end

    q_ptr += head // heads_per_key * key_size
    k_ptr += head // heads_per_key * key_size
    v_ptr += head * value_size
    square = i[:, None] * CHUNK + i[None, :]
    for token in tl.range(first, end, CHUNK, num_stages=STAGES if q_tiles is None else 1):
        start, length = tl.cast(token, tl.int64), end - token
        place = (start // CHUNK + sequence) * heads + head
        q = load_tokens(q_ptr + start * q_stride, q_stride, length, d, key_size)
        k = load_tokens(k_ptr + start * k_stride, k_stride, length, d, key_size)
        v = load_tokens(v_ptr + start * v_stride, v_stride, length, channels, value_size)
        M = tl.load(matrices_ptr + 2 * place * CHUNK * CHUNK + square)
        scores = tl.load(matrices_ptr + (2 * place + 1) * CHUNK * CHUNK + square)
        S, o = _advance(S, q, k, v, M, scores, decays_ptr + 2 * place * CHUNK)

        o_offsets = ((start + i[None, :]) * heads + head) * value_size + channels[:, None]
        in_o = (i[None, :] < length) & (channels[:, None] < value_size)
        tl.store(o_ptr + o_offsets, scale * o, mask=in_o)

    final_ptr += sequence * heads * value_size * key_size
    tl.store(final_ptr + state_offsets, S, mask=in_state)


@triton.jit
def _advance(
    S: tl.tensor,
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    M: tl.tensor,
    scores: tl.tensor,
    decays_ptr: tl.tensor,  # the chunk's own
) -> tl.tuple:
    """The state after a chunk, and the chunk's unscaled o."""
    i = tl.arange(0, CHUNK)[None, :]
    since_start, until_end = tl.load(decays_ptr + i), tl.load(decays_ptr + CHUNK + i)
    over_chunk = tl.load(decays_ptr + CHUNK - 1)

    # All is [channel, token]. Each result is then the left operand of the next product, which may
    # stay in registers.
    entering = S.to(k.dtype)
    surprise = v.T - since_start * tl.dot(entering, k.T)
    o = since_start * tl.dot(entering, q.T)
    u = tl.dot(surprise.to(k.dtype), M.T)
    o = tl.dot(u.to(k.dtype), scores.T, o)
    return tl.dot((u * until_end).to(k.dtype), k, over_chunk * S), o


@lanecheck.implements("chunked_delta_rule", deterministic=True)
def chunked_delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    *,
    scale: float | None = None,
    initial_state: Tensor | None = None,
    output_final_state: bool = False,
    cu_seqlens: Tensor | None = None,
    use_qk_l2norm_in_kernel: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Returns the outputs and the final states. docs/ops-chunked-delta-rule.md has the contract."""
    batch, length, key_heads, key_size = q.shape
    heads, value_size = v.shape[2:]
    sequences = batch if cu_seqlens is None else len(cu_seqlens) - 1
    state_shape = (sequences, heads, value_size, key_size)
    _check_tokens(q, k, v, g, beta)
    if cu_seqlens is not None and batch != 1:
        raise ValueError(f"with cu_seqlens the batch must be 1, not {batch}")
    if initial_state is not None and initial_state.shape != state_shape:
        raise ValueError(
            f"initial_state must be {list(state_shape)}, not {list(initial_state.shape)}"
        )

    o = v.new_empty(v.shape)
    final = v.new_empty(state_shape, dtype=torch.float32)
    if sequences == 0:
        return o, final if output_final_state else None
    if cu_seqlens is None:
        cu_seqlens = length * torch.arange(batch + 1, dtype=torch.int32, device=v.device)
    cu_seqlens = cu_seqlens.to(torch.int32).contiguous()
    initial = final if initial_state is None else _with_dense_rows(initial_state)
    q, k, v, g, beta = (_with_dense_rows(each.flatten(0, 1)) for each in (q, k, v, g, beta))
    for_matrices, for_recurrence = _tiles(key_size)
    if use_qk_l2norm_in_kernel:
        q, k = _normalise(q, k, for_recurrence["BLOCK_K"])

    chunks = packed_chunks.count(len(v), sequences)
    matrices = v.new_empty((chunks, heads, 2, CHUNK.value, CHUNK.value))
    decays = v.new_empty((chunks, heads, 2, CHUNK.value), dtype=torch.float32)
    sizes = {"heads": heads, "heads_per_key": heads // key_heads, "key_size": key_size}
    _chunk_matrices_kernel[(chunks * heads,)](
        q,
        k,
        g,
        beta,
        cu_seqlens,
        matrices,
        decays,
        *(each.stride(0) for each in (q, k, g, beta)),
        sequences,
        **sizes,
        **for_matrices,
    )
    _recurrence_kernel[(sequences * heads * triton.cdiv(value_size, for_recurrence["BLOCK_V"]),)](
        q,
        k,
        v,
        initial,
        cu_seqlens,
        matrices,
        decays,
        o,
        final,
        *_descriptors(q, k, v, o.flatten(0, 1), matrices, for_recurrence),
        *(each.stride(0) for each in (q, k, v, initial)),
        int(initial_state is not None),
        key_size**-0.5 if scale is None else float(scale),
        value_size=value_size,
        **sizes,
        **for_recurrence,
    )
    return o, final if output_final_state else None


def _check_tokens(q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor) -> None:
    if not q.dtype == k.dtype == v.dtype or q.dtype not in (torch.float16, torch.bfloat16):
        raise ValueError(
            f"q, k and v must be all fp16 or all bf16, not {q.dtype}, {k.dtype} and {v.dtype}"
        )
    if k.shape != q.shape or v.shape[:2] != q.shape[:2] or not g.shape == beta.shape == v.shape[:3]:
        raise ValueError(
            "q and k must be [B, T, H, K], v [B, T, HV, V], and g and beta [B, T, HV]; they are"
            f" {', '.join(str(list(each.shape)) for each in (q, k, v, g, beta))}"
        )
    if v.shape[2] % q.shape[2]:
        raise ValueError(f"the {q.shape[2]} key heads must divide the {v.shape[2]} value heads")
    if q.shape[3] > LARGEST_KEY:
        raise NotImplementedError(f"keys of more than {LARGEST_KEY} channels")


def _descriptors(
    q: Tensor, k: Tensor, v: Tensor, o: Tensor, matrices: Tensor, tiles: dict[str, int]
) -> list[tma.TensorDescriptor | None]:
    if not tma.can_copy(q, k, v):
        return [None] * 5
    return [
        *(packed_chunks.in_chunks(each, tiles["BLOCK_K"]) for each in (q, k)),
        *(packed_chunks.in_chunks(each, tiles["BLOCK_V"]) for each in (v, o)),
        tma.in_tiles(matrices.flatten(0, -2), CHUNK.value, CHUNK.value),
    ]


def _with_dense_rows(tensor: Tensor) -> Tensor:
    """A slice of a fused projection is read where it lies. Any other view is copied."""
    return tensor if tensor[:1].is_contiguous() else tensor.contiguous()


def _normalise(q: Tensor, k: Tensor, whole_key: int) -> tuple[Tensor, Tensor]:
    tokens, heads, _ = q.shape
    unit_q, unit_k = q.new_empty(q.shape), k.new_empty(k.shape)
    _normalise_kernel[(triton.cdiv(tokens, NORMALISED_TOKENS) * heads,)](
        q,
        k,
        unit_q,
        unit_k,
        q.stride(0),
        k.stride(0),
        *q.shape,
        BLOCK_T=NORMALISED_TOKENS,
        BLOCK_K=whole_key,
    )
    return unit_q, unit_k
