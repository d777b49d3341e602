"""One call of ConvRot's mat-vec."""

from dataclasses import dataclass
from typing import Literal

from lanecheck.cases import require
from lanecheck.suites.row_layouts import RowsCase


@dataclass(frozen=True, kw_only=True)
class MatvecCase(RowsCase):
    kind: Literal["q8_cr", "q6_cr"] = "q8_cr"
    weights: Literal["encoded", "random_bytes"] = "encoded"

    outputs: int = 1  # m
    tokens: int = 1  # n
    groups: int = 1
    values: Literal["normal", "basis"] = "normal"
    misaligned: bool = False  # the weights begin two bytes into their allocation

    def validate(self) -> None:
        super().validate()
        require(min(self.outputs, self.tokens, self.groups) >= 1, "sizes must be at least 1")

    @property
    def row_count(self) -> int:
        """Whether a kernel rotates x or the weights, it has this many rows or more."""
        return min(self.outputs, self.tokens)

    @property
    def pieces_per_row(self) -> int:
        return self.groups
