"""With no slot table, vLLM's selective_state_update computes a state's offset in 32 bits.

Needs vLLM and a GPU with 9 GiB free. Exits with 1 while the bug is there.
"""

import sys

import torch
from vllm.model_executor.layers.mamba.ops.mamba_ssm import selective_state_update

ROWS, HEADS, HEAD_SIZE, DSTATE = 2049, 128, 64, 128  # Nemotron-H 8B; the last row is at 2**31

# The states are the upper half of a buffer, so that an offset that wraps is seen and is no fault.
buffer = torch.zeros(2 * ROWS, HEADS, HEAD_SIZE, DSTATE, dtype=torch.float16, device="cuda")
before, state = buffer[:ROWS], buffer[ROWS:]
x = torch.ones(ROWS, HEADS, HEAD_SIZE, device="cuda")
B = torch.ones(ROWS, 1, DSTATE, device="cuda")
zeros = torch.zeros(HEADS, HEAD_SIZE, DSTATE, device="cuda")

# Each element of each state should become 1.
selective_state_update(
    state, x, x, zeros, B, B, D=zeros[..., 0], dt_bias=zeros[..., 0], out=torch.empty_like(x)
)

not_updated = (state[:, 0, 0, 0] != 1).nonzero().flatten().tolist()
strays = int(before[:, 0, 0, 0].count_nonzero())
print(f"rows not updated: {not_updated}; rows written before the tensor: {strays}")
sys.exit(bool(not_updated or strays))
