"""Calls an implementation: on the card, in the emulator, or only as far as the compiler."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from lanecheck import emulator
from lanecheck.cpp.backend import launch_listeners
from lanecheck.emulator.hints import Hint, merged
from lanecheck.implementations import Language
from lanecheck.op import RETURNED, Arguments, OnAnotherDevice, Outputs
from lanecheck.targets import Evidence, Target
from lanecheck.worker.guarded import Guarded

_UNINITIALISED = (torch.empty, torch.empty_like, torch.empty_strided, Tensor.new_empty)


class ImplementationRaised(Exception):
    """Sets the implementation's exceptions, each the `error` of one of these, apart from ours."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@dataclass
class Observation:
    arguments: Arguments
    guarded: dict[str, Guarded]
    outputs: Outputs = field(default_factory=dict)
    launches: int = 0
    error: Exception | None = None


class Bench:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.is_hardware = target.evidence is Evidence.HARDWARE
        self.launches = 0
        self.hints: list[Hint] = []
        self.confined: tuple[Hint, ...] = ()
        self.may_be_broken = False  # after an illegal access, every later GPU call fails

    def reset(self, confined: tuple[Hint, ...]) -> None:
        self.launches, self.hints, self.confined = 0, [], confined

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Surrounds the implementation's import as well as its calls."""
        if self.is_hardware:
            yield from self._counting_real_launches()
            return
        if self.target.evidence is Evidence.EMULATED:
            # The laxer language. Each Triton launch is checked again.
            stand_in = emulator.emulate(self.target.profile, Language.CPP)
        else:
            stand_in = emulator.compile_only(self.target.profile)
        with stand_in as device:
            device.confine(*self.confined)
            try:
                yield
            finally:
                self.launches += len(device.launches)
                self.hints = merged(self.hints, device.hints)

    def _counting_real_launches(self) -> Iterator[None]:
        from triton import knobs

        def count(metadata: Any = None) -> None:
            self.launches += 1

        knobs.runtime.launch_enter_hook.add(count)
        launch_listeners.append(count)
        try:
            yield
        finally:
            knobs.runtime.launch_enter_hook.remove(count)
            launch_listeners.remove(count)

    def observe(self, function: Callable[..., Any], arguments: Arguments) -> Observation:
        """One call on guarded copies of the arguments. An exception is part of what is seen."""
        device = "cuda" if self.is_hardware else "cpu"
        guarded = {
            name: Guarded(value, device)
            for name, value in arguments.items()
            if isinstance(value, Tensor)
        }
        placed = {name: self._elsewhere(value) for name, value in arguments.items()}
        placed |= {name: copy.tensor for name, copy in guarded.items()}

        seen = Observation(arguments, guarded)
        launches_before = self.launches
        with self.active():
            try:
                with _PoisonedAllocations():
                    returned = function(**placed)
                if self.is_hardware:
                    torch.cuda.synchronize()
            except Exception as error:
                seen.error = error
        seen.launches = self.launches - launches_before

        if seen.error is None:
            seen.outputs = {name: copy.read_back() for name, copy in guarded.items()}
            if isinstance(returned, Tensor):
                seen.outputs[RETURNED] = returned.cpu()
        elif self.is_hardware and isinstance(seen.error, RuntimeError):
            self.may_be_broken = True
        return seen

    def _elsewhere(self, value: Any) -> Any:
        if not isinstance(value, OnAnotherDevice):
            return value
        return value.tensor.to("cpu" if self.is_hardware else "meta")


class _PoisonedAllocations(TorchFunctionMode):
    """Or an output that is never written could still hold the last call's right answer."""

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if func in _UNINITIALISED and result.is_floating_point():
            result.fill_(torch.nan)
        return result
