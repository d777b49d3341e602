"""The kernels for Hopper that a default run does not reach, and faults planted in them."""

import shutil

import planted
import pytest
from running import CHECKOUT, answer, run_lanecheck

from lanecheck import cpp
from lanecheck.emulator import Race, emulate
from lanecheck.kernels.tensor_cores import attention
from lanecheck.op import find_op
from lanecheck.suites.turbo_attention.case import AttentionCase

SCAN = "ssd_chunk_scan"


@pytest.mark.parametrize("check", ["values", "memory", "neighbours"])
def test_the_scan_in_one_pass_keeps_the_contract(tmp_path, check):
    result = answer(tmp_path, planted.scan_in_one_pass(), SCAN, check, "h100", depth="quick")
    assert (result.status, result.evidence) == ("pass", "emulated"), result.message


@pytest.mark.parametrize(
    ("check", "edit"),
    [
        ("values", ("over_chunk * S[part]", "S[part]")),
        (
            "neighbours",
            ("[:, None] < length, tokens, 0)", "[:, None] < length, tokens, 0 * tokens)"),
        ),
    ],
)
def test_a_fault_in_the_one_pass_is_caught(tmp_path, check, edit):
    result = answer(tmp_path, planted.scan_in_one_pass(edit), SCAN, check, "h100", depth="quick")
    assert (result.status, result.reason) == ("fail", "mismatch"), result.message


def test_attention_on_tensor_cores_keeps_its_declared_bound(tmp_path):
    options = ("--impl=tensor-cores", "--hw=h100,mi210", "-k", "turbo_attention and not needle")
    run = run_lanecheck(tmp_path, "run", *options)
    assert run.status == 0, run.output
    passed = [result for result in run.results if result["status"] == "pass"]
    assert {result["profile"] for result in passed} == {"h100"}
    assert {"values", "memory", "repeats"} <= {result["check"] for result in passed}


def test_a_tile_that_is_read_before_it_has_arrived_is_caught(tmp_path, monkeypatch):
    source = (
        shutil.copytree(CHECKOUT / "kernels", tmp_path / "kernels") / "tensor_cores/attention.cu"
    )
    source.write_text(source.read_text().replace("copies<STAGES - 1>", "copies<STAGES>"))
    monkeypatch.setattr(attention, "_MODULE", cpp.Module(source))
    case = AttentionCase(k_type="turbo3", v_type="q8_0", positions=40)
    with emulate("h100", language="cpp"), pytest.raises(Race, match="missing wait"):
        attention.turbo_attention(**find_op("turbo_attention").arguments(case))
