"""ConvRot's rotation and mat-vec, in C++. The mat-vec rotates x, not the weights."""

from pathlib import Path

import torch
from torch import Tensor

import lanecheck
from lanecheck import cpp
from lanecheck.kernels.argument_checks import require_blocks, require_tensor
from lanecheck.kernels.row_layout import lay_out

GROUP = 256
_WEIGHT_ROWS_PER_TILE = 8

_MODULE = cpp.Module(Path(__file__).with_name("convrot.cu"), shim="ggml")
# Each format's name in blocks.cuh, and the bytes of a group.
_FORMATS = {"q8_cr": ("Q8", 272), "q6_cr": ("Q6", 210)}


@lanecheck.implements("convrot_rotate", language="cpp", deterministic=True)
def convrot_rotate(x: Tensor, threads_per_row: int = 0, rows_per_block: int = 0) -> Tensor:
    rows, groups = _rows_and_groups(x)
    layout = lay_out(rows, groups, threads_per_row, rows_per_block)
    out = torch.empty(x.shape, device=x.device, dtype=x.dtype)
    _MODULE.kernel("rotate_rows")[layout.grid, layout.block](x, x.stride(0), out, rows, groups)
    return out


@lanecheck.implements("convrot_matvec", language="cpp", deterministic=True)
def convrot_matvec(
    weights: Tensor,  # [m, K / 256, bytes]
    x: Tensor,  # [n, K]
    kind: str,
    threads_per_row: int = 0,
    rows_per_block: int = 0,
) -> Tensor:
    tokens, groups = _rows_and_groups(x)
    if kind not in _FORMATS:
        raise ValueError(f"kind must be {' or '.join(_FORMATS)}, not {kind!r}")
    format_name, group_bytes = _FORMATS[kind]
    require_blocks("weights", weights, 3, (groups, group_bytes), x.device)

    outputs = len(weights)
    tiles = -(-outputs // _WEIGHT_ROWS_PER_TILE)
    layout = lay_out(tiles * tokens, groups, threads_per_row, rows_per_block)
    y = torch.empty(tokens, outputs, device=x.device, dtype=x.dtype)
    _MODULE.kernel(f"matvec<{format_name}, {_WEIGHT_ROWS_PER_TILE}>")[layout.grid, layout.block](
        weights, weights.stride(0), x.contiguous(), y, outputs, tokens, groups
    )
    return y


def _rows_and_groups(x: Tensor) -> tuple[int, int]:
    require_tensor("x", x, torch.float32, 2, x.device)
    if x.shape[1] % GROUP:
        raise ValueError(f"the rows of x must be a multiple of {GROUP} long, not {x.shape[1]}")
    return len(x), x.shape[1] // GROUP
