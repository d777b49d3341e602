"""Takes the calls that a prebuilt extension makes to CUDA's or HIP's runtime, or to the driver.

These know nothing of the virtual GPU. They would answer with an error, on which an extension may
exit, or which it may ignore and leave its outputs unwritten. So a question about the GPU
gets the profile's answer, and any other call is a gap.
"""

import atexit
import contextlib
import ctypes
import re
import sys
from collections.abc import Callable
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from lanecheck._virtual_gpu.gpu import VirtualGpu
from lanecheck._virtual_gpu.import_slots import reaches, slots_of
from lanecheck._virtual_gpu.patching import Patches, always
from lanecheck.emulator import Unsupported

_ONE_OF_EACH = ("cudaGetDevice", "hipGetDevice", "cuInit")
_MARK_OF_OUR_RUNTIME = "lanecheck_serves_this_runtime"  # to which `lanecheck cc` links
_OF_A_VENDOR = re.compile(r"(__)?(cuda|hip|cu)[A-Z]")
_NEEDS_NO_GPU = re.compile(r"__\w+(Register|Unregister)|\w+GetError(String|Name)")
_SUCCESS, _INVALID_DEVICE, _NOT_SUPPORTED = 0, 101, 801  # in all three
# By their numbers in cudaDeviceAttr.
_PROPERTIES = {
    1: "max_threads_per_block",
    8: "shared_memory_per_block",
    10: "warp_size",
    16: "multi_processor_count",
    38: "L2_cache_size",
    39: "max_threads_per_multi_processor",
    75: "major",
    76: "minor",
    81: "shared_memory_per_multiprocessor",
    82: "regs_per_multiprocessor",
    97: "shared_memory_per_block_optin",
}
_INT, _INT_POINTER = ctypes.c_int, ctypes.POINTER(ctypes.c_int)


def stand_in(gpu: VirtualGpu, patches: Patches) -> None:
    create, load_library = ExtensionFileLoader.create_module, torch.ops.load_library
    runtime = _Runtime(gpu, patches.enter_context(Patches()))

    def create_and_take_over(loader: ExtensionFileLoader, spec: ModuleSpec) -> ModuleType:
        module = create(loader, spec)
        runtime.take_the_calls_of(loader.path)
        return module

    def load_and_take_over(path: str) -> None:
        load_library(path)
        runtime.take_the_calls_of(path)

    for path in (*_imported_extensions(), *torch.ops.loaded_libraries):
        runtime.take_the_calls_of(path)
    patches.set(ExtensionFileLoader, create_module=create_and_take_over)
    patches.set(torch.ops, load_library=load_and_take_over)


def _imported_extensions() -> list[str]:
    modules = [each for each in list(sys.modules.values()) if isinstance(each, ModuleType)]
    # A lazy module would load itself on an ordinary look at it.
    loaders = [object.__getattribute__(each, "__dict__").get("__loader__") for each in modules]
    return [each.path for each in loaders if isinstance(each, ExtensionFileLoader)]


class _Runtime:
    def __init__(self, gpu: VirtualGpu, patches: Patches) -> None:
        self._gpu, self._patches = gpu, patches
        atexit.register(patches.close)  # since an extension's destructors outlive Python
        patches.callback(atexit.unregister, patches.close)

    def take_the_calls_of(self, library: str) -> None:
        if not reaches(library, *_ONE_OF_EACH) or reaches(library, _MARK_OF_OUR_RUNTIME):
            return
        for slot in slots_of(library):
            if _OF_A_VENDOR.match(slot.name) and not _NEEDS_NO_GPU.match(slot.name):
                function = self._function_for(slot.name, Path(library).name)
                self._patches.enter_context(slot.pointing_at(function))

    def _function_for(self, name: str, library: str) -> Any:
        def refuse(call: str = name) -> int:
            with contextlib.suppress(Unsupported):
                self._gpu.cannot(f"{call}, called by the compiled extension {library}")
            if self._gpu.on_stop:
                self._gpu.on_stop()  # now, since the extension may end the process
            return _NOT_SUPPORTED

        def read_attribute(value: Any, attribute: int, device: int) -> int:
            figure = getattr(self._gpu.device.properties, _PROPERTIES.get(attribute, ""), None)
            if figure is None:
                return refuse(f"{name} of attribute {attribute}")
            return _INVALID_DEVICE if device else _store(value, figure)

        if name == "cudaDeviceGetAttribute":  # HIP numbers its attributes otherwise
            return _c_function(read_attribute, _INT_POINTER, _INT, _INT)
        match name.removeprefix("cuda").removeprefix("hip"):
            case "GetDeviceCount":
                return _c_function(lambda count: _store(count, 1), _INT_POINTER)
            case "GetDevice":
                return _c_function(lambda device: _store(device, 0), _INT_POINTER)
            case "SetDevice":
                return _c_function(lambda device: _INVALID_DEVICE if device else _SUCCESS, _INT)
            case "GetLastError" | "PeekAtLastError":  # a call that we refused is a gap already
                return _c_function(always(_SUCCESS))
        return _c_function(refuse)


def _c_function(function: Callable[..., int], *parameters: Any) -> Any:
    return ctypes.CFUNCTYPE(_INT, *parameters)(function)


def _store(pointer: Any, value: int) -> int:
    pointer[0] = value
    return _SUCCESS
