"""In which order the programs of a matrix product take its tiles."""

import triton
import triton.language as tl


@triton.jit
def tile_in_bands(row_tiles: tl.tensor, column_tiles: tl.tensor, BAND: tl.constexpr) -> tl.tuple:
    """Programs go down a band of rows and then along it, so that they share tiles in L2."""
    band = tl.program_id(0) // (BAND * column_tiles)
    place = tl.program_id(0) % (BAND * column_tiles)
    height = tl.minimum(BAND, row_tiles - band * BAND)
    return band * BAND + place % height, place // height
