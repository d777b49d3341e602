"""AITER's Gluon kernels for paged MQA logits."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from lanecheck import Adapter, implements
from lanecheck.kernels.upstream import aiter_checkout
from lanecheck.profiles import Profile


def _load(path: Path | None, profile: Profile) -> list[Callable[..., Any]]:
    if aiter_checkout.fp8_flavour(profile) is None:
        raise NotImplementedError(f"AITER has no Gluon MQA kernel for {profile.arch}")
    aiter_checkout.install(path, profile)
    module = aiter_checkout.mqa_module(path)
    if module is None or not getattr(module, "enable_gluon_pa_mqa_logits", False):
        raise NotImplementedError(f"this AITER has no Gluon MQA kernel for {profile.arch}")

    # Its layouts need 4,096 bytes of queries, and are written for the indexers' heads of 128.
    declarations = aiter_checkout.mqa_declarations(profile, heads=[32, 64, 128], head_size=128)

    @implements("paged_mqa_logits", **declarations)
    def paged_mqa_logits(**arguments: Any) -> None:
        if not arguments["preshuffled"] and arguments["kv_cache"].shape[1] != 1:
            raise NotImplementedError("pages of several tokens that are not preshuffled")
        aiter_checkout.call_mqa(module.deepgemm_fp8_paged_mqa_logits, **arguments)

    return [paged_mqa_logits]


ADAPTER = Adapter(version=aiter_checkout.version, load=_load)
