"""An op of your own: its cases, its reference and its error bound."""

import functools
from dataclasses import dataclass
from typing import Literal

import torch
from hypothesis import strategies as st

from lanecheck import rounding
from lanecheck.cases import Case, require
from lanecheck.data import DTYPES, Data
from lanecheck.layouts import Layout
from lanecheck.op import Expected, Op, Refusal

EPSILON = 1e-6


@dataclass(frozen=True, kw_only=True)
class NormCase(Case):
    dtype: Literal["fp32", "fp16", "bf16"] = "fp32"
    width: int = 16
    rows: int = 1
    values: Literal["normal", "tiny"] = "normal"

    def validate(self):
        require(self.width >= 1 and self.rows >= 1, "sizes must be at least 1")


def cases(variant, traits):
    return st.builds(
        functools.partial(NormCase, **variant),
        rows=st.integers(1, 9),
        values=st.sampled_from(["normal", "tiny"]),
        seed=st.integers(0, 999),
    )


def arguments(case):
    data, dtype = Data(case.seed), DTYPES[case.dtype]
    scale = 1e-3 if case.values == "tiny" else 1.0
    return {
        "x": (scale * data.normal(case.rows, case.width)).to(dtype),
        "weight": data.normal(case.width).to(dtype),
        "out": data.poison(dtype, case.rows, case.width),
        "epsilon": EPSILON,
    }


def expect(case, arguments, profile):
    x, weight = arguments["x"].float(), arguments["weight"].float()
    y = x * weight / (x.square().mean(dim=1, keepdim=True) + EPSILON).sqrt()
    # The sum's error, a few roundings around it, and then the rounding to out's dtype.
    error = (rounding.sum_roundoff(case.width) + 8 * rounding.FP32_ROUNDOFF) * y.abs()
    bound = rounding.after_storing(y, error, arguments["out"].dtype)
    return [Expected(name="out", axes=("row", "channel"), value=y, bound=bound)]


RMS_NORM = Op(
    name="rms_norm",
    case_type=NormCase,
    axes={"dtype": ("fp32", "fp16", "bf16"), "width": (16, 100, 1024)},
    variants=[{}, {"dtype": "fp16", "width": 100}, {"dtype": "bf16", "width": 1024}],
    strategy=cases,
    situations=lambda traits: {
        "a batch of one": lambda case: case.rows == 1,
        "values so small that epsilon counts": lambda case: case.values == "tiny",
    },
    arguments=arguments,
    expect=expect,
    # Each of these is optional, and brings its checks.
    layouts={"x": Layout(dense=(1,)), "out": Layout(dense=(1,))},
    owners=lambda case, call: dict.fromkeys(("x", "out"), torch.arange(case.rows)[:, None]),
    refusals={"short_weight": Refusal(NormCase(), lambda call: {"weight": call["weight"][1:]})},
    models={"llama_3_8b": NormCase(dtype="bf16", width=4096, rows=64)},
)
