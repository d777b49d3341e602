"""How far a right scan may be from the reference. docs/bounds.md has the derivation."""

import itertools
import math

import torch
from torch import Tensor

from lanecheck import rounding
from lanecheck.op import Arguments
from lanecheck.profiles import Profile
from lanecheck.reference import ssd
from lanecheck.suites.ssd_chunk_scan.case import ScanCase

# Up to four roundings reach a term, each with a standard deviation under half a roundoff. Their
# sum's is thus under one, and eight of those leave room for billions of elements.
STANDARD_DEVIATIONS = 8


def bounds(
    case: ScanCase,
    fp32: Arguments,  # the reference's keywords
    y: Tensor,  # the reference's outputs before the gate
    states: Tensor,
    profile: Profile,
    dtype: torch.dtype,
) -> tuple[Tensor, Tensor]:
    """For each output element, and for each element of the states after `state_after`."""
    step = ssd.step_sizes(fp32["dt"], fp32["dt_bias"], fp32["dt_softplus"], fp32["dt_limit"])
    log_decay = step * fp32["A"]
    relative = rounding.dot_roundoff(dtype, profile) + _fp32_error(case, log_decay)  # [T, H]

    # ln(1 + e^dt) rounds near 1, an error that is absolute in the step. It counts as a larger
    # step would.
    widened_step = step + (2 * rounding.FP32_ROUNDOFF / relative if case.softplus else 0)
    x, B, C, initial = fp32["x"], fp32["B"], fp32["C"], fp32["initial_states"]
    y_squares, state_squares = ssd.recurrence(
        x**2,
        widened_step**2,
        2 * log_decay,
        B**2,
        C**2,
        None if initial is None else initial**2,
        fp32["cu_seqlens"],
        fp32["state_after"],
    )
    if fp32["D"] is not None:
        y_squares += (fp32["D"].reshape(case.heads, -1) * x) ** 2

    # An operand that underflows loses a fixed amount, times x or B, which are of unit size as C is
    # of unit length. The weights below that amount fade as fast as those above, so there are about
    # as many as the state remembers. With positive inputs their losses also have a mean.
    count = _remembered_tokens(case, log_decay)
    underflow = rounding.dot_underflow(dtype, profile) * (
        count.sqrt() + count / STANDARD_DEVIATIONS
    )
    y_error = relative[..., None] * _scale(y, y_squares) + underflow[..., None]
    if fp32["z"] is not None:
        y_error *= torch.nn.functional.silu(fp32["z"]).abs()
    at_state = (fp32["state_after"], slice(None), None, None)
    state_error = relative[at_state] * _scale(states, state_squares) + underflow[at_state]
    floor = rounding.underflow(dtype)
    return STANDARD_DEVIATIONS * y_error + floor, STANDARD_DEVIATIONS * state_error + floor


def _scale(value: Tensor, sum_of_squared_terms: Tensor) -> Tensor:
    """Independent errors go with the root of the squared terms, shared ones with the head's RMS."""
    head_rms = value.square().mean(dim=tuple(range(2, value.dim())), keepdim=True).sqrt()
    return torch.maximum(sum_of_squared_terms.sqrt(), head_rms) + value.abs()


def _remembered_tokens(case: ScanCase, log_decay: Tensor) -> Tensor:
    """The sum of the decays of all tokens so far, [T, H]."""
    ones = torch.ones_like(log_decay)
    one_each = ones[..., None]
    count, _ = ssd.recurrence(
        one_each, ones, log_decay, one_each, one_each, None, case.starts, state_after=[0]
    )
    return count.squeeze(-1)


def _fp32_error(case: ScanCase, log_decay: Tensor) -> Tensor:
    """The relative error of a term that fp32 arithmetic causes, here and in the reference."""
    roundings = torch.empty_like(log_decay)
    for start, end in itertools.pairwise(case.starts):
        # A chunk's running sum of log decays is rounded at its own size, then exponentiated.
        window = min(case.chunk_size, end - start)
        largest_sum = log_decay[start:end].abs().unfold(0, window, 1).sum(dim=-1).amax(dim=0)
        # The reference multiplies once per token; a dot over dstate adds as a random walk.
        roundings[start:end] = largest_sum + (end - start) + math.sqrt(case.dstate)
    return roundings * rounding.FP32_ROUNDOFF
