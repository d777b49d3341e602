"""One call of paged MQA logits."""

from dataclasses import dataclass
from typing import Literal

from lanecheck.cases import Case, require


@dataclass(frozen=True, kw_only=True)
class LogitsCase(Case):
    fp8: Literal["ocp", "fnuz"] = "ocp"
    heads: int = 8
    head_size: int = 32
    page_size: int = 16
    preshuffled: bool = False
    page_gap: int = 0  # bytes between one page and the next

    lengths: tuple[int, ...]  # each includes the request's query tokens
    next_n: int = 1
    lengths_form: Literal["flat", "column", "table"] = "flat"  # [B], [B, 1] or [B, n]
    split_kv: int = 1  # 0 leaves the choice to the implementation
    spare_positions: int = 0  # max_model_len, past the longest request
    row_gap: int = 0  # elements between one output row and the next
    shared_pages: bool = False
    values: Literal["normal", "all_codes"] = "normal"

    def validate(self) -> None:
        sizes = (self.heads, self.head_size, self.page_size, self.next_n)
        require(min(sizes) >= 1, "sizes must be at least 1")
        require(min(self.lengths, default=-1) >= 0, "there must be requests, of length 0 or more")
        extras = (self.page_gap, self.split_kv, self.spare_positions, self.row_gap)
        require(min(extras) >= 0, "gaps, split_kv and spare_positions must not be negative")
        require(self.head_size % 4 == self.page_gap % 4 == 0, "scales must be 4-byte aligned")
        if self.preshuffled:
            fits_tiles = self.page_size % 16 == 0 and self.head_size % 32 == 0
            require(fits_tiles, "preshuffled pages need multiples of 16 tokens and 32 elements")

    @property
    def max_model_len(self) -> int:
        return max(1, max(self.lengths) + self.spare_positions)

    def visible(self) -> list[list[int]]:
        """How many keys each query of each request sees: the canonical 2-D table."""
        n = self.next_n
        return [[max(0, length - n + 1 + j) for j in range(n)] for length in self.lengths]

    def pages_for(self, length: int) -> int:
        return -(-length // self.page_size)
