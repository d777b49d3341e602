"""Runs the code that Triton compiles for an AMD card on the CPU, lane by lane.

with emulate("mi210"):
    my_kernel[grid](x, out, n)  # on CPU tensors
"""

from lanecheck.emulator.device import Device, compile_only, emulate, why_not_emulated
from lanecheck.emulator.errors import EmulatorError, KernelFault, MemoryFault, Unsupported

__all__ = [
    "Device",
    "EmulatorError",
    "KernelFault",
    "MemoryFault",
    "Unsupported",
    "compile_only",
    "emulate",
    "why_not_emulated",
]
