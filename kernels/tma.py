"""Tensor descriptors for Hopper's copy engine, which spares a kernel its addresses and masks.

Each must be an argument of its own: Triton 3.6 cannot launch a kernel with a tuple of them.
"""

from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor

from lanecheck.kernels import gpus

_ALIGNMENT = 16  # bytes


def can_copy(*tensors: Tensor) -> bool:
    return gpus.is_hopper() and all(map(_has_aligned_rows, tensors))


def in_tiles(tensor: Tensor, *tile: int) -> TensorDescriptor:
    """A load past the tensor's edge gives zeros, and a store there does nothing."""
    return TensorDescriptor.from_tensor(tensor, list(tile))


def _has_aligned_rows(tensor: Tensor) -> bool:
    *outer, last = tensor.stride()
    spans = [count * tensor.element_size() for count in (*outer, tensor.shape[-1])]
    is_aligned = all(end > 0 and end % _ALIGNMENT == 0 for end in (tensor.data_ptr(), *spans))
    return last == 1 and is_aligned and tensor.numel() > 0
