"""The structures of runtime/runtime.h that Python fills in or reads."""

import ctypes
import enum
from ctypes import POINTER, c_char_p, c_int32, c_uint32, c_uint64, c_void_p


class Outcome(enum.IntEnum):
    FINISHED = 0
    GLOBAL_OUT_OF_BOUNDS = 1
    SHARED_OUT_OF_BOUNDS = 2
    PAST_BUFFER_DESCRIPTOR = 3
    TRAPPED = 4
    UNSUPPORTED = 5


class Region(ctypes.Structure):
    _fields_ = (("begin", c_uint64), ("end", c_uint64))


class Fault(ctypes.Structure):
    _fields_ = (
        ("address", c_uint64),
        ("detail", c_char_p),
        ("site", c_int32),
        ("bytes", c_int32),
        ("is_write", c_int32),
        ("thread", c_int32),
        ("workgroup", c_uint32 * 3),
    )


class LaunchRecord(ctypes.Structure):
    _fields_ = (
        ("arguments", c_char_p),
        ("regions", POINTER(Region)),
        ("region_of_site", POINTER(c_int32)),
        ("shared", POINTER(ctypes.c_char)),
        ("stacks", c_void_p),
        ("stack_bytes", c_uint64),
        ("region_count", c_int32),
        ("shared_bytes", c_int32),
        ("waves", c_int32),
        ("wave_size", c_int32),
        ("fp8_is_fnuz", c_int32),
        ("dot_flushes_subnormals", c_int32),
        ("grid", c_uint32 * 3),
        ("fault", Fault),
    )
