"""Kernels that trade precision for speed on Hopper's tensor cores: `--impl tensor-cores`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import lanecheck
from lanecheck.kernels.tensor_cores.attention import turbo_attention
from lanecheck.profiles import Profile


def _version(path: Path | None) -> str:
    if path is not None:
        raise lanecheck.InputError("tensor-cores comes with lanecheck, so it takes no =PATH")
    return lanecheck.__version__


def _load(path: Path | None, profile: Profile) -> list[Callable[..., Any]]:
    if profile.arch != "sm_90":
        raise NotImplementedError("these kernels are for sm_90 only")
    return [turbo_attention]


ADAPTER = lanecheck.Adapter(version=_version, load=_load)
