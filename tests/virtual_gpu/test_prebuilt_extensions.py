"""An extension that was built for a real GPU can be imported, and its kernels are gaps."""

import ctypes.util
import importlib.util
import os
import re
import subprocess
import sys

import pytest
import torch
from cpp_gpus import CAN_EMULATE
from prebuilt_extension import HEADERS, NO_DRIVER, build, build_extension, needs_pythons_headers
from whole_programs import cc, run

from lanecheck import virtual_gpu
from lanecheck._virtual_gpu import prebuilt_calls
from lanecheck._watch.classify import classify
from lanecheck._watch.faults import Kind
from lanecheck.cpp._libraries import package_folder
from lanecheck.emulator import Unsupported

EXTENSION = """
#include <Python.h>
int cuInit(unsigned);
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "prebuilt"};
PyObject *PyInit_prebuilt(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "status", cuInit(0));
    return module;
}
"""
PROGRAM = """
import lanecheck
with lanecheck.virtual_gpu("h100"):
    import prebuilt
print(prebuilt.status)
"""
LOADS_A_LIBRARY = """
import ctypes, sys, lanecheck, torch
with lanecheck.virtual_gpu("h100"):
    torch.ops.load_library(sys.argv[1])
    print(ctypes.CDLL(sys.argv[1]).allocate())
"""
# As an H100 has them.
ATTRIBUTES = {
    "MaxThreadsPerBlock": 1024,
    "MaxSharedMemoryPerBlock": 49152,
    "WarpSize": 32,
    "MultiProcessorCount": 132,
    "L2CacheSize": 52428800,
    "MaxThreadsPerMultiProcessor": 2048,
    "ComputeCapabilityMajor": 9,
    "ComputeCapabilityMinor": 0,
    "MaxSharedMemoryPerMultiprocessor": 233472,
    "MaxRegistersPerMultiprocessor": 65536,
    "MaxSharedMemoryPerBlockOptin": 232448,
}


def imported(library):
    return importlib.util.module_from_spec(
        importlib.util.spec_from_file_location("prebuilt", library)
    )


@pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="the real driver is here")
@needs_pythons_headers
def test_it_is_imported_without_the_driver(tmp_path):
    driver = tmp_path / "driver.so"
    build("int cuInit(unsigned flags) { return 0; }", driver, "-Wl,-soname,libcuda.so.1")
    build(EXTENSION, tmp_path / "prebuilt.so", f"-I{HEADERS}", driver)
    program = f"import sys; sys.path.append({str(tmp_path)!r})\n{PROGRAM}"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "34\n", done.stderr


@needs_pythons_headers
def test_its_questions_about_the_gpu_get_the_profiles_answers(tmp_path):
    header = (package_folder("triton") / "backends/nvidia/include/driver_types.h").read_text()
    numbers = dict(re.findall(r"cudaDevAttr(\w+) += (\d+)", header))
    with virtual_gpu("h100", execute=False) as gpu:
        extension = imported(build_extension(tmp_path))
        answers = {name: extension.attribute_or_exit(int(numbers[name])) for name in ATTRIBUTES}
    assert (answers, gpu.device.stops) == (ATTRIBUTES, [])


@needs_pythons_headers
@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now,-z,relro", "-fno-plt"])
@pytest.mark.parametrize(("api", "profile"), [("cuda", "h100"), ("cu", "h100"), ("hip", "mi210")])
def test_a_launch_is_a_gap_only_within_the_block(tmp_path, monkeypatch, api, profile, binding):
    extension = imported(build_extension(tmp_path, api, binding))
    monkeypatch.setitem(sys.modules, "prebuilt", extension)
    (tmp_path / "prebuilt.so").unlink()  # as a build in a temporary folder does
    with virtual_gpu(profile, execute=False) as gpu:
        assert extension.launch() not in (0, NO_DRIVER)
    assert extension.launch() == NO_DRIVER
    (gap,) = gpu.device.stops
    assert gap.what == f"{api}LaunchKernel, called by the compiled extension prebuilt.so"


@needs_pythons_headers
def test_a_library_of_ops_is_taken_over_too(tmp_path):
    library = build_extension(tmp_path)
    with virtual_gpu("h100", execute=False) as gpu:
        torch.ops.load_library(str(library))
        ctypes.CDLL(library).launch()
    assert [type(stop) for stop in gpu.device.stops] == [Unsupported]


@pytest.mark.parametrize(
    "message",
    [
        "CUDA error: CUDA driver is a stub library",
        "CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`",
        "cuBLASLt error (runtime.hpp:53): 1 (the library was not initialized)",
        "cudnnHandle Create failed cudaGetDeviceCount(&count) != cudaSuccess",
        "function cuDeviceGet is not found",
        "Ninja build failed.\n/usr/bin/ld: cannot find -lcuda: No such file or directory",
    ],
)
def test_what_a_library_says_of_the_stub_is_a_gap(message):
    assert classify(RuntimeError(message), is_hardware=False).kind is Kind.GAP
    assert classify(RuntimeError(message), is_hardware=True).kind is Kind.CRASH


@pytest.mark.skipif(not CAN_EMULATE, reason="this machine cannot emulate")
def test_a_library_that_cc_has_built_keeps_its_runtime(tmp_path):
    source, library = tmp_path / "own.cu", tmp_path / "own.so"
    source.write_text('extern "C" int allocate() { void *p; return cudaMalloc(&p, 4); }')
    assert cc("h100", "-shared", "-Xcompiler", "-fPIC", source, "-o", library) == 0
    done = run(sys.executable, "-c", LOADS_A_LIBRARY, library)
    assert done.stdout == "0\n", done.stderr


def test_the_search_for_extensions_loads_no_lazy_module(tmp_path, monkeypatch):
    (tmp_path / "lazy.py").write_text("raise SystemExit")
    spec = importlib.util.spec_from_file_location("lazy", tmp_path / "lazy.py")
    lazy = importlib.util.module_from_spec(spec)
    importlib.util.LazyLoader(spec.loader).exec_module(lazy)
    monkeypatch.setitem(sys.modules, "lazy", lazy)
    prebuilt_calls._imported_extensions()
    assert type(lazy) is not type(sys)


def test_the_cute_dsl_is_told_the_arch(monkeypatch):
    monkeypatch.delenv("CUTE_DSL_ARCH", raising=False)
    with virtual_gpu("h100", execute=False):
        assert os.environ["CUTE_DSL_ARCH"] == "sm_90a"
    assert "CUTE_DSL_ARCH" not in os.environ


def test_to_share_memory_with_another_process_is_a_gap(gpu):
    with pytest.raises(Unsupported, match="another process"):
        torch.multiprocessing.reductions.reduce_tensor(torch.ones(1, device="cuda"))
