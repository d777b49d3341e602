"""vLLM's causal_conv1d_update leaves a wrong cache for a row shorter than max_query_len.

Needs vLLM and a GPU. Exits with 1 while the bug is there.
"""

import sys

import torch
from vllm.model_executor.layers.mamba.ops.causal_conv1d import causal_conv1d_update

CHANNELS, WIDTH = 16, 4
lengths, slots = [3, 1, 1], [1, 2, 3]

# Every channel's history is 1, 2, 3, and the new tokens are 10, 11, 12 and so on.
history = torch.arange(1.0, WIDTH, device="cuda")
cache = history[None, :, None].repeat(4, 1, CHANNELS).transpose(1, 2)
x = torch.arange(10.0, 10 + sum(lengths), device="cuda")[:, None].repeat(1, CHANNELS)
expected = [torch.cat([history, new])[-(WIDTH - 1) :] for new in x[:, 0].split(lengths)]

causal_conv1d_update(
    x,
    cache,
    torch.ones(CHANNELS, WIDTH, device="cuda"),
    conv_state_indices=torch.tensor(slots, dtype=torch.int32, device="cuda"),
    query_start_loc=torch.tensor([0, 3, 4, 5], dtype=torch.int32, device="cuda"),
    max_query_len=max(lengths),
)

for length, slot, wanted in zip(lengths, slots, expected, strict=True):
    print(f"{length} tokens: cache {cache[slot, 0].tolist()}, expected {wanted.tolist()}")
sys.exit(not torch.equal(cache[slots, 0], torch.stack(expected)))
