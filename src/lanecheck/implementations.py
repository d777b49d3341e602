"""How a kernel comes in: `@implements` on a function, in a file that `--impl` names."""

import enum
import hashlib
import importlib
import importlib.util
import pkgutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from lanecheck.errors import InputError

BUNDLED = "bundled"

_BUNDLED_PACKAGE = "lanecheck.kernels"
_DECLARATION = "_lanecheck_declaration"
_Function = TypeVar("_Function", bound=Callable[..., Any])


class Language(enum.StrEnum):
    TRITON = "triton"
    CPP = "cpp"  # launched through lanecheck.cpp


@dataclass(frozen=True)
class Traits:
    """What an implementation declares about itself. Strategies draw only what it allows."""

    padding_markers: tuple[int, ...] = (-1,)
    language: Language = Language.TRITON
    deterministic: bool = False


@dataclass(frozen=True)
class Implementation:
    op: str
    function: Callable[..., Any]
    traits: Traits


def implements(
    op: str,
    *,
    padding_markers: Iterable[int] = (-1,),
    language: str = "triton",
    deterministic: bool = False,
) -> Callable[[_Function], _Function]:
    """Declares that a function implements an op. The function itself is left as it is.

    `padding_markers` are the slot indices, -1 or 0 or both, that it can treat as a padded row.
    `language` is "cpp" if all of its kernels are C++, which can be emulated for more cards.
    `deterministic` promises the same bits from the same call, whatever other requests hold.
    """
    markers = tuple(sorted(set(padding_markers)))
    if not markers or not set(markers) <= {-1, 0}:
        raise InputError(f"{op}: padding_markers must hold -1, 0 or both, not {markers}")
    if language not in list(Language):
        raise InputError(f"{op}: language must be {' or '.join(Language)}, not {language!r}")
    traits = Traits(markers, Language(language), deterministic)

    def declare(function: _Function) -> _Function:
        setattr(function, _DECLARATION, Implementation(op, function, traits))
        return function

    return declare


@dataclass(frozen=True)
class Source:
    """Whose kernels to check. Only a worker loads them, as they may touch the GPU on import."""

    name: str
    location: str  # what to give to --impl

    @classmethod
    def parse(cls, text: str) -> "Source":
        if text == BUNDLED:
            return cls(BUNDLED, BUNDLED)
        path = Path(text).expanduser()
        if path.suffix != ".py":
            raise InputError(f"unknown implementation {text!r}: give {BUNDLED} or a .py file")
        if not path.is_file():
            raise InputError(f"{text}: no such file")
        if path.stem == BUNDLED:
            raise InputError(f"{text}: its results would pass for lanecheck's own; rename it")
        return cls(path.stem, str(path.absolute()))

    def version(self) -> str:
        if self.location == BUNDLED:
            return importlib.import_module("lanecheck").__version__
        return "sha256:" + hashlib.sha256(Path(self.location).read_bytes()).hexdigest()[:12]

    def load(self) -> dict[str, Implementation]:
        """The implementations, by op."""
        found: dict[str, Implementation] = {}
        for module in self._modules():
            for value in vars(module).values():
                declared = getattr(value, _DECLARATION, None) if callable(value) else None
                if not isinstance(declared, Implementation):
                    continue
                # A file may import one of ours to wrap it, and must not be credited with it.
                if self.location != BUNDLED and value.__module__.startswith(_BUNDLED_PACKAGE):
                    continue
                if found.setdefault(declared.op, declared) is not declared:
                    raise InputError(f"{self.location}: two functions implement {declared.op}")
        if not found:
            raise InputError(f"{self.location} defines no function marked @lanecheck.implements")
        return found

    def _modules(self) -> list[ModuleType]:
        if self.location != BUNDLED:
            return [_import_file(Path(self.location))]
        package = importlib.import_module(_BUNDLED_PACKAGE)
        found = pkgutil.iter_modules(package.__path__, prefix=f"{_BUNDLED_PACKAGE}.")
        return [importlib.import_module(module.name) for module in found if not module.ispkg]


def _import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"lanecheck_impl_{path.stem}", path)
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    sys.path.append(str(path.parent))  # so that the file can import its neighbours
    spec.loader.exec_module(module)
    return module
