"""Draws that several suites need."""

from hypothesis import strategies as st

seeds = st.integers(0, 999_999)


def lengths(shortest: int, longest: int, edges: list[int]) -> st.SearchStrategy[int]:
    """Any length in the range, and half of the time one that lies at an edge or next to it."""
    near = {edge + step for edge in [shortest, *edges] for step in (-1, 0, 1)}
    near_edges = sorted(length for length in near if shortest <= length <= longest)
    return st.integers(shortest, longest) | st.sampled_from(near_edges)
