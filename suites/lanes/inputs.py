"""What the lanes offer, ask for, and which way each of them goes."""

import enum

import torch
from torch import Tensor

from lanecheck.data import Data
from lanecheck.op import Arguments
from lanecheck.suites.lanes.case import LanesCase

# Past 64, since each vendor has its own rule for an operand that is too large.
_OPERAND_LIMIT = 70
_RANDOM_PROBES = 6
_UNWRITTEN = -(2**62)


class Path(enum.IntEnum):
    FIRST_BRANCH = 0
    SECOND_BRANCH = 1  # complements its value before, and its result after
    NEITHER_BRANCH = 2
    EXITS_EARLY = 3


def arguments(case: LanesCase) -> Arguments:
    data = Data(case.seed)
    # A value shows whose it is: 1000 + the thread, and likewise in the upper word.
    values = 1000 + torch.arange(case.threads)
    values += (values + 1000) << 32
    operands = _lanes_and_distances(case, data) if case.is_shuffle else _votes(case, data)
    return {
        "values": values.to(getattr(torch, case.dtype)),
        "operands": operands.int(),
        "paths": _paths(case, data).byte(),
        "out": torch.full(operands.shape, _UNWRITTEN),
        "primitive": case.primitive,
        "width": case.width or None,
        "block": case.block,
        "rules": case.rules,
    }


def _lanes_and_distances(case: LanesCase, data: Data) -> Tensor:
    """In probe n, every lane gives n. In the last few, each gives its own."""
    uniform = torch.arange(_OPERAND_LIMIT)[:, None].repeat(1, case.threads)
    return torch.cat([uniform, data.integers(_OPERAND_LIMIT, _RANDOM_PROBES, case.threads)])


def _votes(case: LanesCase, data: Data) -> Tensor:
    """Each lane alone, then none, then random ones, and the opposite of all these."""
    alone = torch.arange(case.threads) % 64 == torch.arange(64 + 1)[:, None]
    votes = torch.cat([alone, data.integers(2, _RANDOM_PROBES, case.threads) == 1])
    return 2 * torch.cat([votes, ~votes])  # any value but 0 is a yes


def _paths(case: LanesCase, data: Data) -> Tensor:
    thread = torch.arange(case.threads)
    coin = data.integers(2, case.threads)
    return {
        "none": 0 * thread,
        "halves": thread // 32 % 2,
        "alternate": thread % 2,
        "random": coin,
        "some_skip": coin * Path.NEITHER_BRANCH,
        "some_exit": coin * Path.EXITS_EARLY,
    }[case.branch]
