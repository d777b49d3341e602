"""The tile sizes and launch options of the scan's kernels."""

from dataclasses import dataclass

import torch
import triton
from torch import Tensor

from lanecheck.kernels import gpus, tma

_MIN_DOT_SIZE = 16
# With operands no wider than this, ptxas 12.8 computes the descriptors of Hopper's wgmma wrongly.
_WIDEST_NARROW_OPERAND = 32
_DSTATE_OF_A_PART = 128
FEWEST_HEADS_FOR_ONE_PASS = 96  # in all sequences together


@dataclass(frozen=True)
class Tiles:
    """`scores` and `outputs` must have one BLOCK_T: only whole tiles of scores are written."""

    chunk: int  # as the workspace has it: a whole number of tiles
    states: dict[str, int]
    scores: dict[str, int]
    outputs: dict[str, int]


def suits_one_pass(sequences: int, x: Tensor, B: Tensor, *others: Tensor | None) -> bool:
    """Whether ssd_one_pass.py can take these tensors of tokens, and has enough heads to share out.

    It keeps scores in the inputs' dtype, and they could leave fp16's range.
    """
    (_, heads, head_size), dstate = x.shape, B.shape[2]
    is_wide = min(head_size, dstate) > _WIDEST_NARROW_OPERAND
    fits = x.dtype == torch.bfloat16 and is_wide and dstate <= 2 * _DSTATE_OF_A_PART
    given = (each for each in others if each is not None)
    return fits and sequences * heads >= FEWEST_HEADS_FOR_ONE_PASS and tma.can_copy(x, B, *given)


def for_one_pass(all_heads: int, head_size: int, dstate: int) -> dict[str, int]:
    """Loads run ahead only with a third stage, but that leaves an SM no room for two programs."""
    parts = triton.cdiv(dstate, _DSTATE_OF_A_PART)
    channels = 128 if parts > 1 and head_size > 64 else 64
    programs = all_heads * triton.cdiv(head_size, channels)
    return {
        "PARTS": parts,
        "BLOCK_P": channels,
        "BLOCK_N": _tile_size(dstate, _DSTATE_OF_A_PART),
        "STAGES": 3 if parts == 1 and programs <= gpus.HOPPER_SMS else 2,
        "num_warps": channels // 16,
        "num_stages": 1,
    }


def choose(dtype: torch.dtype, head_size: int, dstate: int, chunk_size: int) -> Tiles:
    # Short tiles let two fp32 operands fit in 64 KiB of shared memory, and keep clear of wgmma.
    if dtype == torch.float32 or min(head_size, dstate) <= _WIDEST_NARROW_OPERAND:
        return _for_any_gpu(32, head_size, dstate, chunk_size)
    if gpus.is_hopper() and chunk_size >= 128:
        return _for_hopper(dtype, head_size, chunk_size)
    return _for_any_gpu(64, head_size, dstate, chunk_size)


def _for_any_gpu(longest: int, head_size: int, dstate: int, chunk_size: int) -> Tiles:
    tokens, channels = _tile_size(chunk_size, longest), _tile_size(head_size, longest)
    common = {"BLOCK_T": tokens, "BLOCK_N": _tile_size(dstate, 128), "num_stages": 1}
    return Tiles(
        chunk=max(chunk_size, tokens),
        states=common | {"BLOCK_P": channels, "STAGES": 1},
        scores=common,
        outputs=common | {"BLOCK_P": channels, "BLOCK_J": tokens},
    )


def _for_hopper(dtype: torch.dtype, head_size: int, chunk_size: int) -> Tiles:
    """A program takes a wide head whole, and then has registers for only short steps."""
    channels, step = (128, 32) if head_size > 64 else (64, 64)
    # With fp16's fp32 scores and three stages, ptxas 12.8 deletes the loop's wgmma instructions.
    score_stages = 2 if dtype == torch.float16 else 3
    return Tiles(
        chunk=chunk_size,
        states={"BLOCK_T": 128, "BLOCK_P": 64, "BLOCK_N": 64, "STAGES": 5},
        scores={"BLOCK_T": 64, "BLOCK_N": 64, "num_stages": score_stages},
        outputs={"BLOCK_T": 64, "BLOCK_P": channels, "BLOCK_J": step, "BLOCK_N": step},
    )


def _tile_size(extent: int, longest: int) -> int:
    return max(_MIN_DOT_SIZE, min(triton.next_power_of_2(extent), longest))
