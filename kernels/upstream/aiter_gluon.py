"""AITER's Gluon kernels for paged MQA logits: one for preshuffled pages, one for single tokens."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lanecheck import Adapter, implements
from lanecheck.kernels.upstream import aiter_checkout
from lanecheck.profiles import Profile


def _load(pages: dict[str, Any], path: Path | None, profile: Profile) -> list[Callable[..., Any]]:
    if aiter_checkout.fp8_flavour(profile) is None:
        raise NotImplementedError(f"AITER has no Gluon MQA kernel for {profile.arch}")
    aiter_checkout.install(path, profile)
    module = aiter_checkout.mqa_module(path)
    if module is None or not getattr(module, "enable_gluon_pa_mqa_logits", False):
        raise NotImplementedError(f"this AITER has no Gluon MQA kernel for {profile.arch}")

    # Its layouts need 4,096 bytes of queries, and are written for the indexers' heads of 128.
    sizes = {"heads": [32, 64, 128], "head_size": 128}

    @implements("paged_mqa_logits", **aiter_checkout.mqa_declarations(profile, **sizes, **pages))
    def paged_mqa_logits(**arguments: Any) -> None:
        aiter_checkout.call_mqa(module.deepgemm_fp8_paged_mqa_logits, **arguments)

    return [paged_mqa_logits]


_PRESHUFFLED = {"preshuffled": True, "page_size": aiter_checkout.POWERS_OF_TWO}
_SINGLE_TOKENS = {"preshuffled": False, "page_size": 1}
ADAPTER = Adapter(version=aiter_checkout.version, load=functools.partial(_load, _PRESHUFFLED))
UNPAGED = Adapter(version=aiter_checkout.version, load=functools.partial(_load, _SINGLE_TOKENS))
