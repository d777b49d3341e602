"""A kernel built for the host, and how a launch runs it."""

import ctypes
import functools
import mmap
import threading
from collections.abc import Sequence

import torch

from lanecheck.emulator import toolchain
from lanecheck.emulator.errors import MemoryFault, Unsupported
from lanecheck.emulator.fault_messages import describe_fault
from lanecheck.emulator.float_literals import FLOAT_DTYPES
from lanecheck.emulator.launch import Argument, Launch
from lanecheck.emulator.retarget import MAX_FRAME_BYTES, retarget
from lanecheck.emulator.runtime_types import LaunchRecord, Outcome, Region
from lanecheck.profiles import Profile

_STACK_BYTES = 2 * MAX_FRAME_BYTES
_MAP_NORESERVE = 0x4000  # Python names it only from 3.13
_SLOT_BYTES = 8
_one_launch_at_a_time = threading.Lock()  # launches share the stacks


class Program:
    def __init__(self, gpu_ir: str) -> None:
        self._kernel = retarget(gpu_ir)
        ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)  # the library finds expf and its kin here
        self._library = ctypes.CDLL(str(toolchain.build_library(self._kernel.ir)))
        regions = [-1 if site.parameter is None else site.parameter for site in self._kernel.sites]
        self._region_of_site = (ctypes.c_int32 * len(regions))(*regions)

    def run(self, launch: Launch, profile: Profile, reachable: Sequence[torch.Tensor]) -> None:
        """`reachable` are tensors that the kernel may reach through pointers that it loads."""
        types = self._kernel.parameter_types
        if len(launch.arguments) != len(types):
            raise Unsupported("an argument that Triton expands on the host: a tensor descriptor?")
        slots = map(_pack, launch.arguments, types)
        regions = [_region(argument.value) for argument in launch.arguments]
        regions += map(_region, reachable)
        stacks = _stacks(launch.waves * launch.wave_size + 1)  # the last is the scheduler's
        record = LaunchRecord(
            arguments=b"".join(slots),
            regions=(Region * len(regions))(*regions),
            region_count=len(regions),
            region_of_site=self._region_of_site,
            shared=ctypes.create_string_buffer(launch.shared_memory),
            shared_bytes=launch.shared_memory,
            stacks=ctypes.addressof(ctypes.c_char.from_buffer(stacks)),
            stack_bytes=_STACK_BYTES,
            waves=launch.waves,
            wave_size=launch.wave_size,
            fp8_is_fnuz=profile.native_fp8 == "fnuz",
            dot_flushes_subnormals=profile.dot_flushes_subnormals,
            grid=tuple(launch.grid),
        )
        with _one_launch_at_a_time:
            outcome = Outcome(self._library.lanecheck_launch(ctypes.byref(record)))
        if outcome is not Outcome.FINISHED:
            raise describe_fault(outcome, record.fault, launch, self._kernel)


@functools.cache
def _stacks(count: int) -> mmap.mmap:
    """Address space only: a page costs memory once a lane touches it."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
    stacks = mmap.mmap(-1, count * _STACK_BYTES, flags=flags)
    stacks.madvise(mmap.MADV_NOHUGEPAGE)
    return stacks


def _pack(argument: Argument, type_name: str) -> bytes:
    value = argument.value
    if isinstance(value, torch.Tensor):
        if value.device.type != "cpu":
            raise MemoryFault(f"{argument.name} is on {value.device}; emulation takes CPU tensors")
        value = value.data_ptr()
    elif type_name in FLOAT_DTYPES:
        as_bytes = torch.tensor([value], dtype=FLOAT_DTYPES[type_name]).view(torch.uint8)
        return bytes(as_bytes.tolist()).ljust(_SLOT_BYTES, b"\0")
    return (int(value or 0) % 2**64).to_bytes(_SLOT_BYTES, "little")


def _region(value: object) -> Region:
    """The whole storage: a kernel that is given a view may index past it on purpose."""
    if not isinstance(value, torch.Tensor):
        return Region()
    storage = value.untyped_storage()
    return Region(storage.data_ptr(), storage.data_ptr() + storage.nbytes())
