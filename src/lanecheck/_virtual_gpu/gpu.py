"""The virtual GPU's state, and what it offers to the rest of lanecheck."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

import torch
from torch import Tensor

from lanecheck._virtual_gpu import backend, torch_private
from lanecheck._virtual_gpu.capture import Capture
from lanecheck._virtual_gpu.work import Operation, OpObserver, StreamCall, Wait
from lanecheck.emulator import Device, Unsupported

GPU = torch.device("cuda", 0)
SYNC_DEBUG_MODES = ("default", "warn", "error")


@dataclass(eq=False)
class VirtualGpu:
    device: Device
    # What these callbacks do with tensors is not observed in turn.
    on_uninitialised: Callable[[Tensor], None] | None = None
    on_stream_call: Callable[[StreamCall], None] | None = None
    on_stop: Callable[[], None] | None = None  # of which no exception tells
    suspicions: list[str] = field(default_factory=list)  # of races, which may be harmless
    captures: list[Capture] = field(default_factory=list)  # of CUDA graphs, under way
    sync_debug_mode: int = 0  # as torch numbers them: default, warn, error
    takes_host_tensors: bool = False  # in launches and ops, as no real GPU does
    _op_observers: dict[OpObserver, Callable[[Tensor], bool]] = field(default_factory=dict)
    _reasons_to_see_all: set[object] = field(default_factory=set)

    # ---- For the harness and the checks ----

    def claim(self, host: Tensor) -> Tensor:
        """A tensor of the GPU over the very memory of one of the host."""
        return backend.claim(host)

    def disclaim(self, tensor: Tensor) -> None:
        """Later launches cannot reach that claimed memory through a pointer."""
        backend.end_claims_of(tensor.untyped_storage().data_ptr())

    def on_host(self, tensor: Tensor) -> Tensor:
        """A tensor of the host over the very memory of one of the GPU."""
        return backend.on_host(tensor.detach()) if tensor.is_cuda else tensor

    def take_host_tensors(self) -> None:
        self.takes_host_tensors = True
        backend.let_sides_mix(True)

    @contextlib.contextmanager
    def reporting_allocations(self, report: Callable[[Tensor], None]) -> Iterator[None]:
        """It is given what `torch.empty` and its kin return."""
        earlier, self.on_uninitialised = self.on_uninitialised, report
        backend.report_allocations(True)
        try:
            yield
        finally:
            self.on_uninitialised = earlier
            backend.report_allocations(earlier is not None)

    @contextlib.contextmanager
    def observing_ops(
        self, observer: OpObserver, needs_to_see: Callable[[Tensor], bool] = lambda tensor: False
    ) -> Iterator[None]:
        """It sees each op on a watched storage, and some others. The first is the outermost."""
        self._op_observers[observer] = needs_to_see
        try:
            yield
        finally:
            del self._op_observers[observer]

    def watch(self, storage: Any) -> None:
        """That lasts until it is freed, or until no observer needs to see its tensors."""
        backend.watch(storage.data_ptr(), True)

    def sees_reads_of(self, storage: Any) -> bool:
        """The host reads its own memory without an op."""
        return getattr(storage, "device", None) == GPU

    def see_all_ops(self, reason: object, holds: bool = True) -> None:
        """The observers see every op for as long as any reason holds."""
        (self._reasons_to_see_all.add if holds else self._reasons_to_see_all.discard)(reason)
        backend.hand_over_all(bool(self._reasons_to_see_all))

    @contextlib.contextmanager
    def unobserved(self) -> Iterator[None]:
        """In this block and this thread, ops run at once, and no mode, graph or check sees them."""
        was_unobserved = backend.set_unobserved(True)
        try:
            with torch_private.function_modes_off(), torch_private.dispatch_modes_off():
                yield
        finally:
            backend.set_unobserved(was_unobserved)

    @property
    def stream(self) -> int:
        return backend.current_stream()

    @property
    def capture(self) -> Capture | None:
        """That of the current stream."""
        return self.capture_of(self.stream) if self.captures else None

    def capture_of(self, stream: int) -> Capture | None:
        return next((each for each in self.captures if stream in each.streams), None)

    def cannot(self, what: str) -> NoReturn:
        with self.device.noting_stops():
            raise Unsupported(what)

    # ---- What the device hands over ----

    def allocate(self, tensor: Tensor) -> None:
        if self.on_uninitialised and tensor.numel():
            if capture := self.capture:
                capture.add_allocation(tensor, self.on_uninitialised)
            else:
                self.on_uninitialised(tensor)

    def run(self, operation: Operation) -> Any:
        if operation.wait is Wait.WAITS:
            self.object_to_waiting(operation.name)
        if capture := self.capture:
            return capture.add_op(operation)
        with contextlib.ExitStack() as observing:
            for observer in self._op_observers:
                observing.enter_context(observer(operation))
            operation.result = operation.function(*operation.args, **operation.kwargs)
        for tensor in operation.tensors:
            is_dense = tensor.is_cuda and tensor.layout is torch.strided
            if is_dense and not any(needs(tensor) for needs in self._op_observers.values()):
                backend.watch(tensor.untyped_storage().data_ptr(), False)
        return operation.result

    def order(self, call: StreamCall) -> None:
        is_captured = [capture.takes(call) for capture in self.captures]
        if self.on_stream_call and not any(is_captured):
            self.on_stream_call(call)

    def object_to_waiting(self, op: str) -> None:
        message = f"called a synchronizing CUDA operation: {op}"
        if self.sync_debug_mode == SYNC_DEBUG_MODES.index("error"):
            raise RuntimeError(message)
        if self.sync_debug_mode:
            warnings.warn(message, stacklevel=4)
