"""One call of conv1d prefill."""

from dataclasses import dataclass

from lanecheck.cases import require
from lanecheck.suites.conv1d_case import ConvCase


@dataclass(frozen=True, kw_only=True)
class PrefillCase(ConvCase):
    has_initial_state: tuple[bool, ...]
    split_at: int = 1  # where the split check cuts each sequence

    def validate(self) -> None:
        super().validate()
        require(
            len(self.has_initial_state) == len(self.lengths), "each row needs has_initial_state"
        )
        require(self.split_at >= 1, "split_at must be at least 1")
