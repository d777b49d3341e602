"""Which memory is the GPU's. The mark is on the storage, so that every view shares it.

These functions expect the tensor mode to be off, as it is within its own handler.
"""

import weakref
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from lanecheck._virtual_gpu import torch_private

_ON_GPU = "_lanecheck_on_gpu"
_PINNED = "_lanecheck_pinned"

_allocations: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()
# Only these can be in a pointer table, since nobody has asked for the others' addresses.
_addressed: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()


def _bearer(tensor: Tensor) -> Any:
    try:
        return tensor.untyped_storage()
    except RuntimeError:  # a sparse tensor has no storage, nor has one within torch.vmap
        is_batched = torch_private.is_batched(tensor)
        return _bearer(torch_private.unbatched(tensor)) if is_batched else tensor


def is_on_gpu(tensor: Tensor) -> bool:
    # A fake tensor shares its storage with the meta tensor behind it.
    return hasattr(_bearer(tensor), _ON_GPU) and not tensor.is_meta


def is_pinned(tensor: Tensor) -> bool:
    return hasattr(_bearer(tensor), _PINNED)


def is_fake(tensor: Tensor) -> bool:
    """A fake tensor says that it is on the CPU, but its storage has no memory."""
    return tensor.is_cpu and _bearer(tensor).device.type != "cpu"


def is_shared(first: Tensor, second: Tensor) -> bool:
    return _bearer(first) is _bearer(second)


def claim(tensor: Tensor) -> Tensor:
    """Makes the tensor's memory the GPU's."""
    bearer = _bearer(tensor)
    if not hasattr(bearer, _ON_GPU) and tensor.is_cpu:
        setattr(bearer, _ON_GPU, True)
        if bearer is not tensor:
            _allocations.add(bearer)
    return tensor


def pin(tensor: Tensor) -> Tensor:
    setattr(_bearer(tensor), _PINNED, True)
    return tensor


def unmarked_alias(tensor: Tensor) -> Tensor:
    """The same bytes under a storage of its own, which keeps the first alive."""
    alias = torch.empty(0, dtype=tensor.dtype)
    storage = tensor.untyped_storage()[:]
    return alias.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())


def note_address_taken(tensor: Tensor) -> None:
    bearer = _bearer(tensor)
    is_reachable = hasattr(bearer, _ON_GPU) or hasattr(bearer, _PINNED)
    if is_reachable and bearer is not tensor and not is_fake(tensor):
        _addressed.add(bearer)


def forget_address(tensor: Tensor) -> None:
    _addressed.discard(_bearer(tensor))


def reachable_by_pointer() -> list[Tensor]:
    return [torch.empty(0, dtype=torch.uint8).set_(storage) for storage in list(_addressed)]


def allocated_bytes() -> int:
    return sum(storage.nbytes() for storage in list(_allocations))


def tensors_in(values: Iterable[Any]) -> list[Tensor]:
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, (list, tuple)):
            found += tensors_in(value)
    return found
