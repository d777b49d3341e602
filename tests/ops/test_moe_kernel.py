"""Options and tiles of the bundled mixture of experts that drawn cases do not combine."""

import pytest
from in_process import judge, outputs_of

from lanecheck.kernels.fused_moe import fused_moe
from lanecheck.op import find_op
from lanecheck.suites.fused_moe.case import MoeCase

OFF_THE_GRID = {"hidden_size": 80, "inner_size": 144, "bias": True}


@pytest.mark.parametrize(
    ("hw", "fields"),
    [
        ("mi210", {"lengths": (19,), "activation": "silu_no_mul"}),
        ("mi210", {"lengths": (19,), "activation": "gelu_no_mul"}),
        ("mi210", {"lengths": (19,), "activation": "gelu_tanh_no_mul"}),
        # The largest tiles, with more than one along each axis.
        ("h100", {"lengths": (300,), "activation": "swigluoai", **OFF_THE_GRID}),
        ("h100", {"lengths": (300,), **OFF_THE_GRID, "inner_size": 256}),
    ],
)
def test_the_kernel_gives_right_values(hw, fields):
    case = MoeCase(**fields)
    judge(outputs_of(fused_moe, find_op("fused_moe"), case, hw), case)
