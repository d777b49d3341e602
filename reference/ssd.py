"""The Mamba2 state space recurrence, one token at a time.

T tokens, H heads of size P, G groups, state size N.
"""

import itertools
import math

import torch
from torch import Tensor


def step_sizes(
    dt: Tensor, dt_bias: Tensor | None, dt_softplus: bool, dt_limit: tuple[float, float]
) -> Tensor:
    """The step d of each token and head, [T, H]."""
    step = dt if dt_bias is None else dt + dt_bias
    if dt_softplus:
        step = torch.where(step > 20, step, torch.log1p(torch.exp(step)))
    return step.clamp(*dt_limit)


def recurrence(
    x: Tensor,  # [T, H, P]
    step: Tensor,  # [T, H]
    log_decay: Tensor,  # [T, H]
    B: Tensor,  # [T, G, N]
    C: Tensor,  # [T, G, N]
    initial_states: Tensor | None,  # [sequences, H, P, N]
    cu_seqlens: list[int],
    state_after: list[int],
) -> tuple[Tensor, Tensor]:
    """Returns y [T, H, P], and the state [H, P, N] after each token of `state_after`."""
    heads, head_size = x.shape[1:]
    groups, dstate = B.shape[1:]
    group_of_head = torch.arange(heads) // (heads // groups)
    y = torch.empty_like(x)
    states = {}
    for sequence, (start, end) in enumerate(itertools.pairwise(cu_seqlens)):
        S = x.new_zeros(heads, head_size, dstate)
        if initial_states is not None:
            S = initial_states[sequence]
        for t in range(start, end):
            decay = torch.exp(log_decay[t])[:, None, None]
            S = decay * S + (step[t, :, None] * x[t])[:, :, None] * B[t, group_of_head, None, :]
            y[t] = (S * C[t, group_of_head, None, :]).sum(dim=-1)
            if t in state_after:
                states[t] = S
    return y, torch.stack([states[t] for t in state_after])


def ssd_chunk_scan(
    x: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    cu_seqlens: list[int],
    state_after: list[int],
    D: Tensor | None = None,
    z: Tensor | None = None,
    dt_bias: Tensor | None = None,
    initial_states: Tensor | None = None,
    dt_softplus: bool = False,
    dt_limit: tuple[float, float] = (0.0, math.inf),
) -> tuple[Tensor, Tensor]:
    """Returns the outputs [T, H, P] and the states after the given tokens. Tensors are fp32."""
    step = step_sizes(dt, dt_bias, dt_softplus, dt_limit)
    y, states = recurrence(x, step, step * A, B, C, initial_states, cu_seqlens, state_after)
    if D is not None:
        y = y + D.reshape(len(A), -1) * x
    return gated(y, z), states


def gated(y: Tensor, z: Tensor | None) -> Tensor:
    return y if z is None else y * z * torch.sigmoid(z)
