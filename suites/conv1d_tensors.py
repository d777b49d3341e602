"""The tensors and the error bound that conv1d prefill and update have in common."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from lanecheck import rounding
from lanecheck.data import DTYPES, Data, bits, int32
from lanecheck.op import Arguments, Expected
from lanecheck.suites import batches
from lanecheck.suites.conv1d_case import ConvCase

_ACTIVATIONS = {"none": None, "silu": "silu", "swish": "swish", "true": True}
_SILU_MAX_SLOPE = 1.1
_LARGE = 200  # sums then pass the range of exp, and stay within fp16's

# A reference with all but these arguments bound: x, weight, bias, cache and silu.
Reference = Callable[..., tuple[Tensor, Tensor]]


def filter_arguments(case: ConvCase, data: Data) -> Arguments:
    dtype = DTYPES[case.dtype]
    return {
        "weight": data.normal(case.channels, case.width).to(dtype),
        "bias": data.normal(case.channels).to(dtype) if case.bias else None,
        "activation": _ACTIVATIONS[case.activation],
        "pad_slot_id": case.padding_marker,
    }


def token_rows(case: ConvCase, data: Data) -> Tensor:
    """[T, C]"""
    x = data.normal(sum(case.lengths), case.channels)
    x = (_LARGE * x.abs() if case.values == "large_positive" else x).to(DTYPES[case.dtype])
    if case.nan_in_padding:
        padded = ~batches.live_tokens(case)
        bits(x)[padded] = bits(data.poison(x.dtype, *x.shape))[padded]
    return x


def as_given(case: ConvCase, rows: Tensor) -> Tensor:
    """The rows of x in the case's layout."""
    return Data(case.seed + 1).in_wider_rows(rows, before=16, after=32) if case.sliced else rows


def slot_table(case: ConvCase, slots: Sequence[int]) -> Tensor:
    if not case.sliced:
        return int32(slots)
    return int32([[slot, case.pool] for slot in slots])[:, 0]  # beside each, one out of range


def cache(case: ConvCase, data: Data, columns: int, history_starts: dict[int, int]) -> Tensor:
    """[slots, C, L]: NaN but for the history of the given slots, from the given columns."""
    dtype = DTYPES[case.dtype if case.cache_dtype == "input" else case.cache_dtype]
    columns += case.spare_columns
    if case.cache_layout == "channels_first":
        states = data.poison(dtype, case.pool, case.channels, columns)
    else:
        states = data.poison(dtype, case.pool, columns, case.channels)
        if case.cache_layout == "padded_slots":
            states = data.in_wider_rows(states, before=0, after=48)
        states = states.transpose(1, 2)
    history = case.width - 1
    for slot, first in history_starts.items():
        states[slot, :, first : first + history] = data.normal(case.channels, history)
    return states


def run_reference(
    case: ConvCase, reference: Reference, x: Tensor, old_cache: Tensor, arguments: Arguments
) -> tuple[Tensor, Tensor, Tensor]:
    """For x as [C, T]: the outputs, their bound, and the new cache."""
    weight, bias = arguments["weight"], arguments["bias"]
    silu = case.activation != "none"
    out, new_cache = reference(x=x, weight=weight, bias=bias, cache=old_cache, silu=silu)
    magnitude, _ = reference(
        x=x.abs(),
        weight=weight.abs(),
        bias=None if bias is None else bias.abs(),
        cache=old_cache.abs(),
        silu=False,
    )

    # A worst case, as a few terms allow. Each product may be rounded to its operands' dtype, and
    # both the kernel and the reference round each step of the sum.
    dtypes = (x.dtype, old_cache.dtype)
    coarsest = max(map(rounding.roundoff, dtypes))
    tiny = max(map(rounding.underflow, dtypes))
    error = (coarsest + 2 * (case.width + 1) * rounding.FP32_ROUNDOFF) * magnitude
    error += case.width * tiny
    if silu:  # e^v magnifies the rounding of v, and is itself an approximation
        error = _SILU_MAX_SLOPE * error + (2 * magnitude + 8) * rounding.FP32_ROUNDOFF * out.abs()
    # The result is rounded to the cache's dtype, then to x's.
    error += sum(map(rounding.roundoff, set(dtypes))) * (out.abs() + error) + tiny
    return out, error, new_cache


def expected_cache(name: str, new_cache: Tensor, columns_written: dict[int, int]) -> Expected:
    """`columns_written` says, by slot, how many of its first columns the call must write."""
    written = torch.zeros(new_cache.shape, dtype=torch.bool)
    for slot, count in columns_written.items():
        written[slot, :, :count] = True
    return Expected(name=name, axes=("slot", "channel", "column"), value=new_cache, written=written)


def slot_owners(case: ConvCase, pool: Tensor) -> Tensor:
    return batches.owners_of_slots({case.slots[row]: row for row in case.working_rows}, pool)


def with_width(call: Arguments, cache_name: str, width: int) -> Arguments:
    """Another filter width, with a cache that is long enough for it."""
    slots, channels, _ = call[cache_name].shape
    return {
        "weight": call["weight"].new_ones(channels, width),
        cache_name: call[cache_name].new_zeros(slots, width, channels).transpose(1, 2),
    }
