"""vLLM's fused_recurrent_gated_delta_rule cannot launch for 2,048 rows of 32 value heads.

Needs vLLM 0.26 or later and an NVIDIA GPU. Raises while the bug is there.
"""

import torch
from vllm.third_party.flash_linear_attention.ops.fused_recurrent import (
    fused_recurrent_gated_delta_rule,
)

HEADS, SIZE = 32, 16

for rows in (2047, 2048):
    q, k, v = torch.randn(3, rows, 1, HEADS, SIZE, device="cuda")
    fused_recurrent_gated_delta_rule(
        q,
        k,
        v,
        g=torch.zeros(rows, 1, HEADS, device="cuda"),
        beta=torch.ones(rows, 1, HEADS, device="cuda"),
        initial_state=torch.zeros(1 + rows, HEADS, SIZE, SIZE, device="cuda"),
        ssm_state_indices=torch.arange(1, 1 + rows, dtype=torch.int32, device="cuda"),
        use_qk_l2norm_in_kernel=True,
    )
    print(f"{rows} rows: launched")
