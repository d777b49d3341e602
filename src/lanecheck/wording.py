"""Pieces of messages."""

from collections.abc import Iterable, Sequence

_MAX_RUNS = 4


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def runs(numbers: Iterable[int]) -> str:
    """As in `0-31 and 64-95`. Past a few runs, only the whole span."""
    spans: list[list[int]] = []
    for number in sorted(set(numbers)):
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    if len(spans) > _MAX_RUNS:
        return f"{spans[0][0]}-{spans[-1][1]} (not all)"
    return " and ".join(str(low) if low == high else f"{low}-{high}" for low, high in spans)
