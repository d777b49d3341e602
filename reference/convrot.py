"""ConvRot: a rotation of groups of 256, weights that are stored rotated, and their mat-vec."""

import torch
from torch import Tensor

GROUP = 256
GROUP_BYTES = {"q8_cr": 272, "q6_cr": 210}


def rotation_matrix() -> Tensor:
    """M, which is its own inverse."""
    h = torch.tensor([[-1.0 if i + j == 3 else 1.0 for j in range(4)] for i in range(4)])
    return torch.kron(torch.kron(h, h), torch.kron(h, h)) / 16


def convrot_rotate(x: Tensor) -> Tensor:
    return (x.unflatten(-1, (-1, GROUP)) @ rotation_matrix()).flatten(-2)


def convrot_matvec(weights: Tensor, x: Tensor, kind: str) -> Tensor:
    """Packed weights [m, K / 256, bytes] and x [n, K] give [n, m]."""
    return x @ convrot_rotate(decode(weights, kind)).T


def decode(weights: Tensor, kind: str) -> Tensor:
    """z', fp32 [m, K]: the weights, still rotated."""
    return (_decode_q8 if kind == "q8_cr" else _decode_q6)(weights).flatten(1)


def encode(z: Tensor, kind: str) -> Tensor:
    """Rotated weights [m, K] to [m, K / 256, bytes]. For q6_cr, one valid choice of many."""
    return (_encode_q8 if kind == "q8_cr" else _encode_q6)(z.unflatten(1, (-1, GROUP)))


def _fp16_in(two_bytes: Tensor) -> Tensor:
    return two_bytes.clone(memory_format=torch.contiguous_format).view(torch.float16).float()


def _decode_q8(groups: Tensor) -> Tensor:
    blocks = groups.unflatten(-1, (8, 34))
    return _fp16_in(blocks[..., :2]) * blocks[..., 2:].view(torch.int8)


def _encode_q8(z: Tensor) -> Tensor:
    blocks = z.unflatten(-1, (8, 32))
    d = blocks.abs().amax(-1, keepdim=True) / 127
    scaled = torch.where(d == 0, 0.0, blocks * (1 / d)).double()
    q = (scaled + 0.5 * scaled.sign()).trunc().to(torch.int8)
    return torch.cat([d.half().view(torch.uint8), q.view(torch.uint8)], dim=-1).flatten(-2)


def _q6_places() -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each element: the byte and bit of its low four bits, then of its high two."""
    i = torch.arange(GROUP)
    a, s, column = i // 128, i % 128 // 32, i % 32
    return 64 * a + 32 * (s % 2) + column, 4 * (s // 2), 128 + 32 * a + column, 2 * s


def _decode_q6(groups: Tensor) -> Tensor:
    low_byte, low_bit, high_byte, high_bit = _q6_places()
    low = (groups[..., low_byte] >> low_bit) % 16
    high = (groups[..., high_byte] >> high_bit) % 4
    subscales = groups[..., 192:208].view(torch.int8).repeat_interleave(16, dim=-1)
    return _fp16_in(groups[..., 208:]) * subscales * (low + 16 * high - 32)


def _encode_q6(z: Tensor) -> Tensor:
    wanted = z.unflatten(-1, (16, 16)).abs().amax(-1) / 31
    d = (wanted.amax(-1, keepdim=True) / 127).half()
    subscales = torch.where(d == 0, 0.0, wanted / d).round().clamp(0, 127)
    steps = (d * subscales).repeat_interleave(16, dim=-1)
    codes = torch.where(steps == 0, 0.0, z / steps).round().clamp(-32, 31).long() + 32

    low_byte, low_bit, high_byte, high_bit = _q6_places()
    packed = torch.zeros(*z.shape[:-1], 192, dtype=torch.long)
    packed.index_add_(-1, low_byte, (codes % 16) << low_bit)
    packed.index_add_(-1, high_byte, (codes // 16) << high_bit)
    parts = [packed.to(torch.uint8), subscales.to(torch.uint8), d.view(torch.uint8)]
    return torch.cat(parts, dim=-1)
