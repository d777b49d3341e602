"""Tiles for the grouped products of a mixture of experts. Only Hopper's have been timed.

They follow from shapes alone: reading the experts' real loads would synchronise with the host.
"""

from dataclasses import dataclass

from lanecheck.kernels import gpus

_DECODE_ROUTES = 16
_SHALLOW_ROW_BYTES = 512
_FEW_COLUMNS = 4096  # in all routes together: too few to give each SM a tile


@dataclass(frozen=True)
class Tiles:
    columns: int
    depth_bytes: int  # of each row, in one step of the sum
    warps: int
    stages: int


def routes_per_block(routes: int, experts: int) -> int:
    """The least that holds the average expert's."""
    sizes = (_DECODE_ROUTES, 64, 128) if gpus.is_hopper() else (_DECODE_ROUTES, 64)
    return next((size for size in sizes if routes <= size * experts), sizes[-1])


def choose(block_routes: int, routes: int, columns: int, row_bytes: int) -> Tiles:
    if not gpus.is_hopper():  # these fit 64 KiB of shared memory
        if block_routes == _DECODE_ROUTES:
            return Tiles(columns=64, depth_bytes=128, warps=2, stages=2)
        return Tiles(columns=128, depth_bytes=128, warps=4, stages=2)

    is_shallow = row_bytes <= _SHALLOW_ROW_BYTES
    # Decoding only streams the weights, so its tiles are deep, to keep many bytes in flight.
    if block_routes == _DECODE_ROUTES:
        if is_shallow:
            return Tiles(columns=64, depth_bytes=128, warps=4, stages=3)
        if routes * columns <= _FEW_COLUMNS:
            return Tiles(columns=16, depth_bytes=512, warps=2, stages=6)
        return Tiles(columns=64, depth_bytes=512, warps=4, stages=3)
    if block_routes == 64 and not is_shallow:
        return Tiles(columns=64, depth_bytes=256, warps=4, stages=3)
    if block_routes == 128 and columns % 256 == 0:
        return Tiles(columns=256, depth_bytes=128, warps=8, stages=4)
    return Tiles(columns=128, depth_bytes=128, warps=4, stages=3)
