"""Faults of attention kernels and of the write to their cache, and what catches each."""

import pytest
from fault_table import in_shared, in_triton
from running import answer

ATTENTION, MLA, WRITE = "paged_attention", "mla_decode", "kv_cache_write"


FAULTS = {
    "table_read_by_whole_tiles": in_triton(
        ATTENTION,
        "memory",
        "memory",
        "position // PAGE_SIZE, mask=is_key, other=0)",
        "position // PAGE_SIZE)",
        words="table_ptr",
    ),
    "padded_rows_merged": in_triton(
        ATTENTION, "memory", "memory", ", live_tokens=cu_seqlens_q[requests:]", "", words="out: "
    ),
    "window_one_too_wide": in_triton(
        ATTENTION, "values", "mismatch", "window = window if", "window = window + 1 if"
    ),
    "freed_pages_times_zero": in_triton(
        ATTENTION,
        "pinned:vllm_30887",
        "mismatch",
        "tl.maximum(earliest - window + 1, 0)",
        "tl.maximum(earliest - window + 1, 0) // BLOCK_KEYS * BLOCK_KEYS",
        words="are NaN",
    ),
    "tanh_overflows": in_triton(
        ATTENTION,
        "pinned:vllm_56578",
        "mismatch",
        "1.0 - 2.0 / (tl.exp2(x * (2.0 * LOG2_E)) + 1.0)",
        "(tl.exp(x) - tl.exp(-x)) / (tl.exp(x) + tl.exp(-x))",
        words="are NaN",
    ),
    "sink_in_every_part": in_triton(
        ATTENTION, "values", "mismatch", "is_row & (tl.program_id(1) == 0)", "is_row"
    ),
    "last_part_not_merged": in_shared(
        ATTENTION,
        "pinned:one_part_past_a_tile",
        "mismatch",
        "online_softmax.py",
        "range(0, splits, BLOCK_SPLITS)",
        "range(0, splits - 1, BLOCK_SPLITS)",
    ),
    "decodes_counted_as_prefills": in_triton(
        ATTENTION,
        "pinned:more_decodes_than_rows_of_a_tile",
        "mismatch",
        "if blocks > requests:",
        "if blocks >= requests:",
    ),
    "empty_row_is_nan": in_shared(
        MLA,
        "values",
        "mismatch",
        "online_softmax.py",
        "tl.where(total == 0, 0.0, descale / total)",
        "descale / total",
        words="are NaN",
    ),
    "groups_of_whole_tiles": in_triton(
        MLA,
        "pinned:vllm_40792",
        "mismatch",
        "+ kv_head * cache_strides[2]",
        "+ kv_head * group // 32 * cache_strides[2]",
        words="head 24",
    ),
    "page_in_32_bits": in_triton(
        MLA, "offsets", "memory", "mask=is_key, other=0).to(tl.int64)", "mask=is_key, other=0)"
    ),
    "only_minus_one_is_padding": in_triton(WRITE, "memory", "memory", "slot >= 0", "slot != -1"),
    "ties_away_from_zero": in_shared(
        WRITE, "values", "mismatch", "e4m3.py", "0x7FFFF + ((bits >> 20) & 1)", "0x80000"
    ),
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_is_caught(tmp_path, fault):
    result = answer(tmp_path, fault.patch, fault.op, fault.check, fault.hw, depth="quick")
    assert (result.status, result.reason) == ("fail", fault.reason), result.message
    assert fault.words in result.message
