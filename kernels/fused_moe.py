"""A mixture of experts: routing, alignment, two grouped products and a sum.

Token m's choice j is route m * k + j. Alignment lists each local expert's routes and cuts the lists
into blocks. A program of a product multiplies one block by one tile of that expert's weights, and
stores its rows by route. Each element thus has one writer, and no buffer needs clearing.

Most options are run-time flags, which cost nothing outside the products' loop and save compiles.
"""

from dataclasses import dataclass

import torch
import triton
import triton.language as tl
from torch import Tensor

import lanecheck
from lanecheck.kernels import moe_arguments, moe_tiles
from lanecheck.kernels.grid_order import tile_in_bands

# The routes that an aligning program takes at once.
SHORT_SCAN, LONG_SCAN = 512, 4096
COLUMNS_PER_SUM = 512
BLOCKS_PER_BAND = tl.constexpr(8)
# What NaN ranks as. It is above -inf, which marks the experts that cannot be chosen.
LOWEST_RANK = tl.constexpr(-1e30)


@triton.jit(
    do_not_specialize=[
        *("logits_ptr", "bias_ptr", "is_padding_ptr", "ids_ptr", "weights_ptr", "logits_stride"),
        *("groups", "group_size", "topk_groups", "top_k"),
        *("is_sigmoid", "has_bias", "has_padding", "renormalize"),
    ]
)
def _routing_kernel(
    logits_ptr: tl.tensor,
    bias_ptr: tl.tensor,
    is_padding_ptr: tl.tensor,
    ids_ptr: tl.tensor,
    weights_ptr: tl.tensor,
    logits_stride: int,
    groups: int,
    group_size: int,
    topk_groups: int,
    top_k: int,
    scaling_factor: float,
    is_sigmoid: int,
    has_bias: int,
    has_padding: int,
    renormalize: int,
    BLOCK_GROUPS: tl.constexpr,
    BLOCK_MEMBERS: tl.constexpr,
) -> None:
    token = tl.program_id(0).to(tl.int64)
    group = tl.arange(0, BLOCK_GROUPS)[:, None]
    member = tl.arange(0, BLOCK_MEMBERS)[None, :]
    expert = group * group_size + member
    exists = (group < groups) & (member < group_size)

    logits_ptrs = logits_ptr + token * logits_stride + expert
    logits = tl.load(logits_ptrs, mask=exists, other=-float("inf")).to(tl.float32)
    if is_sigmoid:
        scores = tl.sigmoid(logits)
    else:
        scores = tl.exp(logits - tl.max(logits))
        scores /= tl.sum(scores)
    ranks = scores + tl.load(bias_ptr + expert, mask=exists & (has_bias != 0), other=0.0)
    ranks = tl.where(ranks > LOWEST_RANK, ranks, LOWEST_RANK)
    ranks = tl.where(exists, ranks, -float("inf"))
    if BLOCK_GROUPS > 1:
        ranks = tl.where(_is_open(ranks, topk_groups, has_bias), ranks, -float("inf"))

    choice = tl.full(ranks.shape, -1, tl.int32)
    for j in range(top_k):
        winner = tl.min(tl.where(ranks == tl.max(ranks), expert, groups * group_size))
        wins = exists & (expert == winner)
        choice = tl.where(wins, j, choice)
        ranks = tl.where(wins, -float("inf"), ranks)
    is_chosen = choice >= 0
    if renormalize:
        scores /= tl.sum(tl.where(is_chosen, scores, 0.0))

    is_padding = tl.load(is_padding_ptr + token, mask=has_padding != 0, other=0) != 0
    route = token * top_k + choice
    tl.store(ids_ptr + route, tl.where(is_padding, -1, expert), mask=is_chosen)
    weights = tl.where(is_padding, 0.0, scores * scaling_factor)
    tl.store(weights_ptr + route, weights, mask=is_chosen)


@triton.jit
def _is_open(ranks: tl.tensor, topk_groups: int, has_bias: int) -> tl.tensor:
    """Whether each group, which is a row of `ranks`, is among the best."""
    group_ranks, leader = tl.max(ranks, axis=1, return_indices=True)
    if has_bias:
        is_leader = tl.arange(0, ranks.shape[1])[None, :] == leader[:, None]
        group_ranks += tl.max(tl.where(is_leader, -float("inf"), ranks), axis=1)
    group = tl.arange(0, ranks.shape[0])
    own, other = group_ranks[:, None], group_ranks[None, :]
    is_beaten = (other > own) | ((other == own) & (group[None, :] < group[:, None]))
    return tl.sum(is_beaten.to(tl.int32), axis=1)[:, None] < topk_groups


@triton.jit
def _local_expert(ids: tl.tensor, map_ptr: tl.tensor, has_map: int) -> tl.tensor:
    """-1 for a dropped route, which must not index the map, and for a foreign expert."""
    return tl.load(map_ptr + ids, mask=(ids >= 0) & (has_map != 0), other=ids)


@triton.jit(
    do_not_specialize=["ids_ptr", "map_ptr", "tokens", "routes", "blocks", "block_size", "has_map"]
)
def _alignment_kernel(
    ids_ptr: tl.tensor,
    map_ptr: tl.tensor,
    lists_ptr: tl.tensor,
    table_ptr: tl.tensor,
    tokens: int,
    routes: int,
    blocks: int,
    block_size: int,
    has_map: int,
    SCAN: tl.constexpr,
) -> None:
    """One program to a local expert, which needs nothing from the others."""
    expert = tl.program_id(0)
    list_ptr = lists_ptr + expert.to(tl.int64) * tokens
    count = 0
    earlier = tl.zeros((SCAN,), tl.int32)
    for first in range(0, routes, SCAN):
        route = first + tl.arange(0, SCAN)
        ids = tl.load(ids_ptr + route, mask=route < routes, other=-1)
        local = _local_expert(ids, map_ptr, has_map)
        earlier += ((local >= 0) & (local < expert)).to(tl.int32)
        is_own = (local == expert).to(tl.int32)
        place = count + tl.cumsum(is_own) - 1
        # Only a token that names an expert twice could overfill a list.
        tl.store(list_ptr + place, route, mask=(local == expert) & (place < tokens))
        count += tl.sum(is_own)

    routes_before = tl.sum(earlier)
    first_block = _most_blocks(routes_before, expert, block_size)
    end_block = _most_blocks(routes_before + count, expert + 1, block_size)
    end_block = tl.where(expert == tl.num_programs(0) - 1, blocks, end_block)
    for first in range(first_block, end_block, 64):
        block = first + tl.arange(0, 64)
        start = (block - first_block) * block_size
        is_own_block = block < end_block
        tl.store(table_ptr + 3 * block, expert, mask=is_own_block)
        tl.store(table_ptr + 3 * block + 1, start, mask=is_own_block)
        tl.store(table_ptr + 3 * block + 2, tl.minimum(count, tokens), mask=is_own_block)


@triton.jit
def _most_blocks(routes: tl.tensor, experts: tl.tensor, block_size: int) -> tl.tensor:
    """Room for that many experts' routes, however they are shared: each may end in a short block.

    An expert's blocks start after the room for those before it. Spare blocks are left empty.
    """
    return routes // block_size + tl.minimum(experts, routes)


@triton.jit(
    do_not_specialize=[
        *("bias_ptr", "topk_weights_ptr", "tokens", "blocks", "routes_per_row"),
        *("has_bias", "is_weighted"),
    ]
)
def _product_kernel(
    a_ptr: tl.tensor,
    w_ptr: tl.tensor,
    bias_ptr: tl.tensor,
    topk_weights_ptr: tl.tensor,
    lists_ptr: tl.tensor,
    table_ptr: tl.tensor,
    c_ptr: tl.tensor,
    a_stride: int,
    expert_stride: int,
    w_stride: int,
    width: int,  # of c
    depth: int,
    tokens: int,
    blocks: int,
    routes_per_row: int,
    has_bias: int,
    is_weighted: int,
    ACTIVATION: tl.constexpr,
    OPERANDS: tl.constexpr,  # rows of w for each column of c: two if the activation has a gate
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
) -> None:
    block, tile = tile_in_bands(blocks, tl.cdiv(OPERANDS * width, BLOCK_N), BLOCKS_PER_BAND)

    expert = tl.load(table_ptr + 3 * block).to(tl.int64)
    start = tl.load(table_ptr + 3 * block + 1)
    count = tl.load(table_ptr + 3 * block + 2)
    if start >= count:
        return
    place = start + tl.arange(0, BLOCK_M)
    is_route = place < count
    route = tl.load(lists_ptr + expert * tokens + place, mask=is_route, other=0)

    # A gate and its up projection lie side by side in the tile, and so in one thread's registers.
    # Past the edge the last row is read again, which keeps a mask out of the loop.
    n = tl.minimum(tile * BLOCK_N + tl.arange(0, BLOCK_N), OPERANDS * width - 1)
    if OPERANDS == 2 and ACTIVATION != "swigluoai":
        n = n // 2 + n % 2 * width
    k = tl.arange(0, BLOCK_K)
    a_ptrs = a_ptr + (route // routes_per_row).to(tl.int64)[:, None] * a_stride + k[None, :]
    w_ptrs = w_ptr + expert * expert_stride + n.to(tl.int64)[None, :] * w_stride + k[:, None]
    c = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for first in range(0, depth, BLOCK_K):
        in_depth = k < depth - first
        a = tl.load(a_ptrs + first, mask=is_route[:, None] & in_depth[None, :], other=0.0)
        w = tl.load(w_ptrs + first, mask=in_depth[:, None], other=0.0)
        c = tl.dot(a, w, c)

    bias = tl.load(bias_ptr + expert * OPERANDS * width + n, mask=has_bias != 0, other=0.0)
    weight = tl.load(topk_weights_ptr + route, mask=is_weighted != 0, other=1.0)
    c = (c + bias.to(tl.float32)[None, :]) * weight[:, None]
    if OPERANDS == 2:
        gate, up = tl.split(tl.reshape(c, (BLOCK_M, BLOCK_N // 2, 2)))
        if ACTIVATION == "swigluoai":
            up = tl.clamp(up, -7.0, 7.0) + 1
        c = _activate(gate, ACTIVATION) * up
    else:
        c = _activate(c, ACTIVATION)

    column = tile * (BLOCK_N // OPERANDS) + tl.arange(0, BLOCK_N // OPERANDS)
    c_ptrs = c_ptr + route.to(tl.int64)[:, None] * width + column[None, :]
    tl.store(c_ptrs, c, mask=is_route[:, None] & (column < width)[None, :])


@triton.jit
def _activate(h: tl.tensor, ACTIVATION: tl.constexpr) -> tl.tensor:
    if ACTIVATION == "silu":
        h *= tl.sigmoid(h)
    elif ACTIVATION == "gelu":
        h *= 0.5 + 0.5 * tl.erf(h * 0.5**0.5)
    elif ACTIVATION == "gelu_tanh":
        # (1 + tanh(z)) / 2 is sigmoid(2z), and the factor is 2 sqrt(2 / pi).
        h *= tl.sigmoid(1.5957691216057308 * (h + 0.044715 * h * h * h))
    elif ACTIVATION == "relu2":
        h *= tl.maximum(h, 0.0)
    elif ACTIVATION == "swigluoai":
        h = tl.minimum(h, 7.0)
        h *= tl.sigmoid(1.702 * h)
    return h


@triton.jit(do_not_specialize=["ids_ptr", "map_ptr", "has_map"])
def _sum_kernel(
    y_ptr: tl.tensor,
    ids_ptr: tl.tensor,
    map_ptr: tl.tensor,
    out_ptr: tl.tensor,
    out_stride: int,
    hidden: int,
    has_map: int,
    TOP_K: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    token = tl.program_id(0).to(tl.int64)
    column = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float32)
    for j in tl.static_range(TOP_K):
        route = token * TOP_K + j
        is_written = _local_expert(tl.load(ids_ptr + route), map_ptr, has_map) >= 0
        y = tl.load(y_ptr + route * hidden + column, mask=is_written & (column < hidden), other=0.0)
        total += y.to(tl.float32)
    tl.store(out_ptr + token * out_stride + column, total, mask=column < hidden)


@lanecheck.implements("fused_moe", deterministic=True)
def fused_moe(
    x: Tensor,
    w1: Tensor,
    w2: Tensor,
    topk_ids: Tensor,
    topk_weights: Tensor,
    out: Tensor,
    *,
    activation: str = "silu",
    expert_map: Tensor | None = None,
    w1_bias: Tensor | None = None,
    w2_bias: Tensor | None = None,
    apply_router_weight_on_input: bool = False,
    logits: Tensor | None = None,
    scoring: str = "softmax",
    correction_bias: Tensor | None = None,
    groups: int = 1,
    topk_groups: int = 1,
    renormalize: bool = False,
    routed_scaling_factor: float = 1.0,
    is_padding: Tensor | None = None,
) -> Tensor:
    """Writes `out`, and returns it. With `logits` it first writes `topk_ids` and `topk_weights`.

    docs/ops-moe.md has the contract.
    """
    (tokens, hidden), top_k = x.shape, topk_ids.shape[-1]
    experts = len(w1 if expert_map is None else expert_map)
    moe_arguments.check_experts(x, w1, w2, out, w1_bias, w2_bias, activation)
    moe_arguments.check_routes(x, topk_ids, topk_weights, expert_map, experts)
    if logits is not None:
        moe_arguments.check_router(x, logits, correction_bias, is_padding, scoring, experts)
        moe_arguments.check_groups(experts, top_k, groups, topk_groups, correction_bias is not None)
    if tokens == 0:
        return out

    if logits is not None:
        _routing_kernel[(tokens,)](
            logits,
            _or_unread(correction_bias, topk_weights),
            _or_unread(is_padding, topk_ids).view(torch.uint8),
            topk_ids,
            topk_weights,
            logits.stride(0),
            groups,
            experts // groups,
            topk_groups,
            top_k,
            float(routed_scaling_factor),
            int(scoring == "sigmoid"),
            int(correction_bias is not None),
            int(is_padding is not None),
            int(renormalize),
            BLOCK_GROUPS=triton.next_power_of_2(groups),
            BLOCK_MEMBERS=triton.next_power_of_2(experts // groups),
            num_warps=1,
        )
    block_size = moe_tiles.routes_per_block(tokens * top_k, experts)
    blocks = _align(topk_ids, expert_map, len(w1), block_size)
    on_input = apply_router_weight_on_input
    a = _multiply(x, w1, w1_bias, topk_weights, on_input, blocks, activation)
    y = _multiply(a, w2, w2_bias, topk_weights, not on_input, blocks)
    _sum_kernel[tokens, triton.cdiv(hidden, COLUMNS_PER_SUM)](
        y,
        topk_ids,
        _or_unread(expert_map, topk_ids),
        out,
        out.stride(0),
        hidden,
        int(expert_map is not None),
        TOP_K=top_k,
        BLOCK=COLUMNS_PER_SUM,
        num_warps=2,
    )
    return out


@dataclass(frozen=True)
class _Blocks:
    lists: Tensor  # [local experts, tokens]: each expert's routes, and then nothing
    table: Tensor  # [blocks, 3]: the expert, the block's start in its list, and the list's length
    size: int  # in routes


def _align(
    topk_ids: Tensor, expert_map: Tensor | None, local_experts: int, block_size: int
) -> _Blocks:
    tokens, routes = len(topk_ids), topk_ids.numel()
    lists = topk_ids.new_empty(local_experts, tokens)
    table = topk_ids.new_empty(routes // block_size + min(local_experts, routes), 3)
    _alignment_kernel[(local_experts,)](
        topk_ids,
        _or_unread(expert_map, topk_ids),
        lists,
        table,
        tokens,
        routes,
        len(table),
        block_size,
        int(expert_map is not None),
        SCAN=LONG_SCAN if routes >= LONG_SCAN else SHORT_SCAN,
        num_warps=8 if routes >= LONG_SCAN else 4,
    )
    return _Blocks(lists, table, block_size)


def _multiply(
    a: Tensor,  # a row for each token, or for each route
    w: Tensor,
    bias: Tensor | None,
    topk_weights: Tensor,
    is_weighted: bool,
    blocks: _Blocks,
    activation: str = "none",
) -> Tensor:
    """A row for each route. Those of dropped and foreign routes stay unwritten."""
    routes = topk_weights.numel()
    tiles = moe_tiles.choose(blocks.size, routes, w.shape[1], a.shape[1] * a.element_size())
    operands = 2 if activation in moe_arguments.GATED else 1
    c = a.new_empty(routes, w.shape[1] // operands)
    _product_kernel[(len(blocks.table) * triton.cdiv(w.shape[1], tiles.columns),)](
        a,
        w,
        _or_unread(bias, c),
        topk_weights,
        blocks.lists,
        blocks.table,
        c,
        a.stride(0),
        w.stride(0),
        w.stride(1),
        c.shape[1],
        a.shape[1],
        len(topk_weights),
        len(blocks.table),
        routes // len(a),
        int(bias is not None),
        int(is_weighted),
        ACTIVATION=activation.removesuffix("_no_mul"),
        OPERANDS=operands,
        BLOCK_M=blocks.size,
        BLOCK_N=tiles.columns,
        BLOCK_K=tiles.depth_bytes // a.element_size(),
        num_warps=tiles.warps,
        num_stages=tiles.stages,
    )
    return c


def _or_unread(tensor: Tensor | None, stand_in: Tensor) -> Tensor:
    """None would have a kernel compiled again. A flag keeps it from reading the stand-in."""
    return stand_in if tensor is None else tensor
