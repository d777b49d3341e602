"""What is generated for paged attention, and what a run must reach."""

from collections.abc import Callable
from typing import Any

from hypothesis import strategies as st

from lanecheck.declarations import Traits
from lanecheck.op import Variant
from lanecheck.suites import batches, common_strategies, kv_caches, paged_requests
from lanecheck.suites.paged_attention.case import PagedAttentionCase
from lanecheck.suites.paged_requests import USUAL_TILE

AXES: dict[str, tuple[Any, ...]] = {
    "dtype": ("fp32", "fp16", "bf16"),
    "fp8": ("no", "ocp", "fnuz"),
    "head_size": (32, 64, 80, 128),
    "kv_heads": (1, 2, 3),
    "heads_per_kv_head": (1, 4, 5, 8, 24),
    "page_size": (16, 1, 48),
    "max_query_len": (1, 4, 70),  # decode, speculative decode, and prefill beside them
    "window": (0, 40, 128),
    "softcap": (0, 2),  # low enough to bend ordinary scores
    "by_head": ("nothing", "sinks", "alibi"),
}

_DECODE: dict[str, Any] = {"kv_heads": 3, "max_query_len": 1}
_PREFILL: dict[str, Any] = {
    "dtype": "bf16",
    "head_size": 128,
    "heads_per_kv_head": 4,
    "max_query_len": 70,
}
_ODD_SIZES: dict[str, Any] = {
    "dtype": "fp16",
    "head_size": 80,
    "heads_per_kv_head": 5,
    "page_size": 48,
    "max_query_len": 70,
    "window": 40,
    "softcap": 2,
}
_SPECULATIVE: dict[str, Any] = {
    "dtype": "bf16",
    "fp8": "ocp",
    "head_size": 64,
    "kv_heads": 3,
    "heads_per_kv_head": 8,
    "max_query_len": 4,
    "window": 128,
    "by_head": "sinks",
}
_WIDE_GROUPS: dict[str, Any] = {
    "fp8": "fnuz",
    "kv_heads": 2,
    "heads_per_kv_head": 24,
    "page_size": 1,
    "max_query_len": 4,
    "softcap": 2,
    "by_head": "alibi",
}
VARIANTS: tuple[Variant, ...] = (_DECODE, _PREFILL, _ODD_SIZES, _SPECULATIVE, _WIDE_GROUPS)


def _request(variant: Variant) -> st.SearchStrategy[tuple[int, int]]:
    """Its new tokens and its length. One that is drawn too short is a prefill with no context."""
    most = variant["max_query_len"]
    several = common_strategies.lengths(1, most, [16, 32, USUAL_TILE, most])
    length = paged_requests.lengths(variant["page_size"], variant["window"] + 1)
    drawn = st.tuples(several | st.sampled_from([1, most, 0]), length | st.just(0))
    return drawn.map(lambda request: (request[0], max(request)))


def cases(variant: Variant, traits: Traits) -> st.SearchStrategy[PagedAttentionCase]:
    def case(requests: tuple[tuple[int, int], ...], **draws: Any) -> PagedAttentionCase:
        new_tokens, lengths = zip(*requests, strict=True)
        return PagedAttentionCase(new_tokens=new_tokens, lengths=lengths, **variant, **draws)

    return st.builds(
        case,
        requests=paged_requests.batches_of(_request(variant)),
        padded_rows=st.sampled_from([0, 3]),
        cache_layout=kv_caches.layouts,
        **paged_requests.DRAWS,
    )


def situations(traits: Traits) -> dict[str, Callable[[PagedAttentionCase], bool]]:
    return paged_requests.SITUATIONS | {
        "prefill and decode in one batch": lambda case: (
            max(case.new_tokens) > 16 and any(n == 1 < length for n, length in case.requests)
        ),
        "a prefill with no context": lambda case: any(1 < n == L for n, L in case.requests),
        "a prefill after a context": lambda case: any(16 < n < L for n, L in case.requests),
        "a prefill of the most tokens allowed": lambda case: (
            max(case.new_tokens) == case.max_query_len > 16
        ),
        "a prefill in several splits": lambda case: (
            case.split_kv > 1 and any(n > 16 and L > USUAL_TILE for n, L in case.requests)
        ),
        "an idle request first": lambda case: case.new_tokens[0] == 0 < max(case.new_tokens),
        "an idle request between live ones": lambda case: (
            0 in case.new_tokens[1:-1] and min(case.new_tokens[0], case.new_tokens[-1]) > 0
        ),
        "an idle request last": lambda case: case.new_tokens[-1] == 0 < max(case.new_tokens),
        "only idle requests": lambda case: max(case.new_tokens) == 0,
        "padded rows, unsplit": lambda case: _has_padded_rows(case) and case.split_kv == 1,
        "padded rows, split": lambda case: _has_padded_rows(case) and case.split_kv > 1,
        "freed pages left of the window": lambda case: any(
            case.pages_in_view(request).start > 0 for request in case.working_rows
        ),
        "a window that hides only the first token": lambda case: (
            case.window > 0 and any(n and length == case.window + 1 for n, length in case.requests)
        ),
        "more new tokens than the window holds": lambda case: (
            max(case.new_tokens) > case.window > 0
        ),
        "sinks in several splits": lambda case: (
            case.by_head == "sinks"
            and case.split_kv > 1
            and batches.longest_working_row(case) > USUAL_TILE
        ),
        "scores that overflow an exponential": lambda case: (
            paged_requests.has_overflowing_scores(case) and case.softcap == 0
        ),
        "scores that overflow the exponential of a softcap": lambda case: (
            paged_requests.has_overflowing_scores(case) and case.softcap > 0
        ),
    }


def _has_padded_rows(case: PagedAttentionCase) -> bool:
    return case.padded_rows > 0 and bool(case.working_rows)


def replays(case: PagedAttentionCase) -> list[PagedAttentionCase]:
    """The requests in another order; and the last one gone, with the others half as long."""
    turned = {name: batches.turned(getattr(case, name)) for name in ("new_tokens", "lengths")}
    new_tokens, lengths = (
        (*(-(-count // 2) for count in counts[:-1]), 0)
        for counts in (case.new_tokens, case.lengths)
    )
    fewer = case.with_room_as_before(lengths) | {
        "new_tokens": new_tokens,
        "padded_rows": case.padded_rows + sum(case.new_tokens) - sum(new_tokens),
    }
    return batches.valid_among(case, turned, fewer)


def _batch(variant: Variant, *requests: tuple[int, int], **fields: Any) -> PagedAttentionCase:
    new_tokens, lengths = zip(*requests, strict=True)
    return PagedAttentionCase(new_tokens=new_tokens, lengths=lengths, **{**variant, **fields})


# Each keeps to a variant above as far as its report allows, which saves a compile.
PINNED = {
    # vLLM #30887 and #53628: stale values left of the window were multiplied by a weight of 0.
    "vllm_30887": _batch(_ODD_SIZES, (1, 288), (9, 192), window=7, split_kv=1),
    # vLLM #44850: so were those in the tail of the last page.
    "vllm_44850": _batch(_PREFILL, (17, 17), (1, 33), spare_positions=64),
    # vLLM #56578: tanh was inf / inf once a score passed 88 times Gemma 2's softcap.
    "vllm_56578": _batch(_ODD_SIZES, (5, 96), softcap=50, score_spread=3000),
    # vLLM #27491 and #49294: merging parts of which several are empty gave NaN.
    "vllm_27491": _batch(_DECODE, (1, 1), (1, 32), split_kv=16),
    # AITER #2393: pages whose size is no power of two.
    "aiter_2393": _batch(_ODD_SIZES, (70, 190), (1, 96), window=0),
    "window_of_one": _batch(_ODD_SIZES, (33, 96), (1, 50), window=1),
    "every_part_in_use": _batch(_DECODE, (1, 1500), kv_heads=1, split_kv=24, spare_positions=36),
    "one_part_past_a_tile": _batch(_DECODE, (1, 17 * 128), kv_heads=1, split_kv=17),
    "more_decodes_than_rows_of_a_tile": _batch(_DECODE, *[(1, 5)] * 40, kv_heads=1),
}
LARGE_GRIDS = {"decodes": _batch(_DECODE, *[(1, 3)] * 4096, kv_heads=17, page_size=1)}
WORKSPACES = {
    "many_splits": _batch(
        _PREFILL, *[(1, 20)] * 2100, max_query_len=1, heads_per_kv_head=64, split_kv=128
    )
}

_MIXED_BATCH = ((512, 2048), (1, 20000), (0, 0), (1, 8191), (4, 1025), (130, 130), (1, 1))
_DECODE_BATCH = tuple((min(1, length), length) for length in (32768, 8191, 0, 2049, 1, 20000, 640))


def _model(
    requests: tuple[tuple[int, int], ...], heads: int, kv_heads: int, head_size: int, **fields: Any
) -> PagedAttentionCase:
    shape = {"kv_heads": kv_heads, "heads_per_kv_head": heads // kv_heads, "head_size": head_size}
    return _batch(shape, *requests, dtype="bf16", split_kv=0, cache_layout="head_major", **fields)


MODELS = {
    "llama_3_8b": _model(_MIXED_BATCH, 32, 8, 128),
    "llama_3_405b_decode": _model(_DECODE_BATCH, 128, 8, 128, fp8="ocp"),
    "llama_4_maverick": _model(_MIXED_BATCH, 40, 8, 128, fp8="ocp"),
    "qwen3_235b_decode": _model(_DECODE_BATCH, 64, 4, 128),
    "gpt_oss_120b": _model(_MIXED_BATCH, 64, 8, 64, window=128, by_head="sinks"),
    "gemma_2_9b": _model(_MIXED_BATCH, 16, 8, 256, window=4096, softcap=50),
}
