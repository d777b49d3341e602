"""One call of decode attention over a stored cache."""

from dataclasses import dataclass
from typing import Literal

from lanecheck.cases import require
from lanecheck.reference.turbo_kv import GROUP
from lanecheck.suites.row_layouts import RowsCase

StoredType = Literal["f16", "q8_0", "turbo2", "turbo3", "turbo4"]
TILE = 32  # positions


@dataclass(frozen=True, kw_only=True)
class AttentionCase(RowsCase):
    k_type: StoredType = "f16"
    v_type: StoredType = "f16"
    head_size: int = 128  # before it is padded

    positions: int
    sequences: int = 1
    queries: int = 1
    kv_heads: int = 1
    heads_per_kv_head: int = 1
    mask: Literal["none", "causal", "window", "padding", "scattered"] = "none"
    softcap: int = 0
    score_spread: int = 1  # about their standard deviation
    layout: Literal["dense", "gaps", "heads_within_positions"] = "dense"

    def validate(self) -> None:
        super().validate()
        sizes = (self.head_size, self.positions, self.sequences, self.queries, self.query_heads)
        require(min(*sizes, self.kv_heads) >= 1, "sizes must be at least 1")
        require(self.softcap >= 0, "softcap must not be negative")
        require(self.score_spread >= 1, "score_spread must be at least 1")

    @property
    def stored_size(self) -> int:
        return -(-self.head_size // GROUP) * GROUP

    @property
    def query_heads(self) -> int:
        return self.kv_heads * self.heads_per_kv_head

    @property
    def row_count(self) -> int:
        return self.sequences * self.queries * self.query_heads

    @property
    def pieces_per_row(self) -> int:
        return -(-self.positions // TILE)

    @property
    def hides_lane_faults(self) -> bool:
        """Unless weights differ, and count, on both sides of position 32."""
        return (
            self.positions < 2 * TILE or self.mask in ("window", "padding") or self.score_spread > 4
        )
