"""Puts a stopped launch into words: file, line, argument and element."""

import linecache

import torch

from lanecheck.emulator.errors import KernelFault, MemoryFault, Unsupported
from lanecheck.emulator.launch import Argument, Launch
from lanecheck.emulator.provenance import source_lines
from lanecheck.emulator.retarget import HostKernel, Site
from lanecheck.emulator.runtime_types import Fault, Outcome


def describe_fault(outcome: Outcome, fault: Fault, launch: Launch, kernel: HostKernel) -> Exception:
    site = kernel.sites[fault.site]
    if outcome is Outcome.UNSUPPORTED:
        return Unsupported(f"{site.what} with {fault.detail.decode()}")

    wave, lane = divmod(fault.thread, launch.wave_size)
    where = "\n".join(
        [
            *_source_excerpts(site, launch, kernel),
            f"  in {launch.kernel}, program {tuple(fault.workgroup)}, wave {wave}, lane {lane}",
        ]
    )
    if outcome is Outcome.TRAPPED:
        return KernelFault(f"the kernel trapped\n{where}")

    access = f"{'write' if fault.is_write else 'read'} of {fault.bytes} bytes"
    if outcome is Outcome.SHARED_OUT_OF_BOUNDS:
        target = f"byte {fault.address} of the {launch.shared_memory} in shared memory"
    else:
        target = _global_target(fault.address, site, launch)
    if outcome is Outcome.PAST_BUFFER_DESCRIPTOR:
        return MemoryFault(
            f"{access} at {target}, by a buffer offset that is negative or too large:"
            f" the card would skip it silently\n{where}"
        )
    return MemoryFault(f"out-of-bounds {access} at {target}\n{where}")


def _source_excerpts(site: Site, launch: Launch, kernel: HostKernel) -> list[str]:
    lines = source_lines(kernel.metadata, site.location)
    excerpts = []
    for line in lines:
        # Triton's cache may hold this code under the name of an identical copy's file.
        file = launch.source_file if line.file == lines[-1].file else line.file
        excerpts.append(f"  {file}:{line.line}: {linecache.getline(file, line.line).strip()}")
    return excerpts


def _global_target(address: int, site: Site, launch: Launch) -> str:
    tensors = [arg for arg in launch.arguments if isinstance(arg.value, torch.Tensor)]
    if site.parameter is not None and isinstance(
        launch.arguments[site.parameter].value, torch.Tensor
    ):
        return _element(address, launch.arguments[site.parameter])
    nearest = min(tensors, key=lambda argument: abs(address - argument.value.data_ptr()))
    return f"address {address:#x}, in no argument; the nearest is {_element(address, nearest)}"


def _element(address: int, argument: Argument) -> str:
    tensor = argument.value
    distance = (address - tensor.data_ptr() + 2**63) % 2**64 - 2**63  # as a signed 64-bit number
    dtype = str(tensor.dtype).removeprefix("torch.")
    return (
        f"element {distance // tensor.element_size()} of {argument.name}"
        f" ({dtype} {list(tensor.shape)}, strides {list(tensor.stride())})"
    )
