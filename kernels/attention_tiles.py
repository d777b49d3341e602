"""The tile sizes, launch options and KV splits of the attention kernels."""

from dataclasses import dataclass

import triton

from lanecheck.kernels import gpus
from lanecheck.kernels.online_softmax import MAX_SPLITS

_MIN_DOT_SIZE = 16
# Tiles of 64 rows or more become wgmma on Hopper, which ptxas 12.8 gets wrong for narrow operands.
_WIDEST_NARROW_OPERAND = 32
_MOST_ROWS_OF_A_DECODE = 32
_NARROW_WINDOW = 256
# A tile's keys can be asked for only once its pages are known, so each takes half of the stages.
_ONE_TILE_AHEAD, _TWO_TILES_AHEAD = 3, 5
# Of one operand, on a GPU that may have only 64 KiB of shared memory.
_SAFE_TILE_BYTES = 16 * 1024

_WARPS_TO_FILL_A_GPU = 1056
_FEWEST_KEYS_OF_A_PART = 128
# Past a full GPU, more parts even out requests of mixed lengths, if each part is still long.
_MOST_PROGRAMS, _KEYS_OF_A_LONG_PART = 4096, 2048


@dataclass(frozen=True)
class Tiles:
    rows: int  # each is one query head of one token
    keys: int
    warps: int = 4
    stages: int = 1

    @property
    def options(self) -> dict[str, int]:
        return {
            "BLOCK_ROWS": self.rows,
            "BLOCK_KEYS": self.keys,
            "num_warps": self.warps,
            "num_stages": self.stages,
        }


def padded(width: int) -> int:
    return max(_MIN_DOT_SIZE, triton.next_power_of_2(width))


def for_attention(rows: int, head_size: int, element_bytes: int, window: int) -> Tiles:
    """`rows` is the most that one request has for one KV head."""
    width = padded(head_size)
    is_decode = rows <= _MOST_ROWS_OF_A_DECODE
    if not (gpus.is_hopper() and element_bytes == 2 and _WIDEST_NARROW_OPERAND < width <= 256):
        is_plain = element_bytes == 2 and width > _WIDEST_NARROW_OPERAND
        tall = _that_fit(64 if is_plain else 32, width * element_bytes)
        return Tiles(rows=16 if is_decode else tall, keys=_that_fit(64, width * element_bytes))
    if is_decode:
        return Tiles(rows=16, keys=64 if width <= 128 else 32, stages=_TWO_TILES_AHEAD)
    if window <= _NARROW_WINDOW:  # of which a large tile would mostly be outside
        return Tiles(rows=64, keys=32, stages=_ONE_TILE_AHEAD)
    if rows <= 256 or width > 128:
        return Tiles(rows=64, keys=64, stages=_ONE_TILE_AHEAD)
    return Tiles(rows=128, keys=64, warps=8, stages=_TWO_TILES_AHEAD)


def for_mla(rows: int, latent_size: int, rope_size: int, element_bytes: int) -> Tiles:
    """`rows` query heads share a KV head. The more a tile has, the less often the cache is read."""
    width = padded(latent_size)
    if not (gpus.is_hopper() and element_bytes == 2 and width <= 512 and rope_size <= 64):
        return Tiles(rows=16, keys=_that_fit(64, width * element_bytes))
    if rows > 32 and min(latent_size, rope_size or latent_size) > _WIDEST_NARROW_OPERAND:
        return Tiles(rows=64, keys=64, warps=8, stages=_ONE_TILE_AHEAD)  # 225 KiB at 512 + 64
    return Tiles(rows=16, keys=32, stages=_TWO_TILES_AHEAD)


def _that_fit(most: int, row_bytes: int) -> int:
    return max(_MIN_DOT_SIZE, min(most, _SAFE_TILE_BYTES // row_bytes))


def splits(wanted: int | None, tiles: Tiles, programs: int, most_keys: int) -> int:
    """Into how many parts each request's keys are cut, if `programs` do the work unsplit.

    It follows from shapes alone: reading the lengths would synchronise with the host.
    """
    if wanted is None or wanted <= 0:
        programs = max(1, programs)
        to_fill = _WARPS_TO_FILL_A_GPU // (programs * tiles.warps)
        wanted = min(to_fill, most_keys // _FEWEST_KEYS_OF_A_PART)
        if tiles.rows <= _MOST_ROWS_OF_A_DECODE:  # the parts of a taller tile cost more to merge
            wanted = max(wanted, min(_MOST_PROGRAMS // programs, most_keys // _KEYS_OF_A_LONG_PART))
    return max(1, min(wanted, MAX_SPLITS))
