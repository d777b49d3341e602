"""What lanecheck knows of each GPU architecture: one row of a table, or what its name tells."""

import enum
import re
from dataclasses import dataclass
from typing import cast


class MatrixUnit(enum.IntEnum):
    """The models of how matrix instructions round their sums, numbered as in the emulator."""

    UNMODELLED = 0
    AMPERE = 1
    HOPPER = 2
    CDNA2 = 3
    CDNA3 = 4


@dataclass(frozen=True, kw_only=True)
class Figures:
    """These are what host code is told of an arch's best known GPU. No verdict rests on them."""

    memory_gib: int
    l2_mib: int
    clock_mhz: int
    memory_mhz: int
    bus_bits: int
    registers: int = 65536  # of one multiprocessor, as are the next two
    threads: int = 2048
    blocks: int = 32
    pci_model: int = 0  # only AMD's library is asked for it


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """A row holds what an arch settles for every GPU that has it."""

    native_fp8: str
    shared_kib: int  # the most that one workgroup can have
    short_fp32_dot: str | None = None  # the matrix unit's format for truncated fp32
    binds_profiles: bool = True  # whether a profile that contradicts those three is refused
    dot2_flushes_subnormals: bool = False  # V_DOT2, whatever the matrix unit does
    matrix_unit: MatrixUnit = MatrixUnit.UNMODELLED
    is_emulated: bool = True  # for Triton and FlyDSL. C++ is, for any arch that clang knows.
    figures: Figures | None = None


# fmt: off
KNOWN = {
    "gfx908": Architecture(native_fp8="none", shared_kib=64, is_emulated=False),
    "gfx90a": Architecture(
        native_fp8="none", shared_kib=64,
        matrix_unit=MatrixUnit.CDNA2, dot2_flushes_subnormals=True,
        figures=Figures(memory_gib=64, l2_mib=8, clock_mhz=1700, memory_mhz=1600, bus_bits=4096,
                        registers=131072, pci_model=0x740F)),
    "gfx942": Architecture(
        native_fp8="fnuz", shared_kib=64, short_fp32_dot="xf32",
        matrix_unit=MatrixUnit.CDNA3, dot2_flushes_subnormals=True,
        figures=Figures(memory_gib=192, l2_mib=4, clock_mhz=2100, memory_mhz=1300, bus_bits=8192,
                        registers=131072, pci_model=0x74A1)),
    "gfx950": Architecture(
        native_fp8="ocp", shared_kib=160,
        figures=Figures(memory_gib=288, l2_mib=4, clock_mhz=2400, memory_mhz=2000, bus_bits=8192,
                        registers=131072, pci_model=0x75A3)),
    "gfx1100": Architecture(
        native_fp8="none", shared_kib=64,
        figures=Figures(memory_gib=24, l2_mib=6, clock_mhz=2500, memory_mhz=1250, bus_bits=384,
                        registers=196608, pci_model=0x744C)),
    "gfx1151": Architecture(
        native_fp8="none", shared_kib=64,
        figures=Figures(memory_gib=64, l2_mib=2, clock_mhz=2900, memory_mhz=1000, bus_bits=256,
                        registers=196608, pci_model=0x1586)),
    "gfx1201": Architecture(
        native_fp8="ocp", shared_kib=64,
        figures=Figures(memory_gib=16, l2_mib=8, clock_mhz=2970, memory_mhz=1258, bus_bits=256,
                        registers=196608, pci_model=0x7550)),
    "sm_80": Architecture(
        native_fp8="none", shared_kib=163, short_fp32_dot="tf32", matrix_unit=MatrixUnit.AMPERE,
        figures=Figures(memory_gib=80, l2_mib=40, clock_mhz=1410, memory_mhz=1593, bus_bits=5120)),
    "sm_86": Architecture(
        native_fp8="none", shared_kib=99, short_fp32_dot="tf32",
        figures=Figures(memory_gib=48, l2_mib=6, clock_mhz=1740, memory_mhz=7251, bus_bits=384,
                        threads=1536, blocks=16)),
    "sm_89": Architecture(  # Users' profiles of it are older than this row, and must still load.
        native_fp8="ocp", shared_kib=99, short_fp32_dot="tf32", binds_profiles=False,
        figures=Figures(memory_gib=48, l2_mib=96, clock_mhz=2520, memory_mhz=9001, bus_bits=384,
                        threads=1536, blocks=24)),
    "sm_90": Architecture(
        native_fp8="ocp", shared_kib=227, short_fp32_dot="tf32", matrix_unit=MatrixUnit.HOPPER,
        figures=Figures(memory_gib=80, l2_mib=50, clock_mhz=1980, memory_mhz=2619, bus_bits=5120)),
    "sm_100": Architecture(
        native_fp8="ocp", shared_kib=227, short_fp32_dot="tf32", is_emulated=False,
        figures=Figures(memory_gib=180, l2_mib=126, clock_mhz=1965, memory_mhz=3996,
                        bus_bits=8192)),
}
# fmt: on


def matrix_unit(arch: str) -> MatrixUnit:
    return KNOWN[arch].matrix_unit if arch in KNOWN else MatrixUnit.UNMODELLED


def is_emulated(arch: str) -> bool:
    return arch in KNOWN and KNOWN[arch].is_emulated


def figures(arch: str) -> Figures | None:
    return KNOWN[arch].figures if arch in KNOWN else None


def family_figures(arch: str) -> Figures:
    """These stand in where lanecheck must give a figure, and the arch has none."""
    relative = "gfx1100" if _is_gfx10_or_later(arch) else "gfx90a" if is_amd(arch) else "sm_80"
    return cast(Figures, figures(relative))


def is_amd(arch: str) -> bool:
    return arch.startswith("gfx")


def capability(arch: str) -> tuple[int, int]:
    """This is (9, 0) for sm_90, and for gfx90a too: AMD's names end in a stepping."""
    digits = arch.removeprefix("gfx")[:-1] if is_amd(arch) else arch.removeprefix("sm_")
    return int(digits[:-1]), int(digits[-1], 16)


def sm_number(arch: str) -> int:
    """This is 90 for sm_90, and 0 for AMD's."""
    return 0 if is_amd(arch) else int(arch.removeprefix("sm_"))


def specific_target(arch: str) -> str:
    """Names NVIDIA's target with all of the arch's own features. These began with sm_90a."""
    return re.sub(r"^(sm_90|sm_\d{3})$", r"\1a", arch)


def wave_sizes(arch: str) -> tuple[int, ...]:
    return (32, 64) if _is_gfx10_or_later(arch) else (64,) if is_amd(arch) else (32,)


def units_counted_as_one(arch: str) -> int:
    """From gfx10 on, the driver counts pairs of compute units."""
    return 2 if _is_gfx10_or_later(arch) else 1


def reserved_shared_memory(arch: str) -> int:
    """From sm_80 on, a multiprocessor has this many bytes more than a workgroup can have."""
    return 1024 if sm_number(arch) >= 80 else 0


def is_rdna(arch: str) -> bool:
    return _is_gfx10_or_later(arch) and capability(arch) < (12, 5)


def _is_gfx10_or_later(arch: str) -> bool:
    return is_amd(arch) and capability(arch)[0] >= 10
