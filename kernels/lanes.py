"""Probes of the shuffles, votes and ballots themselves."""

from pathlib import Path

import torch
from torch import Tensor

import lanecheck
from lanecheck import cpp

_SOURCE = Path(__file__).with_name("lanes.cu")
_MODULES = {"native": cpp.Module(_SOURCE), "ggml": cpp.Module(_SOURCE, shim="ggml")}
_PRIMITIVES = ("indexed", "up", "down", "xor", "ballot", "any", "all")  # as in lanes.cu
_VALUE_TYPES = {torch.int32: "int", torch.int64: "long long"}


@lanecheck.implements("lanes", language="cpp", deterministic=True)
def lanes(
    values: Tensor,  # [threads]
    operands: Tensor,  # [probes, threads]: a lane, a distance or a vote
    paths: Tensor,  # [threads]
    out: Tensor,  # [probes, threads]
    primitive: str,
    width: int | None,
    block: tuple[int, ...],
    rules: str,
) -> None:
    kernel = _MODULES[rules].kernel(f"probe<{_VALUE_TYPES[values.dtype]}>")
    kernel[len(operands), block](
        values, operands, paths, out, _PRIMITIVES.index(primitive), width or 0
    )
