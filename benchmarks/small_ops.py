"""What a small op of torch costs on the virtual GPU, beside the same op on the CPU.

Run it by itself for `virtual_gpu`, or under `lanecheck exec` to have the checks on as well.
"""

import contextlib
import statistics
import timeit
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

import lanecheck

_CALLS, _ROUNDS = 500, 15
_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


def self_attention(x: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(x, x, x)


OPS: dict[str, Callable[[Tensor, Tensor], object]] = {
    "add": lambda x, i: x + x,
    "add in place": lambda x, i: x.add_(0),
    "times a number": lambda x, i: x * 2,
    "over a number": lambda x, i: x / 3,
    "exp": lambda x, i: x.exp(),
    "where": lambda x, i: torch.where(x > 0, x, x),
    "sum": lambda x, i: x.sum(-1),
    "softmax": lambda x, i: x.softmax(-1),
    "layer_norm": lambda x, i: functional.layer_norm(x, (16,)),
    "matmul": lambda x, i: x @ x,
    "cast": lambda x, i: x.half(),
    "clone": lambda x, i: x.clone(),
    "cat": lambda x, i: torch.cat([x, x]),
    "view": lambda x, i: x.view(-1),
    "slice": lambda x, i: x[1:],
    "index": lambda x, i: x[i],
    "item": lambda x, i: i[0].item(),
    "zeros": lambda x, i: torch.zeros(16, 16, device=x.device),
    "randn": lambda x, i: torch.randn(16, 16, device=x.device),
    "topk": lambda x, i: x.topk(2),
    "sort": lambda x, i: x.sort(),
    "argmax": lambda x, i: x.argmax(-1),
    "cumsum": lambda x, i: x.cumsum(-1),
    "rsqrt": lambda x, i: x.rsqrt(),
    "silu": lambda x, i: functional.silu(x),
    "rms_norm": lambda x, i: functional.rms_norm(x, (16,)),
    "logsumexp": lambda x, i: x.logsumexp(-1),
    "cross_entropy": lambda x, i: functional.cross_entropy(x[:4], i),
    "index_add": lambda x, i: x.index_add(0, i, x[:4]),
    "pad": lambda x, i: functional.pad(x, (1, 1)),
    "stack": lambda x, i: torch.stack([x, x]),
    "allclose": lambda x, i: torch.allclose(x, x),
    "dot": lambda x, i: x[0] @ x[1],
    "conv1d": lambda x, i: functional.conv1d(x, x[..., None]),
    "attention": lambda x, i: self_attention(x[None, None]),
}


def microseconds(name: str, dtype: torch.dtype, device: str) -> float:
    op = OPS[name]
    x, i = torch.randn(16, 16, dtype=dtype, device=device), torch.arange(4, device=device)
    return 1e6 * min(timeit.repeat(lambda: op(x, i), number=_CALLS, repeat=_ROUNDS)) / _CALLS


def main() -> None:
    torch.set_num_threads(1)
    has_a_gpu = torch.cuda.is_available()
    with contextlib.nullcontext() if has_a_gpu else lanecheck.virtual_gpu("h100"):
        times = {
            f"{name}, {label}": [microseconds(name, dtype, device) for device in ("cpu", "cuda")]
            for name in OPS
            for label, dtype in _DTYPES.items()
        }
    print(f"{'us':24}{'CPU':>8}{'GPU':>8}{'ratio':>8}")
    for name, (cpu, gpu) in times.items():
        print(f"{name:24}{cpu:8.2f}{gpu:8.2f}{gpu / cpu:8.2f}")
    ratios = [gpu / cpu for cpu, gpu in times.values()]
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
