"""Host code asks torch which card it is on. Without the card, the profile answers."""

import contextlib
import os
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode

from lanecheck.profiles import Profile

_NVIDIA_STATIC_LIMIT = 48 * 1024  # bytes of shared memory that a kernel gets without asking


@contextlib.contextmanager
def answer_as(profile: Profile) -> Iterator[None]:
    major, minor = _capability(profile)
    properties = SimpleNamespace(
        name=profile.device_names[0],
        gcnArchName=profile.arch,
        major=major,
        minor=minor,
        multi_processor_count=profile.compute_units,
        warp_size=profile.wave_size,
        shared_memory_per_block=profile.shared_memory if profile.is_amd else _NVIDIA_STATIC_LIMIT,
        shared_memory_per_block_optin=profile.shared_memory,
    )
    # What matters to host code is which of the two is None.
    hip, cuda = ("7.2", None) if profile.is_amd else (None, "13.0")
    with (
        mock.patch.dict(os.environ, {"FLYDSL_GPU_ARCH": profile.arch}),
        mock.patch.multiple(torch.version, hip=hip, cuda=cuda),
        mock.patch.multiple(
            torch.cuda,
            current_device=_always(0),
            current_stream=_always(SimpleNamespace(cuda_stream=0)),
            device=_always(contextlib.nullcontext()),
            get_device_capability=_always((major, minor)),
            get_device_name=_always(properties.name),
            get_device_properties=_always(properties),
            synchronize=_always(None),
        ),
    ):
        yield


class TensorsAsIfOnTheCard(TorchFunctionMode):
    """For wrappers that assert `x.is_cuda`, or that allocate with `device="cuda"`."""

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if getattr(func, "__self__", None) is torch.Tensor.is_cuda:
            return args[0].is_cpu
        if str(kwargs.get("device")).startswith("cuda"):
            kwargs = kwargs | {"device": "cpu"}
        return func(*args, **kwargs)


def _always(answer: Any) -> Callable[..., Any]:
    return lambda *arguments, **keywords: answer


def _capability(profile: Profile) -> tuple[int, int]:
    """(9, 0) for sm_90, and for gfx90a too: AMD's names end in a stepping."""
    digits = profile.arch[3:-1] if profile.is_amd else profile.arch[3:]
    return int(digits[:-1]), int(digits[-1])
