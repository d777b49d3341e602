"""What each lane must get, by the model in reference/lanes.py."""

import torch
from torch import Tensor

from lanecheck.op import Arguments, Expected
from lanecheck.profiles import Profile
from lanecheck.reference import lanes
from lanecheck.suites.lanes.case import LanesCase
from lanecheck.suites.lanes.inputs import Path


def expect(case: LanesCase, arguments: Arguments, profile: Profile) -> list[Expected]:
    value, is_defined = model(case, arguments, profile)
    takes_part = arguments["paths"] <= Path.SECOND_BRANCH
    axes = ("probe", "thread")
    return [
        Expected(name="out", axes=axes, value=value, written=is_defined, unspecified=takes_part)
    ]


def model(case: LanesCase, arguments: Arguments, profile: Profile) -> tuple[Tensor, Tensor]:
    """Each thread's result in each probe, and whether it has a defined one."""
    rules = lanes.Rules(profile.wave_size, profile.is_amd, has_ggml_shim=case.rules == "ggml")
    values, paths = arguments["values"].tolist(), arguments["paths"].tolist()
    table = []
    for operands in arguments["operands"].tolist():
        row: list[int | None] = []
        for first in range(0, case.threads, rules.wave_size):
            wave = slice(first, first + rules.wave_size)
            row += _in_one_wave(case, values[wave], operands[wave], paths[wave], rules)
        table.append(row)
    is_defined = torch.tensor([[result is not None for result in row] for row in table])
    return torch.tensor([[_as_int64(result or 0) for result in row] for row in table]), is_defined


def _in_one_wave(
    case: LanesCase, values: list[int], operands: list[int], paths: list[int], rules: lanes.Rules
) -> list[int | None]:
    results: list[int | None] = [None] * len(values)
    for branch, flipped_bits in ((Path.FIRST_BRANCH, 0), (Path.SECOND_BRANCH, -1)):
        members = [lane for lane, path in enumerate(paths) if path == branch]
        if case.is_shuffle:
            offered = {lane: values[lane] ^ flipped_bits for lane in members}
            asked = {lane: operands[lane] for lane in members}
            got = lanes.shuffle(case.primitive, offered, asked, case.width or None, rules)
        else:
            votes = {lane: operands[lane] != 0 for lane in members}
            got = dict.fromkeys(members, lanes.vote(case.primitive, votes, rules))
        for lane, result in got.items():
            results[lane] = None if result is None else result ^ flipped_bits
    return results


def _as_int64(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63
