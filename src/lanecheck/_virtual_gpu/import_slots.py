"""The slots through which a loaded library calls the functions of others: its GOT."""

import contextlib
import ctypes
import functools
import mmap
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_RELOCATION = re.compile(r"^(\w+) R_\w+_(?:JUMP_SLOT|GLOB_DAT) +(\w+)(?:@(\w\S*))?$", re.MULTILINE)
_RTLD_DI_LINKMAP = 2
_libc = ctypes.CDLL(None)


@dataclass(frozen=True)
class Slot:
    address: int
    name: str
    version: str  # of the symbol, which tells whose it is

    @contextlib.contextmanager
    def pointing_at(self, function: Any) -> Iterator[None]:
        """`function` is one of ctypes. The slot's page stays writable."""
        page = ctypes.c_void_p(self.address - self.address % mmap.PAGESIZE)
        _libc.mprotect(page, ctypes.c_size_t(mmap.PAGESIZE), mmap.PROT_READ | mmap.PROT_WRITE)
        target = ctypes.c_void_p.from_address(self.address)
        own, target.value = target.value, ctypes.cast(function, ctypes.c_void_p).value
        try:
            yield
        finally:
            target.value = own


@functools.cache
def can_reach(library: str, *functions: str) -> bool:
    """Whether it is linked to any of them, however indirectly. This is quick to tell."""
    loaded = _loaded(library)
    return any(hasattr(loaded, name) for name in functions)


@functools.cache
def slots_of(library: str) -> list[Slot]:
    link_map = ctypes.POINTER(ctypes.c_size_t)()  # whose first field is the library's base
    handle = ctypes.c_void_p(_loaded(library)._handle)
    _libc.dlinfo(handle, _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    listing = subprocess.check_output(["objdump", "--dynamic-reloc", library], text=True)
    return [
        Slot(link_map[0] + int(offset, 16), name, version)
        for offset, name, version in _RELOCATION.findall(listing)
    ]


def _loaded(library: str) -> ctypes.CDLL:
    return ctypes.CDLL(os.path.abspath(library), mode=os.RTLD_NOLOAD)
