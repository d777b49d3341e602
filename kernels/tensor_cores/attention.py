"""Decode attention over the turbo KV cache, with its products in fp16."""

from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

import lanecheck
from lanecheck import cpp
from lanecheck.kernels import gpus, turbo_kv
from lanecheck.kernels.row_layout import WARP

_MODULE = cpp.Module(Path(__file__).with_name("attention.cu"))
_WARPS, _HEADS_PER_BLOCK, _STAGES, _CHUNK = 8, 8, 2, 16  # as in the C++
_LARGEST_HEAD = 256  # whose sums fit a lane's registers
# Of a position's two slots, beside the largest tables in Hopper's shared memory.
_MOST_BYTES_FOR_TWO_BLOCKS, _MOST_BYTES_FOR_A_LONG_TILE = 160, 368


@dataclass(frozen=True)
class _Tiles:
    positions: int
    blocks_per_sm: int
    staged_bytes: int  # of a warp


@lanecheck.implements("turbo_attention", language="cpp", deterministic=True, products="fp16")
def turbo_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    k_type: str,
    v_type: str,
    scale: float,
    softcap: float = 0.0,
    threads_per_row: int = 0,
    rows_per_block: int = 0,
) -> Tensor:
    """As `turbo_kv.turbo_attention`, which serves where this cannot. Only that takes a layout."""
    turbo_kv.check_attention(q, k, v, mask, k_type, v_type)
    sequences, query_heads, queries, head_size = q.shape
    is_aligned = k.data_ptr() % _CHUNK == v.data_ptr() % _CHUNK == 0
    if "f16" in (k_type, v_type) or head_size > _LARGEST_HEAD or not is_aligned:
        options = (scale, softcap, threads_per_row, rows_per_block)
        return turbo_kv.turbo_attention(q, k, v, mask, k_type, v_type, *options)

    kv_heads, positions = k.shape[1:3]
    groups, sharing = head_size // turbo_kv.GROUP, query_heads // kv_heads
    tiles = _choose_tiles(k, v, groups)
    rows = sequences * queries * kv_heads * -(-sharing // _HEADS_PER_BLOCK)
    to_fill = gpus.HOPPER_SMS * tiles.blocks_per_sm // max(rows, 1)
    splits = max(1, min(to_fill, positions // (tiles.positions * _WARPS)))
    handovers = turbo_kv.new_handovers(q, splits)
    bytes_per_warp = max(tiles.staged_bytes, _HEADS_PER_BLOCK * handovers[:1, 0].nbytes)

    formats = f"{turbo_kv.FORMATS[k_type]}, {turbo_kv.FORMATS[v_type]}"
    name = f"attend_in_fp16<{formats}, {groups}, {tiles.positions}, {tiles.blocks_per_sm}>"
    arguments = turbo_kv.attention_arguments(q, k, v, mask, scale, softcap, handovers, splits)
    attend = _MODULE.kernel(name)
    attend[rows * splits, _WARPS * WARP, _WARPS * bytes_per_warp](*arguments, bytes_per_warp)
    return turbo_kv.finish(handovers, q)


def _choose_tiles(k: Tensor, v: Tensor, groups: int) -> _Tiles:
    slots = _slot_bytes(k) + _slot_bytes(v)
    positions = 32 if slots <= _MOST_BYTES_FOR_A_LONG_TILE else 16
    blocks = 2 if groups == 1 and slots <= _MOST_BYTES_FOR_TWO_BLOCKS else 1
    return _Tiles(positions, blocks, _STAGES * positions * slots)


def _slot_bytes(stored: Tensor) -> int:
    """As in staging.cuh."""
    row_bytes = stored.shape[3] * stored.shape[4]
    return ((row_bytes + 2 * (_CHUNK - 2)) // _CHUNK | 1) * _CHUNK
