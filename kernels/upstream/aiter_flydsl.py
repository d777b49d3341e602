"""AITER's FlyDSL kernel for paged MQA logits."""

import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch import Tensor

from lanecheck import Adapter, implements
from lanecheck.kernels.upstream import aiter_checkout
from lanecheck.profiles import Profile

_MODULE = "aiter.ops.flydsl.kernels.mqa_logits.fp8_paged_mqa_logits"
# The kernel that was written for gfx950 takes one shape. An earlier one was general.
_FOR_GFX950 = {"heads": 32, "head_size": 128, "page_size": 64, "preshuffled": True}
_GENERAL = {"heads": [32, 64, 128], "head_size": [64, 128], "lengths_form": ["flat", "column"]}


def _load(path: Path | None, profile: Profile) -> list[Callable[..., Any]]:
    if not list(aiter_checkout.package(path).glob("ops/flydsl/**/fp8_paged_mqa_logits*.py")):
        raise NotImplementedError("this AITER has no FlyDSL kernel for paged MQA logits")
    if importlib.util.find_spec("flydsl") is None:
        raise NotImplementedError("FlyDSL is not installed; lanecheck's `flydsl` extra has it")
    flavour = aiter_checkout.fp8_flavour(profile)
    aiter_checkout.install(path, profile)
    module = aiter_checkout.import_if_present(path, f"{_MODULE}_gfx950", _MODULE)
    is_for_gfx950 = module is not None and module.__name__ != _MODULE
    if module is None or flavour is None or (is_for_gfx950 and profile.arch != "gfx950"):
        raise NotImplementedError(f"this AITER has no FlyDSL MQA kernel for {profile.arch}")
    limits: dict[str, Any] = {"fp8": flavour, "page_gap": 0}
    limits |= _FOR_GFX950 | {"next_n": range(1, 9)} if is_for_gfx950 else _GENERAL

    @implements(
        "paged_mqa_logits",
        language="flydsl",
        padded_outputs="untouched",
        limits=limits,
        aligned=True,
        large_axes={"kv_cache": [0], "out": [0]} if is_for_gfx950 else {"out": [0]},
        declines={} if is_for_gfx950 else {"refusal": "this kernel does not check its lengths"},
    )
    def paged_mqa_logits(
        q: Tensor,
        kv_cache: Tensor,
        weights: Tensor,
        context_lens: Tensor,
        block_table: Tensor,
        out: Tensor,
        preshuffled: bool,
        split_kv: int | None,
    ) -> None:
        tensors = (q, kv_cache.contiguous(), weights, out, context_lens, block_table.contiguous())
        module.flydsl_fp8_paged_mqa_logits(
            *tensors,
            out.shape[1],
            Preshuffle=preshuffled,
            KVBlockSize=kv_cache.shape[1],
            SplitKV=split_kv,
        )

    return [paged_mqa_logits]


ADAPTER = Adapter(version=aiter_checkout.version, load=_load)
