"""One call of ConvRot's rotation."""

from dataclasses import dataclass
from typing import Literal

from lanecheck.cases import require
from lanecheck.suites.row_layouts import RowsCase


@dataclass(frozen=True, kw_only=True)
class ConvRotRotateCase(RowsCase):
    values: Literal["normal", "basis", "integers", "worked_example"] = "normal"

    rows: int = 1
    groups: int = 1
    row_gap: int = 0  # elements between one input row and the next

    def validate(self) -> None:
        super().validate()
        require(min(self.rows, self.groups) >= 1, "rows and groups must be at least 1")
        require(self.row_gap >= 0, "row_gap must not be negative")

    @property
    def row_count(self) -> int:
        return self.rows

    @property
    def pieces_per_row(self) -> int:
        return self.groups
