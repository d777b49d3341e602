"""Indexer logits of fp8 queries against a paged fp8 key cache, one request at a time.

B requests of n query tokens, H heads of size D, P tokens to a page.
"""

import torch
from torch import Tensor


def key_offsets(page_size: int, head_size: int, preshuffled: bool) -> Tensor:
    """Where in a page the byte of token t and element d lies, [P, D]."""
    t = torch.arange(page_size)[:, None]
    d = torch.arange(head_size)[None, :]
    if preshuffled:
        return (t // 16) * 16 * head_size + (d // 16) * 256 + (t % 16) * 16 + d % 16
    return t * head_size + d


def read_pages(pages: Tensor, fp8: torch.dtype, preshuffled: bool) -> tuple[Tensor, Tensor]:
    """Decodes uint8 pages [pages, P, 1, D + 4] into keys [tokens, D] and scales [tokens]."""
    page_size, head_size = pages.shape[1], pages.shape[3] - 4
    page_bytes = pages.flatten(1)
    keys = page_bytes[:, key_offsets(page_size, head_size, preshuffled)].view(fp8)
    scales = page_bytes[:, page_size * head_size :].contiguous().view(torch.float32)
    return keys.float().flatten(0, 1), scales.flatten()


def paged_mqa_logits(
    q: Tensor,  # [B, n, H, D]
    kv_cache: Tensor,
    weights: Tensor,  # [B * n, H]
    lengths: list[int],  # of each request, its n query tokens included
    block_table: Tensor,
    max_model_len: int,
    preshuffled: bool = False,
) -> Tensor:
    """Returns fp32 [B * n, max_model_len], with -inf where a row may not see."""
    n = q.shape[1]
    page_size = kv_cache.shape[1]
    logits = torch.full((len(lengths) * n, max_model_len), -torch.inf)
    for b, length in enumerate(lengths):
        if length == 0:
            continue
        pages = block_table[b, : (length + page_size - 1) // page_size]
        keys, scales = read_pages(kv_cache[pages.long()], q.dtype, preshuffled)
        for j in range(n):
            row = b * n + j
            visible = max(0, length - n + 1 + j)
            scores = torch.relu(q[b, j].float() @ keys[:visible].T)
            logits[row, :visible] = scales[:visible] * (weights[row] @ scores)
    return logits
