"""A conventional test of a case: the kernel, a token-by-token reference beside it, assert_close.

It has no error bounds, guard bands or poisoned outputs. Padded rows are left out.
"""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from lanecheck.op import Arguments
from lanecheck.reference import causal_conv1d, gated_delta_rule, ssd
from lanecheck.suites import batches
from lanecheck.suites.causal_conv1d_update.inputs import as_rows
from lanecheck.suites.ssd_chunk_scan.contract import reference_arguments

Kernel = Callable[..., Any]
Pairs = Iterator[tuple[Tensor, Tensor]]  # what the kernel gave, and what the reference did

_RELATIVE_TOLERANCE = 5e-2  # of each value, and of the largest: the cases' scales vary widely


def check(op: str, case: Any, kernel: Kernel, arguments: Arguments) -> None:
    for got, wanted in TESTS[op](case, kernel, arguments):
        if wanted.numel():
            atol = _RELATIVE_TOLERANCE * float(wanted.nan_to_num().abs().max()) + 1e-3
            torch.testing.assert_close(
                got.float(), wanted.float(), rtol=_RELATIVE_TOLERANCE, atol=atol, equal_nan=True
            )


def _scan(case: Any, kernel: Kernel, arguments: Arguments) -> Pairs:
    y, states = ssd.ssd_chunk_scan(**reference_arguments(case, arguments))
    returned = kernel(**arguments)
    if case.returns == "slots":
        returned = arguments["final_states_out"][arguments["final_state_indices"]]
    yield arguments["out"], y
    yield returned, states


def _state_update(case: Any, kernel: Kernel, arguments: Arguments) -> Pairs:
    fp32: Arguments = {"z": None}
    for name in ("state", "x", "dt", "A", "B", "C", "D", "dt_bias", "z"):
        if (tensor := arguments[name]) is not None:
            if case.form == "mamba1_headless":
                tensor = tensor.unsqueeze(0 if name in ("A", "D", "dt_bias") else 1)
            fp32[name] = tensor.float()
    y, state = ssd.ssd_state_update(
        **fp32,
        dt_softplus=case.softplus,
        cu_seqlens=case.starts,
        sources=case.as_table(case.slots),
        destinations=case.as_table(case.destinations or case.slots),
        num_accepted_tokens=list(case.accepted) or None,
        padding_marker=case.padding_marker,
    )
    kernel(**arguments)
    live = batches.live_tokens(case)
    yield arguments["out"].reshape(y.shape)[live], y[live]
    yield arguments["state"].reshape(state.shape), state


def _delta_rule(case: Any, kernel: Kernel, arguments: Arguments) -> Pairs:
    fp32 = {name: arguments[name].float().flatten(0, 1) for name in ("q", "k", "v", "g", "beta")}
    if case.beta == "per_head":
        fp32["beta"] = fp32["beta"][..., None]
    o, cache = gated_delta_rule.gated_delta_rule(
        **fp32,
        scale=arguments["scale"] or case.key_size**-0.5,
        normalise=case.normalise,
        cache=arguments["initial_state"].float(),
        cu_seqlens=case.starts,
        table=case.as_table(case.slots),
        num_accepted_tokens=list(case.accepted) or None,
        padding_marker=case.padding_marker,
    )
    live = batches.live_tokens(case)
    yield kernel(**arguments).flatten(0, 1)[live], o[live]
    yield arguments["initial_state"], cache


def _conv_keywords(case: Any, arguments: Arguments) -> Arguments:
    return {
        "weight": arguments["weight"],
        "bias": arguments["bias"],
        "query_start_loc": case.starts,
        "slots": list(case.slots),
        "silu": case.activation != "none",
        "padding_marker": case.padding_marker,
    }


def _conv_prefill(case: Any, kernel: Kernel, arguments: Arguments) -> Pairs:
    out, cache = causal_conv1d.causal_conv1d_prefill(
        arguments["x"],
        cache=arguments["conv_states"],
        has_initial_state=list(case.has_initial_state),
        **_conv_keywords(case, arguments),
    )
    live = batches.live_tokens(case)
    yield kernel(**arguments)[:, live], out[:, live]
    yield arguments["conv_states"], cache


def _conv_update(case: Any, kernel: Kernel, arguments: Arguments) -> Pairs:
    out, cache = causal_conv1d.causal_conv1d_update(
        as_rows(case, arguments["x"]).T,
        cache=arguments["conv_state"],
        num_accepted_tokens=list(case.accepted) if case.speculative else None,
        **_conv_keywords(case, arguments),
    )
    live = batches.live_tokens(case)
    yield as_rows(case, kernel(**arguments))[live], out.T[live]
    yield arguments["conv_state"], cache


TESTS = {
    "causal_conv1d_prefill": _conv_prefill,
    "causal_conv1d_update": _conv_update,
    "gated_delta_rule": _delta_rule,
    "ssd_chunk_scan": _scan,
    "ssd_state_update": _state_update,
}
