"""Reading the card off torch. The AMD answers are those that users have posted."""

from types import SimpleNamespace

import pytest
import torch

from lanecheck.machine import visible_card


@pytest.mark.parametrize(("hip", "arch"), [("7.2", "gfx90a"), (None, "sm_90")])
def test_compute_capability_9_0_is_told_apart_by_vendor(monkeypatch, hip, arch):
    properties = SimpleNamespace(
        name="a card", major=9, minor=0, gcnArchName="gfx90a:sramecc+:xnack-"
    )
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda index: properties)
    monkeypatch.setattr(torch.version, "hip", hip)
    assert visible_card().arch == arch
