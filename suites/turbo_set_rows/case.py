"""One write of rows into a turbo cache."""

from dataclasses import dataclass
from typing import Literal

from lanecheck.cases import require
from lanecheck.reference.turbo_kv import GROUP
from lanecheck.suites.row_layouts import RowsCase


@dataclass(frozen=True, kw_only=True)
class SetRowsCase(RowsCase):
    kind: Literal["turbo2", "turbo3", "turbo4"] = "turbo2"
    index_dtype: Literal["int32", "int64"] = "int32"

    heads: int = 1
    head_size: int = 128  # before it is padded
    rows: int = 1  # to a plane
    spare_slots: int = 0
    # The source has index_planes times repeats planes, along each of its two outer axes.
    index_planes: tuple[int, ...] = (1, 1)
    repeats: tuple[int, ...] = (1, 1)
    gaps: bool = False  # between rows and between planes, in all three tensors
    values: Literal["normal", "mixed_lengths", "outliers", "worked_example"] = "normal"

    def validate(self) -> None:
        super().validate()
        require(len(self.index_planes) == len(self.repeats) == 2, "there are two outer axes")
        sizes = (self.heads, self.head_size, self.rows, *self.index_planes, *self.repeats)
        require(min(sizes) >= 1, "sizes must be at least 1")
        require(self.spare_slots >= 0, "spare_slots must not be negative")

    @property
    def planes(self) -> tuple[int, int]:
        return self.index_planes[0] * self.repeats[0], self.index_planes[1] * self.repeats[1]

    @property
    def capacity(self) -> int:
        return self.rows + self.spare_slots

    @property
    def row_count(self) -> int:
        return self.planes[0] * self.planes[1] * self.rows

    @property
    def pieces_per_row(self) -> int:
        return self.heads * -(-self.head_size // GROUP)

    @property
    def hides_lane_faults(self) -> bool:
        return self.values == "mixed_lengths"  # some of its groups are zero
