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
    group_of_head = torch.arange(heads, device=x.device) // (heads // groups)
    y = torch.empty_like(x)
    states, wanted = {}, set(state_after)
    for sequence, (start, end) in enumerate(itertools.pairwise(cu_seqlens)):
        S = x.new_zeros(heads, head_size, dstate)
        if initial_states is not None:
            S = initial_states[sequence]
        for t in range(start, end):
            decay = torch.exp(log_decay[t])[:, None, None]
            entering = (step[t, :, None] * x[t])[:, :, None]
            S = (decay * S).addcmul_(entering, B[t, group_of_head, None, :])
            y[t] = (C[t, group_of_head, None, :] @ S.mT).squeeze(1)
            if t in wanted:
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


def decode_step(S: Tensor, x: Tensor, step: Tensor, A: Tensor, B: Tensor) -> Tensor:
    """One token: S and A are [H, P, N], x and step [H, P], and B [G, N]."""
    return torch.exp(step[..., None] * A) * S + (step * x)[..., None] * for_each_head(B, S)


def for_each_head(by_group: Tensor, S: Tensor) -> Tensor:
    """[G, N] as [H, 1, N]."""
    return by_group.repeat_interleave(len(S) // len(by_group), dim=0)[:, None, :]


def ssd_state_update(
    state: Tensor,  # [slots, H, P, N]
    x: Tensor,  # [T, H, P], as are dt and z
    dt: Tensor,
    A: Tensor,
    B: Tensor,  # [T, G, N], as is C
    C: Tensor,
    D: Tensor | None,  # [H, P], as is dt_bias
    dt_bias: Tensor | None,
    z: Tensor | None,
    dt_softplus: bool,
    cu_seqlens: list[int],
    sources: list[list[int]],
    destinations: list[list[int]],
    num_accepted_tokens: list[int] | None,
    padding_marker: int,
) -> tuple[Tensor, Tensor]:
    """Returns the outputs, zero for padded rows, and the new states. Tensors are fp32."""
    step = step_sizes(dt, dt_bias, dt_softplus, (-math.inf, math.inf))
    y, new_state = x.new_zeros(x.shape), state.clone()
    for i, (start, end) in enumerate(itertools.pairwise(cu_seqlens)):
        source = sources[i][max(num_accepted_tokens[i] - 1, 0) if num_accepted_tokens else 0]
        if source == padding_marker or start == end:
            continue
        S = state[source]
        for j, t in enumerate(range(start, end)):
            S = decode_step(S, x[t], step[t], A, B[t])
            y[t] = (S * for_each_head(C[t], S)).sum(dim=-1)
            if D is not None:
                y[t] += D * x[t]
            if num_accepted_tokens and destinations[i][j] != padding_marker:
                new_state[destinations[i][j]] = S
        if not num_accepted_tokens:
            new_state[destinations[i][0]] = S
    return gated(y, z), new_state
