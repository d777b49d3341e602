"""Builds extensions that are linked to a vendor's libraries, as those of a wheel are."""

import subprocess
import sysconfig
from pathlib import Path

import pytest

HEADERS = Path(sysconfig.get_path("include"))
needs_pythons_headers = pytest.mark.skipif(
    not (HEADERS / "Python.h").exists(), reason="Python's headers are missing"
)
NO_DRIVER = 35

_RUNTIME = f"""
int API(GetDevice)(int *device) {{ return {NO_DRIVER}; }}
int API(DeviceGetAttribute)(int *value, int attribute, int device) {{ return {NO_DRIVER}; }}
int API(LaunchKernel)(void) {{ return {NO_DRIVER}; }}
int cuInit(unsigned flags) {{ return {NO_DRIVER}; }}
"""
_EXTENSION = """
#include <Python.h>
int API(GetDevice)(int *), API(DeviceGetAttribute)(int *, int, int), API(LaunchKernel)(void);

static PyObject *attribute_or_exit(PyObject *module, PyObject *number) {
    int device = -1, value = -1;
    if (API(GetDevice)(&device) || API(DeviceGetAttribute)(&value, PyLong_AsLong(number), device))
        exit(1);
    return PyLong_FromLong(value);
}
int launch(void) { return API(LaunchKernel)(); }
static PyObject *launch_unchecked(PyObject *module, PyObject *none) {
    return PyLong_FromLong(launch());
}
static PyMethodDef functions[] = {
    {"attribute_or_exit", attribute_or_exit, METH_O}, {"launch", launch_unchecked, METH_NOARGS}, {0}
};
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "prebuilt", 0, -1, functions};
PyObject *PyInit_prebuilt(void) { return PyModule_Create(&definition); }
"""
_SYMBOL_VERSIONS = {
    "cuda": "libcudart.so.13 { global: cuda*; };",
    "hip": "hip_4.2 { global: hip*; };",
    "cu": "{ global: *; };",  # the driver
}


def build(source, library, *options):
    command = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-x", "none", *options, "-o", library]
    subprocess.run(command, input=source, text=True, check=True)


def build_extension(folder, api="cuda", *options):
    """`prebuilt.so`, on a runtime whose every call fails as it does with no driver."""
    runtime, versions = folder / "runtime.so", folder / "versions"
    versions.write_text(_SYMBOL_VERSIONS[api])
    names = f"-DAPI(name)={api}##name"
    build(_RUNTIME, runtime, names, f"-Wl,--version-script={versions}")
    build(_EXTENSION, folder / "prebuilt.so", names, f"-I{HEADERS}", runtime, *options)
    return folder / "prebuilt.so"
