"""FlashAttention 3, as vLLM's wheel has it, behind the keywords of docs/ops-attention.md."""

import functools
import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from torch import Tensor
from workload import steps

_PACKAGE = "vllm_flash_attn"


@functools.cache
def _attend(folder: Path) -> Any:
    """Without its __init__.py, which would import all of vLLM."""
    sys.modules[_PACKAGE] = package = ModuleType(_PACKAGE)
    package.__path__ = [str(folder / _PACKAGE)]
    interface = importlib.import_module(f"{_PACKAGE}.flash_attn_interface")
    return functools.partial(interface.flash_attn_varlen_func, fa_version=3, causal=True)


def paged_attention(folder: Path, q: Tensor, kv_cache: Tensor, **arguments: Any) -> None:
    window, sinks = arguments["window"], arguments["sinks"]
    _attend(folder)(
        *(q, *kv_cache.unbind(1)),
        *(arguments["max_query_len"], arguments["cu_seqlens_q"], arguments["max_seq_len"]),
        window_size=[window - 1, 0] if window else None,
        s_aux=None if sinks is None else sinks.to(q.dtype),
        **_shared(arguments),
    )


def mla_decode(folder: Path, q: Tensor, kv_cache: Tensor, **arguments: Any) -> None:
    latent = arguments["out"].shape[-1]
    most_keys = arguments["block_table"].shape[1] * kv_cache.shape[1]
    _attend(folder)(
        *(q[..., latent:], kv_cache[..., latent:], kv_cache[..., :latent]),
        *(1, _one_token_each(len(q)), most_keys),
        q_v=q[..., :latent],
        **_shared(arguments),
    )


def _shared(arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        "seqused_k": arguments["seq_lens"],
        "block_table": arguments["block_table"],
        "softmax_scale": arguments["scale"],
        "out": arguments["out"],
    }


@functools.cache
def _one_token_each(requests: int) -> Tensor:
    return steps(requests, 1)
