"""Puts an argument on the device between two guard bands, and tells what a call changed."""

import torch
from torch import Tensor

from lanecheck.data import bits

_GUARD_BYTE = 0xFF  # NaN as a float, and -1 as an index
_MIN_GUARD_BYTES = 4096
_ALIGNMENT = 512  # what torch's GPU allocator gives


class Guarded:
    """The whole storage of a host tensor, so that a view keeps the poison around it."""

    def __init__(self, host: Tensor, device: str) -> None:
        self._host = host
        payload = torch.empty(0, dtype=torch.uint8).set_(host.untyped_storage())
        # At least one row, so that all of slot -1 lies inside it.
        row_bytes = max(host.stride(), default=0) * host.element_size()
        self._guard = max(_MIN_GUARD_BYTES, -(-row_bytes // _ALIGNMENT) * _ALIGNMENT)
        band = torch.full((self._guard,), _GUARD_BYTE, dtype=torch.uint8)
        self._before = torch.cat([band, payload, band])
        self._on_device = self._before.to(device, copy=True)
        self.tensor = self._view_in(self._on_device)

    def read_back(self) -> Tensor:
        return self._view_in(self._on_device.to("cpu", copy=True))

    def stray_change(self, may_change: Tensor | None, axes: tuple[str, ...] | None) -> str | None:
        """Describes what changed outside the elements that may, if anything did."""
        after = self._on_device.to("cpu", copy=True)
        if may_change is not None:
            bits(self._view_in(after))[may_change] = bits(self._host)[may_change]
        if torch.equal(after, self._before):
            return None

        changed = bits(self._view_in(after)) != bits(self._host)
        if changed.any():
            first = tuple(changed.nonzero()[0].tolist())
            old, new = self._host[first].item(), self._view_in(after)[first].item()
            return (
                f"changed {int(changed.sum()):,} of the elements that must not change, first at"
                f" {position(first, axes)}, where {_show(old)} became {_show(new, other=old)}"
            )
        byte = int((after != self._before).nonzero()[0])
        element = (byte - self._guard) // self._host.element_size() - self._host.storage_offset()
        if byte < self._guard:
            return f"the guard band before it was written, at element {element}"
        if byte >= len(after) - self._guard:
            return f"the guard band after it was written, at element {element}"
        return f"memory beside the view's rows was written, at element {element}"

    def _view_in(self, buffer: Tensor) -> Tensor:
        # A storage of its own, without the bands, is what the emulator checks accesses against.
        storage = buffer.untyped_storage()[self._guard : len(buffer) - self._guard]
        view = torch.empty(0, dtype=self._host.dtype, device=buffer.device)
        return view.set_(
            storage, self._host.storage_offset(), self._host.shape, self._host.stride()
        )


def position(index: tuple[int, ...], axes: tuple[str, ...] | None) -> str:
    if axes is None:
        return str(list(index))
    return ", ".join(f"{axis} {i}" for axis, i in zip(axes, index, strict=True))


def _show(value: float, other: float = 0) -> str:
    return "another nan" if value != value and other != other else f"{value:.6g}"
