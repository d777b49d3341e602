"""The turbo KV cache: rotation, writing rows, and decode attention, in C++."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import lanecheck
from lanecheck import cpp
from lanecheck.kernels.argument_checks import require_blocks, require_tensor
from lanecheck.kernels.row_layout import WARP, lay_out

GROUP = 128
MAX_HEAD_SIZE = 1024

_WRITING = cpp.Module(Path(__file__).with_name("turbo_kv.cu"), shim="ggml")
_ATTENTION = cpp.Module(Path(__file__).with_name("turbo_attention.cu"), shim="ggml")

_BITS = {"turbo2": 2, "turbo3": 3, "turbo4": 4}
FORMATS = {"f16": "F16", "q8_0": "Q8"} | {kind: f"Turbo<{n}>" for kind, n in _BITS.items()}
# The elements and the bytes of one block.
_BLOCKS = {"q8_0": (32, 34), "turbo2": (128, 34), "turbo3": (128, 50), "turbo4": (128, 66)}
_INDEX_TYPES = {torch.int32: "int32_t", torch.int64: "int64_t"}
_GROUPS_PER_ENCODING_WARP = 8  # in two turns, so that finding its row is worth it
_HANDOVER_EXTRA_FLOATS = 4  # its two, padded
_WARPS_TO_FILL_A_GPU = 2048
_MIN_TILES_PER_WARP = 2
_PIECES_PER_MERGING_WARP = 8
_MAX_MERGING_THREADS = 256  # whose handovers fit 64 KiB of shared memory at any head size


@lanecheck.implements("turbo_rotate", language="cpp", deterministic=True)
def turbo_rotate(
    x: Tensor,  # [rows, width]
    inverse: bool = False,
    group_size: int = GROUP,
    threads_per_row: int = 0,
    rows_per_block: int = 0,
) -> Tensor:
    require_tensor("x", x, torch.float32, 2, x.device)
    if group_size not in (64, GROUP):
        raise ValueError(f"group_size must be 64 or {GROUP}, not {group_size}")
    rows, width = x.shape
    layout = lay_out(rows, width // group_size, threads_per_row, rows_per_block)
    out = torch.empty(rows, width, device=x.device, dtype=x.dtype)
    kernel = _WRITING.kernel(f"rotate_rows<{group_size}>")
    kernel[layout.grid, layout.block](x, x.stride(0), out, rows, width, inverse)
    return out


@lanecheck.implements("turbo_set_rows", language="cpp", deterministic=True)
def turbo_set_rows(
    src: Tensor,  # [n3, n2, rows, W]
    idx: Tensor,  # [m3, m2, rows]
    dst: Tensor,  # [n3, n2, capacity, W / 128, bytes]
    kind: str,
    threads_per_row: int = 0,
    rows_per_block: int = 0,
) -> None:
    require_tensor("src", src, torch.float32, 4, dst.device)
    n3, n2, rows, width = src.shape
    if kind not in _BITS:
        raise ValueError(f"kind must be one of {', '.join(_BITS)}, not {kind!r}")
    _require_whole_groups(width)
    _require_stored("dst", dst, kind, width, src.device)
    if idx.dtype not in _INDEX_TYPES:
        raise ValueError(f"idx must be int32 or int64, not {idx.dtype}")
    require_tensor("idx", idx, idx.dtype, 3, src.device, dense_axes=0)
    m3, m2, index_rows = idx.shape
    if dst.shape[:2] != (n3, n2) or index_rows != rows or 0 in (m3, m2) or n3 % m3 or n2 % m2:
        shapes = ", ".join(str(list(tensor.shape)) for tensor in (src, idx, dst))
        raise ValueError(f"the shapes of src, idx and dst do not fit together: {shapes}")

    sizes = {"n3": n3, "n2": n2, "m3": m3, "m2": m2, "rows": rows, "groups": width // GROUP}
    pieces = -(-width // (GROUP * _GROUPS_PER_ENCODING_WARP))
    layout = lay_out(n3 * n2 * rows, pieces, threads_per_row, rows_per_block)
    kernel = _WRITING.kernel(f"set_rows<{_BITS[kind]}, {_INDEX_TYPES[idx.dtype]}>")
    kernel[layout.grid, layout.block](_planes(src), _planes(idx), _planes(dst), sizes)


@lanecheck.implements("turbo_attention", language="cpp", deterministic=True)
def turbo_attention(
    q: Tensor,  # [seqs, Hq, nq, D]
    k: Tensor,  # fp16 [seqs, Hkv, nkv, D], or uint8 [seqs, Hkv, nkv, blocks, bytes]
    v: Tensor,
    mask: Tensor | None,  # [nq, nkv]
    k_type: str,
    v_type: str,
    scale: float,
    softcap: float = 0.0,
    threads_per_row: int = 0,
    rows_per_block: int = 0,
) -> Tensor:
    check_attention(q, k, v, mask, k_type, v_type)
    sequences, query_heads, queries, head_size = q.shape
    kv_heads, positions = k.shape[1:3]
    groups, sharing, tiles = head_size // GROUP, query_heads // kv_heads, -(-positions // WARP)
    heads = _heads_per_warp(sharing, groups)
    rows = sequences * queries * kv_heads * -(-sharing // heads)
    warps = lay_out(rows, tiles, threads_per_row, rows_per_block).warps_per_row
    wanted = min(_WARPS_TO_FILL_A_GPU // max(rows, 1), tiles // _MIN_TILES_PER_WARP)
    splits = max(1, wanted // warps)
    handovers = new_handovers(q, pieces=splits * warps)

    layout = lay_out(rows * splits, tiles, threads_per_row, rows_per_block)
    attend = _ATTENTION.kernel(f"attend<{FORMATS[k_type]}, {FORMATS[v_type]}, {groups}, {heads}>")
    shared_bytes = layout.rows_per_block * heads * head_size * q.element_size()
    arguments = attention_arguments(q, k, v, mask, scale, softcap, handovers, splits)
    attend[layout.grid, layout.block, shared_bytes](*arguments)
    return finish(handovers, q)


def new_handovers(q: Tensor, pieces: int) -> Tensor:
    return q.new_empty((q.shape[:3].numel(), pieces, q.shape[3] + _HANDOVER_EXTRA_FLOATS))


def attention_arguments(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    scale: float,
    softcap: float,
    handovers: Tensor,
    splits: int,
) -> list[Any]:
    """As `attend` takes them."""
    sequences, query_heads, queries, _ = q.shape
    sizes = {
        "sequences": sequences,
        "queries": queries,
        "query_heads": query_heads,
        "kv_heads": k.shape[1],
        "positions": k.shape[2],
        "splits": splits,
    }
    mask_stride = 0 if mask is None else mask.stride(0)
    scoring = {"mask": mask, "mask_stride": mask_stride, "scale": scale, "softcap": softcap}
    inputs = [_planes(each) for each in (q, k.view(torch.uint8), v.view(torch.uint8))]
    return [*inputs, scoring, handovers, sizes]


def _heads_per_warp(sharing: int, groups: int) -> int:
    """Of the query heads that share a KV head. Each takes registers for its sums."""
    if sharing == 1:
        return 1
    return 4 if groups <= 2 else 2


def finish(handovers: Tensor, q: Tensor) -> Tensor:
    out = q.new_empty(q.transpose(1, 2).shape)
    rows, pieces, floats = handovers.shape
    threads = min(WARP * -(-pieces // _PIECES_PER_MERGING_WARP), _MAX_MERGING_THREADS)
    layout = lay_out(rows, pieces, threads, rows_per_block=0)
    shared_bytes = layout.rows_per_block * layout.warps_per_row * floats * out.element_size()
    kernel = _ATTENTION.kernel(f"finish<{out.shape[-1] // GROUP}>")
    kernel[layout.grid, layout.block, shared_bytes](handovers, out, rows, pieces)
    return out


def check_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, k_type: str, v_type: str
) -> None:
    require_tensor("q", q, torch.float32, 4, q.device)
    sequences, query_heads, queries, head_size = q.shape
    _require_whole_groups(head_size)
    if head_size > MAX_HEAD_SIZE:
        raise NotImplementedError(f"heads of more than {MAX_HEAD_SIZE} elements")
    _require_stored("k", k, k_type, head_size, q.device)
    _require_stored("v", v, v_type, head_size, q.device)
    if k.shape[:3] != v.shape[:3] or len(k) != sequences or 0 in k.shape[1:3]:
        shapes = ", ".join(str(list(tensor.shape)) for tensor in (q, k, v))
        raise ValueError(f"the shapes of q, k and v do not fit together: {shapes}")
    if query_heads % k.shape[1]:
        raise ValueError(f"{k.shape[1]} KV heads do not divide {query_heads} query heads")
    if mask is not None:
        require_tensor("mask", mask, torch.float16, 2, q.device)
        if mask.shape != (queries, k.shape[2]):
            raise ValueError(f"mask must be {[queries, k.shape[2]]}, and is {list(mask.shape)}")


def _require_whole_groups(width: int) -> None:
    if width == 0 or width % GROUP:
        raise ValueError(f"rows of {width} elements: pad each head to a multiple of {GROUP}")


def _require_stored(name: str, stored: Tensor, kind: str, width: int, device: torch.device) -> None:
    if kind not in FORMATS:
        raise ValueError(f"the type of {name} must be one of {', '.join(FORMATS)}, not {kind!r}")
    if kind in _BLOCKS:
        elements, block_bytes = _BLOCKS[kind]
        require_blocks(name, stored, 5, (width // elements, block_bytes), device)
        return
    require_tensor(name, stored, torch.float16, 4, device)
    if stored.shape[-1] != width:
        raise ValueError(f"the rows of {name} must have {width} elements, not {stored.shape[-1]}")


def _planes(tensor: Tensor) -> dict[str, Any]:
    return {"data": tensor, "strides": tensor.stride()[:3]}
