"""Reverses 128 words through a static array in shared memory, written at the offset it is given."""

import sys

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch

from lanecheck.emulator import emulate

WORDS = 128


@fx.struct
class Tile:
    words: fx.Array[fx.Int32, WORDS, 16]


@flyc.kernel
def reverse(x: fx.Tensor, offset: fx.Int32):
    thread = fx.Int32(fx.thread_idx.x)
    tile = fx.SharedAllocator().allocate(Tile).peek().words.view(fx.make_layout(WORDS, 1))
    tile[thread + offset] = x[thread]
    fx.gpu.barrier()
    x[thread] = tile[WORDS - 1 - thread]


@flyc.jit
def launch(x: fx.Tensor, offset: fx.Int32, stream: fx.Stream):
    reverse(x, offset).launch(grid=(1, 1, 1), block=(WORDS, 1, 1), stream=stream)


if __name__ == "__main__":
    x = torch.arange(WORDS, dtype=torch.int32)
    with emulate("mi355x"):
        launch(x, int(sys.argv[1]), torch.cuda.current_stream())
    print(x.tolist())
