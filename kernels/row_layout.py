"""How the C++ kernels spread rows over blocks: x runs along a row, and y from row to row."""

from dataclasses import dataclass

WARP = 32
MAX_THREADS = 512  # as in warps.cuh
_USUAL_THREADS = 128


@dataclass(frozen=True)
class RowLayout:
    grid: int
    block: tuple[int, int]

    @property
    def rows_per_block(self) -> int:
        return self.block[1]

    @property
    def warps_per_row(self) -> int:
        return self.block[0] // WARP


def lay_out(rows: int, pieces_per_row: int, threads_per_row: int, rows_per_block: int) -> RowLayout:
    """A warp takes one piece at a time. Either of the last two is 0 if we are to choose it."""
    if threads_per_row < 0 or threads_per_row % WARP or rows_per_block < 0:
        raise ValueError(
            f"threads_per_row must be a multiple of {WARP}, and rows_per_block 0 or more;"
            f" got {threads_per_row} and {rows_per_block}"
        )
    threads = threads_per_row or min(_USUAL_THREADS, WARP * max(1, pieces_per_row))
    rows_per_block = rows_per_block or max(1, _USUAL_THREADS // threads)
    if threads * rows_per_block > MAX_THREADS:
        raise NotImplementedError(f"more than {MAX_THREADS} threads to a block")
    return RowLayout(-(-rows // rows_per_block), (threads, rows_per_block))
