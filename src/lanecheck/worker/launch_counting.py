"""Counts the kernels that an implementation launches on a card. With none, nothing can pass."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile

from lanecheck.cpp.backend import launch_listeners
from lanecheck.implementations import Language

_TORCHS_OWN = ("at::", "Memcpy", "Memset")


def counting_launches(
    language: Language, count: Callable[[], None]
) -> contextlib.AbstractContextManager[None]:
    has_hooks = language in (Language.TRITON, Language.CPP)
    return _through_hooks(count) if has_hooks else _through_the_profiler(count)


@contextlib.contextmanager
def _through_hooks(count: Callable[[], None]) -> Iterator[None]:
    from triton import knobs

    def on_launch(metadata: Any) -> None:
        count()

    knobs.runtime.launch_enter_hook.add(on_launch)
    launch_listeners.append(count)
    try:
        yield
    finally:
        knobs.runtime.launch_enter_hook.remove(on_launch)
        launch_listeners.remove(count)


@contextlib.contextmanager
def _through_the_profiler(count: Callable[[], None]) -> Iterator[None]:
    with profile(activities=[ProfilerActivity.CUDA]) as recorded:
        yield
    for event in recorded.events() or ():
        ran_on_the_card = event.device_type == torch.autograd.DeviceType.CUDA
        if ran_on_the_card and not any(mark in event.name for mark in _TORCHS_OWN):
            count()
