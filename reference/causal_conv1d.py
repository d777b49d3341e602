"""Depthwise causal convolution with a slot cache, one sequence at a time.

C channels, T tokens, filter width W, and K = W - 1 values of history. x is [C, T] and holds the
sequences end to end. The cache is [slots, C, L] and holds raw inputs in its own dtype.
"""

import itertools

import torch
from torch import Tensor


def convolve(u: Tensor, weight: Tensor, bias: Tensor | None, silu: bool) -> Tensor:
    """u is [C, K + n]: the history, oldest first, then n new inputs. Returns fp32 [C, n]."""
    width = weight.shape[1]
    n = u.shape[1] - (width - 1)
    v = torch.zeros(u.shape[0], n, device=u.device)
    if bias is not None:
        v += bias.float()[:, None]
    for j in range(width):
        v += weight.float()[:, j, None] * u.float()[:, j : j + n]
    return v * torch.sigmoid(v) if silu else v


def causal_conv1d_prefill(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    cache: Tensor,
    query_start_loc: list[int],
    slots: list[int],
    has_initial_state: list[bool],
    silu: bool,
    padding_marker: int,
) -> tuple[Tensor, Tensor]:
    """Returns the outputs, NaN for padded sequences, and the new cache."""
    K = weight.shape[1] - 1
    x = x.to(cache.dtype)
    out = torch.full(x.shape, torch.nan, device=x.device)
    cache = cache.clone()
    for i, (start, end) in enumerate(itertools.pairwise(query_start_loc)):
        if slots[i] == padding_marker or start == end:
            continue
        columns = cache[slots[i]]
        history = columns[:, :K] if has_initial_state[i] else torch.zeros_like(columns[:, :K])
        u = torch.cat([history, x[:, start:end]], dim=1)
        out[:, start:end] = convolve(u, weight, bias, silu)
        columns[:, :K] = u[:, -K:]
    return out, cache


def causal_conv1d_update(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    cache: Tensor,
    query_start_loc: list[int],
    slots: list[int],
    num_accepted_tokens: list[int] | None,
    silu: bool,
    padding_marker: int,
) -> tuple[Tensor, Tensor]:
    """Returns the outputs, NaN for padded sequences, and the new cache."""
    K = weight.shape[1] - 1
    x = x.to(cache.dtype)
    out = torch.full(x.shape, torch.nan, device=x.device)
    cache = cache.clone()
    for i, (start, end) in enumerate(itertools.pairwise(query_start_loc)):
        if slots[i] == padding_marker or start == end:
            continue
        columns = cache[slots[i]]
        oldest = 0 if num_accepted_tokens is None else num_accepted_tokens[i] - 1
        u = torch.cat([columns[:, oldest : oldest + K], x[:, start:end]], dim=1)
        out[:, start:end] = convolve(u, weight, bias, silu)
        kept = u[:, -K:] if num_accepted_tokens is None else u[:, 1:]
        columns[:, : kept.shape[1]] = kept
    return out, cache
