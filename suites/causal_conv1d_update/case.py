"""One call of conv1d decode."""

from dataclasses import dataclass
from typing import Literal

from lanecheck.cases import require
from lanecheck.suites.conv1d_case import ConvCase


@dataclass(frozen=True, kw_only=True)
class UpdateCase(ConvCase):
    # x is [b, C], [b, C, n], or [T, C] with query_start_loc.
    form: Literal["single", "fixed", "ragged"] = "single"
    max_query_len: int = 1
    speculative: bool = False
    out_buffer: bool = False
    accepted: tuple[int, ...] = ()  # of the previous call's tokens, if speculative

    def validate(self) -> None:
        super().validate()
        require(self.max_query_len >= max(1, *self.lengths), "max_query_len must cover every row")
        if self.form == "single":
            require(set(self.lengths) == {1}, "the single form has one token to a row")
        if self.form == "fixed":
            require(len(set(self.lengths)) == 1 <= self.lengths[0], "fixed rows have one length")
        if self.speculative:
            require(len(self.accepted) == len(self.lengths), "each row needs its accepted count")
            counts = [self.accepted[row] for row in self.working_rows]
            is_valid = all(1 <= count <= self.max_query_len for count in counts)
            require(is_valid, "a live row must have accepted 1 to max_query_len tokens")

    def history_start(self, row: int) -> int:
        """The cache column of the oldest value that this row reads."""
        return self.accepted[row] - 1 if self.speculative else 0
