"""One kernel launch, as a front end hands it over."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Argument:
    name: str
    value: Any


@dataclass(frozen=True, kw_only=True)
class Launch:
    kernel: str
    source_file: str
    build_id: str  # equal for launches of the same compiled code
    read_ir: Callable[[], str] = field(repr=False)
    grid: tuple[int, ...]
    waves: int  # per workgroup
    wave_size: int
    shared_memory: int
    arguments: tuple[Argument, ...] = field(repr=False)
