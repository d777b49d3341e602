"""Refusals that the C++ kernels' callers share."""

import torch
from torch import Tensor


def require_tensor(
    name: str,
    tensor: Tensor,
    dtype: torch.dtype,
    rank: int,
    device: torch.device,
    dense_axes: int = 1,
) -> None:
    """The last `dense_axes` axes must be contiguous. The other strides are free."""
    if tensor.dtype != dtype or tensor.dim() != rank:
        raise ValueError(
            f"{name} must be {dtype} with {rank} axes, and is {tensor.dtype} {list(tensor.shape)}"
        )
    if tensor.device != device:
        raise ValueError(f"{name} is on {tensor.device}, and the other arguments on {device}")
    if tensor.numel() and not tensor[(0,) * (rank - dense_axes)].is_contiguous():
        raise ValueError(
            f"the rows of {name} must be contiguous; its strides are {tensor.stride()}"
        )


def require_blocks(
    name: str, blocks: Tensor, rank: int, row_shape: tuple[int, int], device: torch.device
) -> None:
    """Rows of quantised blocks, each with an fp16 scale."""
    require_tensor(name, blocks, torch.uint8, rank, device, dense_axes=2)
    if blocks.shape[-2:] != row_shape:
        raise ValueError(
            f"each row of {name} must be {row_shape[0]} blocks of {row_shape[1]} bytes,"
            f" and its shape is {list(blocks.shape)}"
        )
    if any(offset % 2 for offset in (blocks.data_ptr(), *blocks.stride()[:-1])):
        raise ValueError(f"the blocks of {name} must be aligned to 2 bytes")
