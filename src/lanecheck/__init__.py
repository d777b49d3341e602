"""A cross-architecture conformance suite for GPU inference kernels."""

from lanecheck.errors import AdapterError, InputError
from lanecheck.implementations import Adapter, implements

__all__ = ["Adapter", "AdapterError", "InputError", "implements"]
__version__ = "0.1.0"
