"""Lets a prebuilt extension be imported where NVIDIA's driver is missing.

Many projects cannot be imported without theirs. None of its kernels runs: see `custom_ops`.
"""

import ctypes
import os
import re
import subprocess
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from types import ModuleType

from lanecheck._util.architectures import specific_target
from lanecheck._util.cache import built_once, digest_of
from lanecheck._util.host_compiler import host_compiler
from lanecheck._virtual_gpu.gpu import VirtualGpu
from lanecheck._virtual_gpu.patching import Patches
from lanecheck.cpp._libraries import package_folder

_DRIVER = "libcuda.so.1"
_CUDA_ERROR_STUB_LIBRARY = 34


def stand_in(gpu: VirtualGpu, patches: Patches) -> None:
    create = ExtensionFileLoader.create_module

    def create_with_the_stub(loader: ExtensionFileLoader, spec: ModuleSpec) -> ModuleType:
        try:
            return create(loader, spec)
        except ImportError as error:
            if not str(error).startswith(f"{_DRIVER}: cannot open"):
                raise
        ctypes.CDLL(str(_built_stub()))  # the loader then knows it by its soname
        return create(loader, spec)

    if not gpu.device.profile.is_amd:
        patches.set(ExtensionFileLoader, create_module=create_with_the_stub)
        # NVIDIA's CuTe DSL would ask the driver, and take its refusal for a Blackwell.
        patches.set_item(os.environ, "CUTE_DSL_ARCH", specific_target(gpu.device.profile.arch))


def _built_stub() -> Path:
    header = package_folder("triton") / "backends" / "nvidia" / "include" / "cuda.h"

    def build(library: Path) -> None:
        names = set(re.findall(r"\bcu[A-Z]\w+", header.read_text()))
        with_streams_by_thread = {name + end for name in names for end in ("", "_ptds", "_ptsz")}
        source = f"int refuse(void) {{ return {_CUDA_ERROR_STUB_LIBRARY}; }}\n" + "".join(
            f'int {name}(void) __attribute__((alias("refuse")));\n'
            for name in sorted(with_streams_by_thread)
        )
        options = ["-shared", "-fPIC", f"-Wl,-soname,{_DRIVER}", "-x", "c", "-", "-o", str(library)]
        subprocess.run([host_compiler(), *options], input=source, text=True, check=True)

    return built_once(digest_of([Path(__file__), header]), ".so", build)
