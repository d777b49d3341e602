"""One shuffle or vote, probed with many operands."""

import math
from dataclasses import dataclass
from typing import Literal

from lanecheck.cases import Case, require
from lanecheck.reference.lanes import SHUFFLES

WIDTHS = (0, 32, 16, 8, 4, 2, 1)
_MAX_THREADS = 1024


@dataclass(frozen=True, kw_only=True)
class LanesCase(Case):
    primitive: Literal["indexed", "up", "down", "xor", "ballot", "any", "all"] = "indexed"
    rules: Literal["native", "ggml"] = "native"

    dtype: Literal["int32", "int64"] = "int32"
    width: int = 0  # 0 leaves the argument out
    block: tuple[int, ...] = (64,)
    branch: Literal["none", "halves", "alternate", "random", "some_skip", "some_exit"] = "none"

    def validate(self) -> None:
        require(self.width in WIDTHS, "width must be 0, or a power of two up to 32")
        require(self.is_shuffle or self.width == 0, "only shuffles have a width")
        require(1 <= len(self.block) <= 3 and min(self.block) >= 1, "a block has 1 to 3 sizes")
        require(self.threads <= _MAX_THREADS, f"a block has at most {_MAX_THREADS:,} threads")

    @property
    def is_shuffle(self) -> bool:
        return self.primitive in SHUFFLES

    @property
    def threads(self) -> int:
        return math.prod(self.block)
