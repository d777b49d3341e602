"""Faults to plant, each a patch to a copy of a production kernel."""

from dataclasses import dataclass

from running import CHECKOUT


@dataclass(frozen=True)
class Patch:
    file: str
    old: str
    new: str

    def apply(self, folder):
        """Writes the patched copy, and returns the option that selects it."""
        source = (CHECKOUT / "kernels" / self.file).read_text()
        assert source.count(self.old) == 1, f"the patch no longer fits {self.file}"
        copy = folder / "planted.py"
        copy.write_text(source.replace(self.old, self.new))
        return f"--impl={copy}"


ZERO_TILE_TRANSPOSED_ABOVE_128 = Patch(
    "ssd.py",
    "        else:\n            state = tl.zeros((BLOCK_N, BLOCK_P), C.dtype)\n",
    "        elif DSTATE > 128:\n            state = tl.zeros((BLOCK_P, BLOCK_N), C.dtype)\n"
    "        else:\n            state = tl.zeros((BLOCK_N, BLOCK_P), C.dtype)\n",
)
INITIAL_STATE_NOT_PASSED_ON = Patch(
    "ssd.py",
    "    if initial_ptr is not None:\n        initial_ptr +=",
    "    if False:\n        initial_ptr +=",
)
OUTPUTS_TWO_PERCENT_HIGH = Patch(
    "ssd.py", "tl.store(out_ptr + out_offsets, y,", "tl.store(out_ptr + out_offsets, y * 1.02,"
)
WGMMA_FOR_NARROW_HEADS = Patch("ssd.py", " or min(head_size, dstate) <= 32", "")
TILES_TOO_LARGE_FOR_64_KIB = Patch(
    "paged_mqa_logits.py", "\nBLOCK_KEYS = 64\n", "\nBLOCK_KEYS = 1024\n"
)

_LENGTH = "context_lens_ptr + request * lens_columns + lens_columns - 1"
FIRST_LENGTH_FOR_EVERY_REQUEST = Patch(
    "paged_mqa_logits.py", _LENGTH, "context_lens_ptr + lens_columns - 1"
)
TABLE_READ_AS_FLAT = Patch("paged_mqa_logits.py", _LENGTH, "context_lens_ptr + request")
LAST_TILES_DROPPED = Patch(
    "paged_mqa_logits.py",
    "tl.cdiv(tl.cdiv(length, BLOCK_KEYS), split_kv)",
    "tl.maximum(tl.cdiv(length, BLOCK_KEYS) // split_kv, 1)",
)
ROUNDING_DEPENDS_ON_SPLIT = Patch(
    "paged_mqa_logits.py",
    "position, logits, mask",
    "position, logits * (1.0 + (split_kv == 3) * 2.0**-23), mask",
)
LOGITS_PAST_THE_CAUSAL_LIMIT = Patch(
    "paged_mqa_logits.py", "BLOCK_KEYS, visible)", "BLOCK_KEYS, length)"
)
LENGTHS_DTYPE_NOT_CHECKED = Patch(
    "paged_mqa_logits.py", "if context_lens.dtype != torch.int32:", "if False:"
)
FNUZ_READ_AS_OCP = Patch(
    "paged_mqa_logits.py", "FNUZ=q.dtype == torch.float8_e4m3fnuz", "FNUZ=False"
)

_PADDING_TEST = "    if slot == pad_slot_id:\n        return\n"
NO_PADDING_TEST_IN_UPDATE = Patch("causal_conv1d.py", _PADDING_TEST, "")
STALE_HISTORY_TIMES_ZERO = Patch(
    "causal_conv1d.py",
    "        old = tl.load(cache_ptrs + column * cache_strides[2], mask=is_cached, other=0.0)\n",
    "        old = tl.load(cache_ptrs + column * cache_strides[2], mask=live & ~is_new)\n"
    "        old = old * has_history[:, None].to(old.dtype)\n",
)
LAST_CHANNEL_NOT_STORED = Patch(
    "causal_conv1d.py", "out, mask=live)", "out, mask=live & (c < channels - 1)[None, :])"
)
INPUT_OVERWRITTEN = Patch(
    "causal_conv1d.py",
    "    kept = tl.where(",
    "    tl.store(x_ptrs, tl.zeros_like(new), mask=inside & is_new)\n    kept = tl.where(",
)
WAITS_FOR_THE_DEVICE = Patch(
    "causal_conv1d.py",
    "    channels, tokens = x.shape\n",
    "    channels, tokens = len(x), int(query_start_loc[-1])\n",
)


def padding_test_written_as(test, folder):
    """No fault: the update kernel with that test, for marker -1 alone."""
    option = Patch("causal_conv1d.py", _PADDING_TEST, f"    if {test}:\n        return\n").apply(
        folder
    )
    copy = folder / "planted.py"
    copy.write_text(copy.read_text().replace("padding_markers=(-1, 0)", "padding_markers=(-1,)"))
    return option
