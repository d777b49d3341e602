"""A chain of speculative calls must equal plain decoding of the tokens that were accepted."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from lanecheck.cases import require
from lanecheck.data import Data, int32
from lanecheck.op import Comparisons, Expected
from lanecheck.suites.slot_tables import SlotTableCase

DRAFTS = 3  # tokens to a call

# Takes the tokens to feed, [rows, n], a slot table, accepted counts or None, and the cache.
# Gives the outputs, [rows, n, ...], and the cache.
Step = Callable[[Tensor, Tensor, Tensor | None, Tensor], tuple[Tensor, Tensor]]


def chain_fields(rows: int, tokens: int) -> dict[str, object]:
    """Of one long call, which is where the chain takes its tokens and its error bound from."""
    return {
        "columns": tokens,
        "lengths": (tokens,) * rows,
        "slots": tuple(range(1, 1 + rows * tokens)),
        "accepted": (1,) * rows,
        "pool": 1 + rows * tokens,
    }


def chain(case: SlotTableCase, cache: Tensor, step: Step, outputs: Expected) -> Comparisons:
    """`outputs` is what the case's own call must give, [tokens, ...]."""
    rows, length = len(case.lengths), case.columns
    is_whole = set(case.lengths) == {length} and set(case.accepted) == {1}
    require(is_whole and length > DRAFTS, "a chain needs full rows that start from column 0")
    require(case.padding_marker not in case.slots, "a chain has no padding")
    tokens = torch.arange(rows * length).reshape(rows, length)
    table = int32(case.as_table(case.slots))

    plain, plain_cache = [], cache
    for position in range(length):
        out, plain_cache = step(tokens[:, position, None], table[:, :1], None, plain_cache)
        plain.append(out)

    data = Data(case.seed + 1)
    kept = torch.full_like(outputs.value, torch.nan)
    done, accepted = torch.zeros(rows, dtype=torch.long), torch.ones(rows, dtype=torch.int32)
    while done.max() + DRAFTS <= length:
        to_accept = 1 + data.integers(DRAFTS, rows)
        right = tokens.gather(1, done[:, None] + torch.arange(DRAFTS))
        is_right = torch.arange(DRAFTS) < to_accept[:, None]
        fed = torch.where(is_right, right, data.integers(rows * length, rows, DRAFTS))
        out, cache = step(fed, table[:, :DRAFTS], accepted, cache)
        kept[right[is_right]] = out[is_right].float()
        done, accepted = done + to_accept, to_accept

    assert outputs.bound is not None
    reached = (torch.arange(length) < done[:, None]).reshape(-1, *[1] * (kept.dim() - 1))
    plainly = torch.cat(plain, dim=1).flatten(0, 1)
    name = "the speculative outputs, against plain decoding"
    return [
        (replace(outputs, name="the outputs of plain decoding"), plainly),
        (
            replace(outputs, name=name, value=plainly, bound=2 * outputs.bound, written=reached),
            kept,
        ),
    ]
