"""The slots through which a loaded library calls the functions of others: its GOT.

They are read from its ELF tables in memory, since its file may have been replaced or deleted.
"""

import contextlib
import ctypes
import functools
import itertools
import mmap
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_RTLD_DI_LINKMAP = 2
_DT_PLTRELSZ, _DT_STRTAB, _DT_SYMTAB, _DT_RELA, _DT_RELASZ, _DT_JMPREL = 2, 5, 6, 7, 8, 23
_LINK_MAP = struct.Struct("<QQQ")  # base, name, dynamic section
_DYNAMIC_ENTRY = struct.Struct("<qQ")  # tag, value
_RELOCATION = struct.Struct("<QIIq")  # offset, type, symbol, addend
_SYMBOL = struct.Struct("<IBBHQQ")  # name, info, visibility, section, value, size
_libc = ctypes.CDLL(None)


@dataclass(frozen=True)
class Slot:
    address: int
    name: str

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
def reaches(library: str, *symbols: str) -> bool:
    """Whether it is linked to any of them, however indirectly. This is quick to tell."""
    loaded = _loaded(library)
    return any(hasattr(loaded, name) for name in symbols)


@functools.cache
def slots_of(library: str) -> list[Slot]:
    handle, link_map = ctypes.c_void_p(_loaded(library)._handle), ctypes.c_size_t()
    _libc.dlinfo(handle, _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    base, _, dynamic_section = _read(_LINK_MAP, link_map.value)
    entries = (_read(_DYNAMIC_ENTRY, dynamic_section, index) for index in itertools.count())
    tables = dict(itertools.takewhile(lambda entry: entry[0], entries))
    return [
        Slot(base + offset, name)
        for table, size in ((_DT_JMPREL, _DT_PLTRELSZ), (_DT_RELA, _DT_RELASZ))
        for offset, _, symbol, _ in _relocations(tables.get(table, 0), tables.get(size, 0))
        if symbol and (name := _imported_name(tables, symbol))
    ]


def _loaded(library: str) -> ctypes.CDLL:
    return ctypes.CDLL(os.path.abspath(library), mode=os.RTLD_NOLOAD)


def _relocations(address: int, size: int) -> Iterator[tuple[int, ...]]:
    return _RELOCATION.iter_unpack(ctypes.string_at(address, size))


def _imported_name(tables: dict[int, int], symbol: int) -> str | None:
    name, _, _, section, _, _ = _read(_SYMBOL, tables[_DT_SYMTAB], symbol)
    return None if section else ctypes.string_at(tables[_DT_STRTAB] + name).decode()


def _read(layout: struct.Struct, address: int, index: int = 0) -> tuple[Any, ...]:
    return layout.unpack(ctypes.string_at(address + index * layout.size, layout.size))
