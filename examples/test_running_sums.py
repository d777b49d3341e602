"""Checks a kernel of your own at both wave sizes, with no GPU: pytest test_running_sums.py"""

from pathlib import Path

import pytest
import torch

from lanecheck import cpp
from lanecheck.emulator import emulate

MODULE = cpp.Module(Path(__file__).with_name("running_sums.cu"), shim="ggml")


@pytest.mark.parametrize("profile", ["h100", "rx7900xtx", "mi210"])  # wave32, wave32, wave64
def test_shares_so_far(profile):
    x, out = 1 + torch.rand(8, 32), torch.empty(8, 32)
    with emulate(profile, language="cpp") as device:
        MODULE.kernel("shares_so_far")[2, 128](x, out)
    hints = "\n".join(map(str, device.hints))
    assert torch.allclose(out, x.cumsum(1) / x.sum(1, keepdim=True)), hints
