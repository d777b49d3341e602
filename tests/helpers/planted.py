"""Faults to plant, each a patch to a copy of a production kernel."""

import shutil
from dataclasses import dataclass

from running import CHECKOUT


@dataclass(frozen=True)
class Patch:
    file: str
    old: str
    new: str
    launched_by: str | None = None  # the op's file, if `file` is C++ or a module that ops share
    also: tuple[tuple[str, str], ...] = ()  # more edits to the same file

    def apply(self, folder):
        """Writes the patched copy, and returns the option that selects it."""
        source = (CHECKOUT / "kernels" / self.file).read_text()
        for old, new in ((self.old, self.new), *self.also):
            assert source.count(old) == 1, f"the patch no longer fits {self.file}"
            source = _replaced_in_place(source, old, new)
        copy = folder / "planted.py"
        if self.launched_by and self.file.endswith(".py"):
            (folder / "planted_shared.py").write_text(source)
            launcher = (CHECKOUT / "kernels" / self.launched_by).read_text()
            name = self.file.removesuffix(".py")
            module = f"lanecheck.kernels.{name}"
            assert module in launcher, f"{self.launched_by} no longer imports from {module}"
            by_its_name = f"import planted_shared as {name}\n"
            copy.write_text(launcher.replace(module, "planted_shared") + by_its_name)
            return f"--impl={copy}"
        if self.launched_by:
            for neighbour in (CHECKOUT / "kernels").glob("*.cu*"):
                shutil.copy(neighbour, folder)
            shutil.copy(CHECKOUT / "kernels" / self.launched_by, copy)
        patched = folder / self.file if self.launched_by else copy
        patched.write_text(source)
        return f"--impl={copy}"


def _replaced_in_place(source, old, new):
    """Triton's cache key holds a function's line number. Blank lines keep later ones cached."""
    before, _, after = source.partition(old)
    newlines = 3 - (new.count("\n") - old.count("\n"))
    return before + new + after.replace("\n" * 3, "\n" * max(1, newlines), 1)


_ZERO_STATE = "    else:\n        state = tl.zeros((BLOCK_P, BLOCK_N), tl.float32)\n"
ZERO_TILE_TRANSPOSED_ABOVE_128 = Patch(
    "ssd.py",
    _ZERO_STATE,
    "    elif DSTATE > 128:\n        state = tl.zeros((BLOCK_N, BLOCK_P), tl.float32)\n"
    + _ZERO_STATE,
)
INITIAL_STATE_NOT_PASSED_ON = Patch(
    "ssd.py",
    "        state *= tl.where(first == 0, tl.exp2(total), 1.0)",
    "        state *= tl.where(first == 0, tl.exp2(total), 1.0) * (tile > 0)",
)
OUTPUTS_TWO_PERCENT_HIGH = Patch(
    "ssd.py", "tl.store(out_ptr + out_offsets, y,", "tl.store(out_ptr + out_offsets, y * 1.02,"
)
WGMMA_FOR_NARROW_HEADS = Patch("ssd.py", "ssd_tiles.choose(x.dtype,", "ssd_tiles._for_any_gpu(64,")
THREE_STAGES_OF_FP16_SCORES = Patch(
    "ssd.py", "ssd_tiles.choose(x.dtype,", "ssd_tiles.choose(torch.bfloat16,"
)


def scan_in_one_pass(*edits):
    """The kernel that otherwise only a model's shapes reach, with those edits."""
    always = "\nssd_tiles.FEWEST_HEADS_FOR_ONE_PASS = 0\nLOG2_E ="
    return Patch("ssd_one_pass.py", "\nLOG2_E =", always, "ssd.py", edits)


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
LOGITS_PAST_THE_CAUSAL_LIMIT = Patch("paged_mqa_logits.py", "visible - (ROWS - 1 - r))", "visible)")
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
    "mask=mask & ~is_new & has_history, other=0.0)\n",
    "mask=mask & ~is_new, other=0.0)\n    old = old * has_history.to(old.dtype)\n",
)
LAST_CHANNEL_NOT_STORED = Patch(
    "causal_conv1d.py", "mask=in_outputs)", "mask=in_outputs & (c < channels - 1)[None, :])"
)
INPUT_OVERWRITTEN = Patch(
    "causal_conv1d.py",
    "mask=in_outputs)\n",
    "mask=in_outputs)\n    tl.store(start_ptrs + k * x_strides[1], 0.0, mask=in_outputs)\n",
)
WAITS_FOR_THE_DEVICE = Patch(
    "causal_conv1d.py",
    "    channels, tokens = x.shape\n",
    "    channels, tokens = len(x), int(query_start_loc[-1])\n",
)

NO_WIDTH_ON_THE_PACKING_GATHER = Patch(
    "turbo_kv.cu", "lane_in_warp() | 1, WARP)", "lane_in_warp() | 1)", "turbo_kv.py"
)
TRUNCATED_BALLOT_FOR_THE_TOP_BITS = Patch(
    "turbo_kv.cu",
    "        if (is_stored && quad % 2 == 0)\n",
    """        top_bits = 0;
        for (int i = 0; i < 4; i++) {
            unsigned votes = __ballot_sync(ALL_LANES, codes[i] >> 2);
            top_bits |= (votes >> lane_in_warp() & 1) << i;
        }
        if (is_stored && quad % 2 == 0)
""",
    "turbo_kv.py",
)
NO_WIDTH_ON_THE_WEIGHT_BROADCAST = Patch(
    "turbo_attention.cu", "own_weights[h], t, WARP)", "own_weights[h], t)", "turbo_kv.py"
)
NO_WIDTH_IN_THE_BUTTERFLIES = Patch("convrot.cu", "^ distance, WARP)", "^ distance)", "convrot.py")
WAVE64_FAULTS = {
    "gather": (NO_WIDTH_ON_THE_PACKING_GATHER, "turbo_set_rows"),
    "ballot": (TRUNCATED_BALLOT_FOR_THE_TOP_BITS, "turbo_set_rows"),
    "broadcast": (NO_WIDTH_ON_THE_WEIGHT_BROADCAST, "turbo_attention"),
    "butterflies": (NO_WIDTH_IN_THE_BUTTERFLIES, "convrot_matvec"),
}
NO_WIDTH_ON_XOR_REDUCTIONS = [  # no fault
    Patch("warps.cuh", "value, distance, WARP)", "value, distance)", launched_by)
    for launched_by in ("turbo_kv.py", "convrot.py")
]

TIES_GO_DOWN = Patch("turbo_kv.cu", "return u >= 0 ?", "return u > 0 ?", "turbo_kv.py")
NORM_NOT_CORRECTED = Patch("turbo_kv.cu", " * rsqrtf(decoded.squared_length())", "", "turbo_kv.py")
THRESHOLD_OFF_BY_A_THOUSANDTH = Patch("turbo_kv.cu", "0.046174f", "0.047174f", "turbo_kv.py")
INVERSE_TAKEN_FOR_FORWARD = Patch(
    "turbo_kv.cu", "share.rotate(inverse,", "share.rotate(false,", "turbo_kv.py"
)
SOFTCAP_IGNORED = Patch("turbo_attention.cu", "scoring.softcap == 0 ?", "true ?", "turbo_kv.py")
SUBSCALES_UNSIGNED = Patch("blocks.cuh", "int8_t(block[SUB", "uint8_t(block[SUB", "convrot.py")
DOWN_SHUFFLE_GOES_UP = Patch("lanes.cu", "(__shfl_down_sync)", "(__shfl_up_sync)", "lanes.py")
MISSPELT_NAME = Patch("convrot.cu", "low[i] = a / 16;", "low[i] = aa / 16;", "convrot.py")

_TOWARD_ZERO = 'dtype.element_ty, fp_downcast_rounding="rtz")'
TRUNCATING = {
    "causal_conv1d_update": Patch(
        "causal_conv1d.py", "return v.to(dtype)", 'return v.to(dtype, fp_downcast_rounding="rtz")'
    ),
    "ssd_state_update": Patch(
        "ssd_state_update.py", "out_offsets, y,", f"out_offsets, y.to(out_ptr.{_TOWARD_ZERO},"
    ),
    "gated_delta_rule": Patch("gated_delta_rule.py", "+ c, o,", f"+ c, o.to(o_ptr.{_TOWARD_ZERO},"),
}

# For each op: its kernel's file, and the lines after which the named partial sums are rounded.
_PARTIAL_SUMS = {
    "causal_conv1d_prefill": ("causal_conv1d.py", {".to(dtype).to(tl.float32)\n": "v"}),
    "causal_conv1d_update": ("causal_conv1d.py", {".to(dtype).to(tl.float32)\n": "v"}),
    "ssd_chunk_scan": ("ssd.py", {", B, state)\n": "state", ", x, y)\n": "y"}),
    "ssd_state_update": ("ssd_state_update.py", {"* B[None, :]\n": "S", "+ D * x\n": "y"}),
    "gated_delta_rule": ("gated_delta_rule.py", {"[:, None] * k[None, :]\n": "S"}),
    "paged_mqa_logits": ("paged_mqa_logits.py", {"queries[r])\n": "scores"}),
}


def narrow_accumulator(op, dtype="bfloat16"):
    file, sums = _PARTIAL_SUMS[op]
    indent = " " * (12 if op == "paged_mqa_logits" else 8)
    first, *others = (
        (line, f"{line}{indent}{name} = {name}.to(tl.{dtype}).to(tl.float32)\n")
        for line, name in sums.items()
    )
    return Patch(file, *first, also=tuple(others))


PRODUCTS_IN_THE_INPUTS_DTYPE = Patch(
    "causal_conv1d.py",
    "weights[tap].to(tl.float32) * window[tap].to(dtype).to(tl.float32)",
    "(weights[tap].to(tl.float32) * window[tap].to(dtype)).to(dtype).to(tl.float32)",
)


def padding_test_written_as(test, folder):
    """No fault: the update kernel with that test, for marker -1 alone."""
    option = Patch("causal_conv1d.py", _PADDING_TEST, f"    if {test}:\n        return\n").apply(
        folder
    )
    copy = folder / "planted.py"
    copy.write_text(copy.read_text().replace("padding_markers=(-1, 0)", "padding_markers=(-1,)"))
    return option
