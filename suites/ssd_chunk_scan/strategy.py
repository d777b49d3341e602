"""What is generated for the scan, and what a run must reach."""

import functools
from collections.abc import Callable
from typing import Any

from hypothesis import strategies as st

from lanecheck.declarations import Traits
from lanecheck.op import Variant
from lanecheck.suites import batches, common_strategies
from lanecheck.suites.ssd_chunk_scan.case import ScanCase

AXES: dict[str, tuple[Any, ...]] = {
    "dstate": (16, 80, 128, 192, 256),
    "head_size": (16, 64, 80),
    "groups": (1, 2, 3),
    "heads_per_group": (1, 3),
    "chunk_size": (8, 32, 128),
    "dtype": ("fp32", "fp16", "bf16"),
    "initial_states": (False, True),
    "state_dtype": ("input", "fp32"),
    "side_dtype": ("fp32", "input"),
    "skip": ("none", "per_head", "per_channel"),
    "gate": (False, True),
    "dt_bias": (False, True),
    "softplus": (False, True),
    "returns": ("final", "intermediate", "slots"),
    "sliced": (False, True),
}

_MAMBA2_LAYER = {"dt_bias": True, "softplus": True, "skip": "per_head"}
VARIANTS: tuple[Variant, ...] = (
    {"dstate": 16, "groups": 3, "heads_per_group": 3, "returns": "intermediate", "dt_bias": True},
    {"dstate": 80, "dtype": "fp16", "head_size": 80, "chunk_size": 32, "initial_states": True}
    | {"skip": "per_channel", "gate": True, "side_dtype": "input", "sliced": True},
    {"dstate": 128, "dtype": "bf16", "head_size": 64, "chunk_size": 128, **_MAMBA2_LAYER},
    {"dstate": 128, "chunk_size": 32, "initial_states": True, "groups": 2, "returns": "slots"},
    {"dstate": 192, "dtype": "fp16", "chunk_size": 32, "heads_per_group": 3, "softplus": True},
    {"dstate": 192, "head_size": 64, "chunk_size": 128, "initial_states": True, "gate": True},
    {"dstate": 256, "dtype": "bf16", "head_size": 80, "chunk_size": 32, "returns": "slots"},
    {"dstate": 256, "dtype": "bf16", "head_size": 64, "chunk_size": 128, "initial_states": True}
    | {"state_dtype": "fp32", "sliced": True, "returns": "intermediate", **_MAMBA2_LAYER},
)


def cases(variant: Variant, traits: Traits) -> st.SearchStrategy[ScanCase]:
    chunk = variant["chunk_size"]
    length = common_strategies.lengths(1, 2 * chunk + 20, edges=[chunk // 2, chunk, 2 * chunk])
    return st.builds(
        functools.partial(ScanCase, **variant),
        lengths=st.lists(length, min_size=1, max_size=4).map(tuple),
        chunking=st.sampled_from(["request", "batch", "short"]),
        earlier_tokens=st.integers(0, chunk - 1),
        steps=st.sampled_from(["ordinary", "small", "spiky", "huge"]),
        decay=st.sampled_from(["slow", "ordinary", "fast", "none", "steep"]),
        signs=st.sampled_from(["mixed", "positive_bc", "positive"]),
        dt_limit=st.booleans(),
        split_at=st.integers(1, 2 * chunk),
        seed=common_strategies.seeds,
    )


def situations(traits: Traits) -> dict[str, Callable[[ScanCase], bool]]:
    required: dict[str, Callable[[ScanCase], bool]] = {
        "mixed lengths": lambda case: len(set(case.lengths)) > 1,
        "a batch of one": lambda case: len(case.lengths) == 1,
        "a sequence of one token": lambda case: 1 in case.lengths,
        "a sequence that fills its chunks": lambda case: _has_remainder(case, 0),
        "one token past a chunk": lambda case: _has_remainder(case, 1),
        "one token short of a chunk": lambda case: _has_remainder(case, -1),
        "three chunks in a sequence": lambda case: max(case.lengths) > 2 * case.chunk_size,
        "a sequence that starts mid-chunk": lambda case: (
            case.chunking == "batch" and any(start % case.chunk_size for start in case.starts[:-1])
        ),
        "initial states that decay slowly over several chunks": lambda case: (
            case.initial_states and case.decay == "slow" and max(case.lengths) > case.chunk_size
        ),
        "fast decay": lambda case: case.decay == "fast",
        "steep decay": lambda case: case.decay == "steep",
        "steep decay, with many steps of zero": lambda case: (
            case.decay == "steep" and not case.dt_limit and sum(case.lengths) >= 90
        ),
        "dt above softplus's threshold": lambda case: case.softplus and case.steps == "spiky",
        "dt above 88, through softplus": lambda case: (
            case.softplus and case.steps == "huge" and not case.dt_limit
        ),
        "a log decay of exactly 0": lambda case: case.decay == "none",
        "a dt_limit that binds": lambda case: case.dt_limit,
        "1 < groups < heads": lambda case: 1 < case.groups < case.heads,
        "no D": lambda case: case.skip == "none",
        "no z": lambda case: not case.gate,
        "no dt_bias": lambda case: not case.dt_bias,
        "no initial_states": lambda case: not case.initial_states,
        "no state_dtype": lambda case: case.state_dtype == "input",
    }
    for dstate in (128, 192, 256):
        for initial in (False, True):
            name = f"dstate {dstate}, several sequences, {'' if initial else 'no '}initial states"
            required[name] = functools.partial(_is_batch_of, dstate, initial)
    return required


def _has_remainder(case: ScanCase, remainder: int) -> bool:
    is_aligned = case.chunking == "request" and case.earlier_tokens == 0
    return is_aligned and any(
        length > 1 and (length - remainder) % case.chunk_size == 0 for length in case.lengths
    )


def _is_batch_of(dstate: int, initial_states: bool, case: ScanCase) -> bool:
    return (case.dstate, case.initial_states) == (dstate, initial_states) and len(case.lengths) > 1


def replays(case: ScanCase) -> list[ScanCase]:
    """The sequences in another order, and with a token moved from the last to the first."""
    moved = [*case.lengths]
    moved[0] += 1
    moved[-1] -= 1
    changes = ({"lengths": batches.turned(case.lengths)}, {"lengths": tuple(moved)})
    return batches.valid_among(case, *changes)


def _layer(head_size: int, dstate: int, **fields: Any) -> ScanCase:
    """As vLLM's Mamba2 layer calls it."""
    defaults: dict[str, Any] = {"dtype": "bf16", "decay": "ordinary", "steps": "small"}
    defaults |= {"sliced": True, **_MAMBA2_LAYER}
    return ScanCase(head_size=head_size, dstate=dstate, **defaults | fields)


PINNED = {
    # vLLM PR #28295: with dstate above 128 and no initial states, the scan did not compile.
    "vllm_28295": _layer(64, 256, heads_per_group=2, chunk_size=256, lengths=(70, 3, 260)),
    # vLLM PR #37501: under steep decay a difference of running sums was positive, and overflowed.
    "vllm_37501": _layer(64, 128, chunk_size=128, decay="steep", lengths=(150, 41, 7)),
    # On sm_90, ptxas 12.8 miscompiles a dot of 64 rows by 16 columns beside a wider one.
    "narrow_head": ScanCase(
        dtype="fp16", dstate=64, groups=2, chunk_size=128, skip="per_head", lengths=(1, 130)
    ),
    "narrow_head_gated": ScanCase(
        dtype="fp16",
        dstate=80,
        chunk_size=128,
        initial_states=True,
        side_dtype="input",
        skip="per_channel",
        gate=True,
        sliced=True,
        lengths=(63,),
        decay="slow",
    ),
    # On sm_90, ptxas 12.8 deletes a pipelined dot of three steps or more that is stored as fp32.
    "wide_fp16_state": ScanCase(
        dtype="fp16", dstate=192, head_size=64, chunk_size=128, lengths=(1, 70)
    ),
    "state_one_past_a_tile": _layer(
        80, 129, heads_per_group=2, chunk_size=32, returns="intermediate", lengths=(70, 3)
    ),
}
LARGE_GRIDS = {"sequences_times_heads": _layer(4, 4, heads_per_group=32, lengths=(1,) * 2100)}
# In the bundled kernel these take 13 GB for the chunks' states, and 9 GB for their scores.
WORKSPACES = {
    "many_chunks": _layer(128, 256, heads_per_group=128, chunk_size=1, lengths=(517, 3)),
    "many_long_chunks": _layer(4, 4, groups=16, chunk_size=256, lengths=(1,) * 2100),
}


def _falcon_h1(heads: int, head_size: int, dstate: int) -> ScanCase:
    """One group and chunks of 256 are the defaults of the transformers class."""
    sizes = {"heads_per_group": heads, "chunk_size": 256}
    return _layer(head_size, dstate, lengths=(290, 1, 37), **sizes)


def _nemotron(heads: int, head_size: int, dstate: int) -> ScanCase:
    sizes = {"groups": 8, "heads_per_group": heads // 8, "chunk_size": 128}
    return _layer(head_size, dstate, lengths=(140, 1, 19), initial_states=True, **sizes)


MODELS = {
    "falcon_h1_0.5b": _falcon_h1(24, 64, 128),
    "falcon_h1_1.5b": _falcon_h1(48, 64, 256),
    "falcon_h1_7b": _falcon_h1(24, 128, 256),
    "falcon_h1_34b": _falcon_h1(32, 128, 256),
    "nemotron_h_8b": _nemotron(128, 64, 128),
    "nemotron_h_56b": _nemotron(256, 64, 256),
    "nemotron_nano_9b": _nemotron(128, 80, 128),
    "nemotron_3_nano": _nemotron(64, 64, 128),
}
