"""Puts the virtual GPU together, and takes it away again."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

import torch

from lanecheck._virtual_gpu import torch_private
from lanecheck._virtual_gpu.patching import Patches
from lanecheck.declarations import Language
from lanecheck.emulator import device_for, reaching
from lanecheck.profiles import Profile

if TYPE_CHECKING:
    from lanecheck._virtual_gpu.gpu import VirtualGpu

_one_at_a_time = threading.Lock()
_for_life = Patches()  # never closed


def virtual_gpu(
    profile: Profile | str | os.PathLike[str], execute: bool = True, language: str = "triton"
) -> contextlib.AbstractContextManager["VirtualGpu"]:
    """In this block, torch and Triton see the profile's GPU, in every thread.

    With `execute=False`, launches are built and none runs.
    """
    return _installed(profile, execute, Language(language), is_for_life=False)


def install(profile: Profile, language: str) -> "VirtualGpu":
    """A virtual GPU for the life of the process, which never looks for a real one."""
    from lanecheck._virtual_gpu import triton_probes

    gpu = _for_life.enter_context(_installed(profile, True, Language(language), is_for_life=True))
    triton_probes.settle_for_life(_for_life)
    return gpu


@contextlib.contextmanager
def _installed(
    profile: Profile | str | os.PathLike[str], execute: bool, language: Language, is_for_life: bool
) -> Iterator["VirtualGpu"]:
    device = device_for(profile, language, execute)
    # Imported late, since that builds the device. A process that only plans a run needs none.
    from lanecheck._virtual_gpu import handover
    from lanecheck._virtual_gpu.compiler import installing as compiler
    from lanecheck._virtual_gpu.compiler.switching import take_leave
    from lanecheck._virtual_gpu.gpu import VirtualGpu

    if not _one_at_a_time.acquire(blocking=False):
        raise RuntimeError("there is a virtual GPU already, and they cannot be nested")
    with Patches() as patches:
        patches.callback(_one_at_a_time.release)
        beside_a_real_gpu = not is_for_life and _start_the_real_gpu()
        patches.callback(take_leave, beside_a_real_gpu)
        gpu = VirtualGpu(patches.enter_context(device.taking_launches(language, has_cuda=True)))
        patches.enter_context(handover.plugged_in(gpu, beside_a_real_gpu))
        _answer_for(gpu, patches)
        compiler.stand_in(gpu, patches)
        patches.callback(_restore_default_device, torch_private.default_device())
        yield gpu


@functools.cache
def _start_the_real_gpu() -> bool:
    """torch starts CUDA only once, and would later take the virtual GPU's start for that."""
    if not torch.cuda.is_available():
        return False
    torch.cuda.init()
    return True


def _answer_for(gpu: "VirtualGpu", patches: Patches) -> None:
    from lanecheck._virtual_gpu import (
        attention,
        autograd,
        cuda_api,
        custom_ops,
        distributed,
        driver_stub,
        graphs,
        launches,
        management,
        memory,
        memory_pools,
        prebuilt_calls,
        streams,
        triton_blas,
        triton_probes,
    )

    gpu.device.driver = functools.partial(launches.submit, gpu)
    gpu.device.find_allocation = memory.storage_at
    patches.enter_context(reaching(memory.is_virtual))
    memory.stand_in(gpu.device.properties.total_memory, patches)
    apis = (autograd, cuda_api, custom_ops, distributed, graphs, management, streams)
    for_extensions = (driver_stub, prebuilt_calls)
    for api in (*apis, *for_extensions, attention, memory_pools, triton_blas, triton_probes):
        api.stand_in(gpu, patches)


def _restore_default_device(device: torch.device | None) -> None:
    if torch_private.default_device() != device:
        torch.set_default_device(device)
