"""The gated delta rule, one token at a time, on a cache of slots.

T tokens, H query and key heads of size K, and HV value heads of size V.
"""

import itertools

import torch
from torch import Tensor


def prepared(q_or_k: Tensor, value_heads: int, normalise: bool) -> Tensor:
    """[T, H, K] as [T, HV, K]."""
    if normalise:
        q_or_k = q_or_k / (q_or_k.square().sum(-1, keepdim=True) + 1e-6).sqrt()
    return q_or_k.repeat_interleave(value_heads // q_or_k.shape[1], dim=1)


def delta_step(S: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor) -> Tensor:
    """One token: S is [HV, V, K], k [HV, K], v [HV, V], g [HV], and beta [HV, V] or [HV, 1]."""
    S = torch.exp(g)[:, None, None] * S
    surprise = beta * (v - (S * k[:, None, :]).sum(-1))
    return S + surprise[:, :, None] * k[:, None, :]


def gated_delta_rule(
    q: Tensor,  # [T, H, K], as is k
    k: Tensor,
    v: Tensor,  # [T, HV, V]
    g: Tensor,  # [T, HV]
    beta: Tensor,  # [T, HV, V] or [T, HV, 1]
    scale: float,
    normalise: bool,
    cache: Tensor,  # [slots, HV, V, K]
    cu_seqlens: list[int],
    table: list[list[int]],
    num_accepted_tokens: list[int] | None,
    padding_marker: int,
) -> tuple[Tensor, Tensor]:
    """Returns the outputs, zero for padded rows, and the new cache. Tensors are fp32."""
    q, k = scale * prepared(q, v.shape[1], normalise), prepared(k, v.shape[1], normalise)
    o, new_cache = v.new_zeros(v.shape), cache.clone()
    for i, (start, end) in enumerate(itertools.pairwise(cu_seqlens)):
        if start == end:
            continue
        source = table[i][num_accepted_tokens[i] - 1 if num_accepted_tokens else 0]
        if source == padding_marker:
            continue
        S = cache[source]
        for j, t in enumerate(range(start, end)):
            S = delta_step(S, k[t], v[t], g[t], beta[t])
            o[t] = (S * q[t, :, None, :]).sum(-1)
            if table[i][j] != padding_marker:
                new_cache[table[i][j]] = S
    return o, new_cache
