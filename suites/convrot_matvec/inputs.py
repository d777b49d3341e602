"""The tensors of a ConvRot mat-vec."""

import torch
from torch import Tensor

from lanecheck.data import Data, with_gaps
from lanecheck.op import Arguments
from lanecheck.reference.convrot import GROUP, GROUP_BYTES, encode
from lanecheck.suites.convrot_matvec.case import MatvecCase


def arguments(case: MatvecCase) -> Arguments:
    data = Data(case.seed)
    width = case.groups * GROUP
    x = data.normal(case.tokens, width)
    if case.values == "basis":  # reads out one column of the weights
        x = (data.integers(width, case.tokens, 1) == torch.arange(width)).float()
    if case.weights == "encoded":
        weights = encode(data.normal(case.outputs, width), case.kind)
    else:
        weights = _random_bytes(case, data)
    weights = with_gaps(weights, 3, 2 if case.misaligned else 0)
    return {"weights": weights, "x": x, "kind": case.kind, **case.wishes}


def _random_bytes(case: MatvecCase, data: Data) -> Tensor:
    """Every code and sub-scale, under scales that are finite and of either sign."""
    weights = data.bytes(case.outputs, case.groups, GROUP_BYTES[case.kind])
    is_q8 = case.kind == "q8_cr"
    scales = weights.unflatten(-1, (8, 34))[..., :2] if is_q8 else weights[..., -2:]
    scales.copy_(data.uniform(-0.01, 0.01, *scales.shape[:-1], 1).half().view(torch.uint8))
    return weights
