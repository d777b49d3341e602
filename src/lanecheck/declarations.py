"""`@implements`, and what an implementation declares with it. docs/own-kernels.md explains each."""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from lanecheck.errors import InputError

if TYPE_CHECKING:
    from lanecheck.op import Op

_DECLARATION = "_lanecheck_declaration"
_Function = TypeVar("_Function", bound=Callable[..., Any])
_Choice = TypeVar("_Choice", bound=enum.StrEnum)


class Language(enum.StrEnum):
    TRITON = "triton"
    CPP = "cpp"  # launched through lanecheck.cpp
    FLYDSL = "flydsl"
    NATIVE = "native"  # built and launched by a library of its own, so it needs the card


class PaddedOutputs(enum.StrEnum):
    UNSPECIFIED = "unspecified"
    UNTOUCHED = "untouched"
    ZERO = "zero"


@dataclass(frozen=True)
class Traits:
    """What an implementation declares about itself. Strategies draw only what it allows."""

    padding_markers: tuple[int, ...] = (-1,)
    language: Language = Language.TRITON
    deterministic: bool = False
    uses_slot_zero: bool = True
    padded_outputs: PaddedOutputs | None = None  # None: as the op's contract has it
    aligned: bool = False
    # Pairs and not mappings, so that traits can key a cache.
    limits: tuple[tuple[str, Sequence[Any]], ...] = ()  # a case field, and its values
    large_axes: tuple[tuple[str, int], ...] | None = None  # an argument, and one of its axes
    declines: tuple[tuple[str, str], ...] = ()  # a check, and why

    def first_slot(self, padding_marker: int) -> int:
        """The lowest that a live row may name."""
        return 0 if self.uses_slot_zero and padding_marker != 0 else 1

    def may_be_large(self, argument: str, axis: int) -> bool:
        return self.large_axes is None or (argument, axis) in self.large_axes

    def why_declined(self, check: str, subject: str | None) -> str | None:
        reasons = dict(self.declines)
        return reasons.get(f"{check}:{subject}", reasons.get(check))


@dataclass(frozen=True)
class Implementation:
    op: str
    function: Callable[..., Any]
    traits: Traits
    forget_tuning: Callable[[], object] | None = None
    may_be_misspelt: bool = True  # the op was given by its name


def implements(
    op: "str | Op[Any]",
    *,
    padding_markers: Iterable[int] = (-1,),
    language: str = "triton",
    deterministic: bool = False,
    uses_slot_zero: bool = True,
    padded_outputs: str | None = None,
    dtypes: Iterable[str] | None = None,
    limits: Mapping[str, Any] | None = None,
    aligned: bool = False,
    large_axes: Mapping[str, Iterable[int]] | None = None,
    declines: Mapping[str, str] | None = None,
    forget_tuning: Callable[[], object] | None = None,
) -> Callable[[_Function], _Function]:
    """Declares that a function implements an op. The function itself is left as it is.

    `padding_markers` are the slot indices, -1 or 0 or both, that it can treat as a padded row.
    `language` is that of its kernels: "triton", "cpp", "flydsl" or "native".
    `deterministic` promises the same bits from the same call, whatever other requests hold.
    `uses_slot_zero=False` keeps live rows out of slot 0 under either marker.
    `padded_outputs` is "unspecified", "untouched" or "zero", if not as the contract has it.
    `dtypes` and `limits` give the values that it takes of a case's `dtype` and other fields.
    `aligned` says that it needs each tensor to start at a multiple of 16 bytes.
    `large_axes` names the only axes of its arguments that may reach past 2**31 elements.
    `declines` gives the checks that do not bind it, each with the reason.
    `forget_tuning` empties a cache of autotune configs that it keeps beside Triton's.
    """
    name = op if isinstance(op, str) else op.name
    markers = tuple(sorted(set(padding_markers)))
    if not markers or not set(markers) <= {-1, 0}:
        raise InputError(f"{name}: padding_markers must hold -1, 0 or both, not {markers}")
    all_limits = {**(limits or {}), **({} if dtypes is None else {"dtype": dtypes})}
    traits = Traits(
        padding_markers=markers,
        language=_one_of(Language, language, f"{name}: language"),
        deterministic=deterministic,
        uses_slot_zero=uses_slot_zero,
        padded_outputs=(
            None
            if padded_outputs is None
            else _one_of(PaddedOutputs, padded_outputs, f"{name}: padded_outputs")
        ),
        limits=tuple((field, _values(values)) for field, values in all_limits.items()),
        aligned=aligned,
        large_axes=None if large_axes is None else _each_axis(large_axes),
        declines=tuple((declines or {}).items()),
    )

    def declare(function: _Function) -> _Function:
        declared = Implementation(name, function, traits, forget_tuning, isinstance(op, str))
        setattr(function, _DECLARATION, declared)
        return function

    return declare


def declaration_of(value: object) -> Implementation | None:
    declared = getattr(value, _DECLARATION, None) if callable(value) else None
    return declared if isinstance(declared, Implementation) else None


def _one_of(choices: type[_Choice], given: str, what: str) -> _Choice:
    if given not in list(choices):
        raise InputError(f"{what} must be {' or '.join(choices)}, not {given!r}")
    return choices(given)


def _values(given: Any) -> Sequence[Any]:
    if isinstance(given, range):
        return given
    return (given,) if isinstance(given, str | int) else tuple(given)


def _each_axis(axes: Mapping[str, Iterable[int]]) -> tuple[tuple[str, int], ...]:
    return tuple((argument, axis) for argument in axes for axis in _values(axes[argument]))
