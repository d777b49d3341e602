"""The planted faults on real hardware, and those that only hardware shows."""

import planted
import pytest
from running import paste, run_pytest

from lanecheck.machine import probe
from lanecheck.profiles import load_profile


@pytest.fixture(scope="module", autouse=True)
def needs_a_card():
    if probe().card is None:
        pytest.skip("torch sees no GPU")


def run_on_the_card(folder, *arguments):
    return run_pytest(folder, "--require", "hardware", *arguments, environment={})


@pytest.mark.parametrize(
    ("name", "selection", "reason", "words"),
    [
        ("ZERO_TILE_TRANSPOSED_ABOVE_128", "ssd and build", "compile", "_chunk_scan_kernel"),
        ("OUTPUTS_TWO_PERCENT_HIGH", "ssd and values", "mismatch", "out: "),
        ("FIRST_LENGTH_FOR_EVERY_REQUEST", "mqa and values", "mismatch", "never written"),
        ("TABLE_READ_AS_FLAT", "deepseek", "memory", "out: "),
        ("NO_PADDING_TEST_IN_UPDATE", "update and memory", "memory", "that must not change"),
        ("LAST_CHANNEL_NOT_STORED", "prefill and values", "mismatch", "are NaN"),
        ("NORM_NOT_CORRECTED", "set_rows and values", "mismatch", "the norms in dst"),
        ("MISSPELT_NAME", "convrot_rotate and build", "compile", "convrot.cu"),
        ("WAITS_FOR_THE_DEVICE", "prefill and graph", "contract", "cannot be captured"),
    ],
)
def test_a_planted_fault_fails_and_replays(tmp_path, name, selection, reason, words):
    run = run_on_the_card(tmp_path, getattr(planted, name).apply(tmp_path), "-k", selection)
    assert (run.result["evidence"], run.result["reason"]) == ("hardware", reason), run.output
    assert words in run.result["message"]
    assert f"fail ({reason})" in paste(tmp_path, run.result["replay"], environment={}).output


@pytest.mark.parametrize("test", ["slot == -1", "slot < 0"])
def test_under_marker_minus_one_either_padding_test_passes(tmp_path, test):
    option = planted.padding_test_written_as(test, tmp_path)
    run = run_on_the_card(tmp_path, option, "-k", "update and (memory or graph or vllm_34619)")
    assert (run.status, len(run.results)) == (0, 4), run.output


@pytest.mark.parametrize(("patch", "op"), planted.WAVE64_FAULTS.values(), ids=planted.WAVE64_FAULTS)
def test_a_wave64_fault_shows_only_on_a_wave64_card(tmp_path, patch, op):
    run = run_on_the_card(tmp_path, patch.apply(tmp_path), "-k", f"{op} and values")
    is_wave64 = load_profile(run.result["profile"]).wave_size == 64
    assert run.result["status"] == ("fail" if is_wave64 else "pass"), run.output


def test_the_narrow_head_case_shows_the_miscompile_that_the_scan_avoids(tmp_path):
    machine = probe()
    if (machine.card.arch, machine.versions["triton"]) != ("sm_90", "3.6.0"):
        pytest.skip("seen on sm_90 with the ptxas of Triton 3.6.0")
    run = run_on_the_card(tmp_path, planted.WGMMA_FOR_NARROW_HEADS.apply(tmp_path), "-k", "narrow")
    assert run.result["reason"] in ("memory", "mismatch"), run.output


def test_the_run_goes_on_after_an_illegal_access(tmp_path):
    far_away = planted.Patch(
        "causal_conv1d.py", "tl.store(out_ptr + t[:, None]", "tl.store(out_ptr + 2**42 + t[:, None]"
    )
    run = run_on_the_card(tmp_path, far_away.apply(tmp_path), "-k", "vllm_34619 and not spec")
    outcomes = {result["op"]: result["reason"] or result["status"] for result in run.results}
    assert outcomes == {"causal_conv1d_prefill": "memory", "causal_conv1d_update": "pass"}
