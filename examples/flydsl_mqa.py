"""Paged MQA logits in FlyDSL, plainly: lanecheck run --impl flydsl_mqa.py --hw mi355x -k logits

One wave takes 16 keys at a time. Lane l holds key l % 16, and eight of every 32 channels.
"""

import functools

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch
from flydsl.expr import range_constexpr, rocdl
from flydsl.expr.typing import T
from flydsl.runtime.device import get_rocm_arch

import lanecheck

WAVE = 64
TILE = 16  # keys, and heads, in one matrix instruction
CHANNELS = 32  # that it sums over
DEFAULT_SPLIT = 2


def at_most(value, limit):
    return (value < limit).select(value, limit)


def eight_bytes(words, row, byte):
    low, high = (fx.Int64(fx.Uint32(words[row, byte // 4 + i])) for i in (0, 1))
    return low | (high << 32)


@functools.cache
def launcher_for(heads, head_size, page_size, preshuffled):
    def key_byte(token, channel):
        if not preshuffled:
            return token * head_size + channel
        tiles = token // TILE * TILE * head_size + channel // TILE * TILE * TILE
        return tiles + token % TILE * TILE + channel % TILE

    @flyc.kernel
    def logits_kernel(
        q: fx.Tensor,
        pages: fx.Tensor,
        weights: fx.Tensor,
        lengths: fx.Tensor,
        block_table: fx.Tensor,
        out: fx.Tensor,
        next_n: fx.Int32,
        splits: fx.Int32,
    ):
        row, split = fx.Int32(fx.block_idx.x), fx.Int32(fx.block_idx.y)
        key, quarter = fx.Int32(fx.thread_idx.x) % TILE, fx.Int32(fx.thread_idx.x) // TILE
        request = row // next_n
        visible = lengths[request, 0] - next_n + 1 + row % next_n

        for first in range(split * TILE, visible, splits * TILE):
            # Lanes past the end repeat the last key, and store nothing.
            wanted = fx.Int32(first) + key
            position = at_most(wanted, visible - 1)
            page, token = block_table[request, position // page_size], position % page_size

            total = fx.Float32(0)
            for first_head in range_constexpr(0, heads, TILE):
                head = at_most(first_head + key, fx.Int32(heads - 1))
                scores = fx.Vector.filled(4, 0.0, fx.Float32)
                for first_channel in range_constexpr(0, head_size, CHANNELS):
                    channel = first_channel + 8 * quarter
                    queries = eight_bytes(q, row, head * head_size + channel)
                    keys = eight_bytes(pages, page, key_byte(token, channel))
                    operands = [queries, keys, scores, 0, 0, 0]
                    scores = fx.Vector(rocdl.mfma_f32_16x16x32_fp8_fp8(T.vec(4, T.f32), operands))
                for i in range_constexpr(4):
                    scored = first_head + 4 * quarter + i
                    weight = weights[row, at_most(scored, fx.Int32(heads - 1))]
                    term = weight * fx.Float32(scores[i]).maximumf(fx.Float32(0))
                    total = total + (scored < heads).select(term, fx.Float32(0))
            total = total + total.shuffle_xor(16, WAVE)
            total = total + total.shuffle_xor(32, WAVE)

            scale = pages[page, page_size * head_size // 4 + token].bitcast(fx.Float32)
            if (quarter == 0) & (wanted < visible):
                out[row, wanted] = scale * total

    @flyc.jit
    def launch(
        q: fx.Tensor,
        pages: fx.Tensor,
        weights: fx.Tensor,
        lengths: fx.Tensor,
        block_table: fx.Tensor,
        out: fx.Tensor,
        rows: fx.Int32,
        next_n: fx.Int32,
        splits: fx.Int32,
        stream: fx.Stream,
    ):
        kernel = logits_kernel(q, pages, weights, lengths, block_table, out, next_n, splits)
        kernel.launch(grid=(rows, splits, 1), block=(WAVE, 1, 1), stream=stream)

    return launch


@lanecheck.implements(
    "paged_mqa_logits",
    language="flydsl",
    deterministic=True,
    padded_outputs="untouched",
    aligned=True,
    limits={"fp8": "ocp", "head_size": range(CHANNELS, 257, CHANNELS)},
)
def paged_mqa_logits(q, kv_cache, weights, context_lens, block_table, out, preshuffled, split_kv):
    if get_rocm_arch() != "gfx950":
        raise NotImplementedError("it multiplies OCP fp8, which takes gfx950")
    requests, next_n, heads, head_size = q.shape
    if context_lens.dtype != torch.int32 or context_lens.device != q.device:
        raise ValueError("context_lens must be int32, on q's device")
    shapes = [(requests,), (requests, 1), (requests, next_n)]
    if context_lens.shape not in shapes or not context_lens.is_contiguous():
        raise ValueError(f"context_lens must be contiguous, and of a shape in {shapes}")

    launcher_for(heads, head_size, kv_cache.shape[1], preshuffled)(
        q.view(requests * next_n, -1).view(torch.int32),
        kv_cache.flatten(1).view(torch.int32),
        weights,
        context_lens.view(requests, -1)[:, -1:],  # the last column holds the whole length
        block_table,
        out,
        requests * next_n,
        next_n,
        split_kv or DEFAULT_SPLIT,
        torch.cuda.current_stream(),
    )
