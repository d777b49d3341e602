"""One call of the turbo rotation."""

from dataclasses import dataclass
from typing import Literal

from lanecheck.cases import require
from lanecheck.suites.row_layouts import RowsCase


@dataclass(frozen=True, kw_only=True)
class TurboRotateCase(RowsCase):
    group_size: int = 128
    inverse: bool = False

    rows: int = 1
    groups: int = 1
    remainder: int = 0  # elements after the last whole group
    row_gap: int = 0  # elements between one input row and the next
    values: Literal["normal", "basis", "worked_example"] = "normal"

    def validate(self) -> None:
        super().validate()
        require(self.group_size in (64, 128), "group_size must be 64 or 128")
        require(0 <= self.remainder < self.group_size, "the remainder must be less than a group")
        require(min(self.groups, self.row_gap) >= 0, "groups and row_gap must not be negative")
        require(min(self.rows, self.width) >= 1, "there must be at least one element")

    @property
    def width(self) -> int:
        return self.groups * self.group_size + self.remainder

    @property
    def row_count(self) -> int:
        return self.rows

    @property
    def pieces_per_row(self) -> int:
        return self.groups
