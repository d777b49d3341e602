"""What the suites say alike about the requests of a batch."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import torch
from torch import Tensor

from lanecheck.cases import Case
from lanecheck.errors import InputError

_CaseT = TypeVar("_CaseT", bound=Case)
_Item = TypeVar("_Item")


def owners_in_turn(counts: Sequence[int], rank: int = 1) -> Tensor:
    """Request i owns the next counts[i] indices of the first of `rank` axes."""
    owners = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
    return owners.reshape(-1, *[1] * (rank - 1))


def owners_of_slots(owner_by_slot: Mapping[int, int], pool: Tensor) -> Tensor:
    owners = torch.tensor([owner_by_slot.get(slot, -1) for slot in range(len(pool))])
    return owners.reshape(-1, *[1] * (pool.dim() - 1))


def live_tokens(case: Any) -> Tensor:
    """Of a case with `lengths` and `is_padded`."""
    return ~torch.tensor(case.is_padded).repeat_interleave(torch.tensor(case.lengths))


def turned(items: tuple[_Item, ...], by: int = 1) -> tuple[_Item, ...]:
    return items[by:] + items[:by]


def valid_among(case: _CaseT, *changes: Mapping[str, Any]) -> list[_CaseT]:
    cases = []
    for change in changes:
        with contextlib.suppress(InputError):
            cases.append(replace(case, **change))
    return cases
