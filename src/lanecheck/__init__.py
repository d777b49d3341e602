"""A cross-architecture conformance suite for GPU inference kernels."""

from lanecheck.implementations import implements

__all__ = ["implements"]
__version__ = "0.1.0"
