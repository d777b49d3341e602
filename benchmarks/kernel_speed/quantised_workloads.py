"""MQA logits, the turbo KV cache and ConvRot."""

from collections.abc import Iterator

import torch
from torch import Tensor
from workload import Arguments, Workload, normal, shuffled, uniform

from lanecheck.reference import convrot, turbo_kv

_INDEXER_HEADS = {"DeepSeek-V3.2": 64, "GLM-5": 32}
_KEY_SIZE, _PAGE_SIZE = 128, 64
# Head size, query heads and KV heads.
_ATTENTION_MODELS = {"Nemotron-H": (128, 32, 8), "Qwen3-Next": (256, 16, 2)}
_PREFILL_TOKENS = 8192
_WEIGHT_SHAPES = ((4096, 4096), (11008, 4096), (4096, 11008), (12288, 4096), (4096, 12288))


def quantised_workloads() -> Iterator[Workload]:
    for model in _INDEXER_HEADS:
        for batch, next_n, context in ((1, 1, 131072), (64, 1, 4096), (64, 1, 65536)):
            yield _logits(model, batch, next_n, context)
        yield _logits(model, batch=64, next_n=2, context=65536)
    yield _rotation("turbo_rotate", width=4096)
    for model in _ATTENTION_MODELS:
        yield from (_set_rows(model, kind) for kind in turbo_kv.PLANES)
    for model in _ATTENTION_MODELS:
        yield _attention(model, "turbo3", "turbo3", sequences=1, context=32768)
        for kind in turbo_kv.PLANES:
            yield _attention(model, kind, kind, sequences=16, context=8192)
        yield _attention(model, "q8_0", "turbo4", sequences=16, context=8192)
    yield from (_rotation("convrot_rotate", width) for width in (4096, 11008))
    for kind in convrot.GROUP_BYTES:
        yield from (_matvec(kind, *shape) for shape in _WEIGHT_SHAPES)


def _random_bytes(*shape: int) -> Tensor:
    return torch.randint(256, shape, device="cuda", dtype=torch.uint8)


def _blocks(*shape: int, scale_at: int = 0) -> Tensor:
    """Random codes, and a finite fp16 scale in each block."""
    blocks = _random_bytes(*shape)
    blocks.view(torch.float16)[..., scale_at] = uniform(0.01, 0.02, *shape[:-1])
    return blocks


def _logits(model: str, batch: int, next_n: int, context: int) -> Workload:
    heads, pages = _INDEXER_HEADS[model], batch * context // _PAGE_SIZE
    fp8 = torch.float8_e4m3fn

    def arguments() -> Arguments:
        keys = normal(pages, _PAGE_SIZE * _KEY_SIZE).to(fp8).view(torch.uint8)
        scales = uniform(0.5, 1, pages, _PAGE_SIZE).view(torch.uint8)
        return {
            "q": normal(batch, next_n, heads, _KEY_SIZE).to(fp8),
            "kv_cache": torch.cat([keys, scales], dim=1).view(pages, _PAGE_SIZE, 1, -1),
            "weights": normal(batch * next_n, heads, dtype=torch.float32),
            "context_lens": torch.full((batch,), context, device="cuda", dtype=torch.int32),
            "block_table": shuffled(pages).view(batch, -1),
            "out": torch.full((batch * next_n, context), -torch.inf, device="cuda"),
        }

    return Workload(
        op="paged_mqa_logits",
        shape=f"{model}, batch {batch} x {next_n}, context {context}",
        arguments=arguments,
        moved_bytes=batch * context * (_KEY_SIZE + 4 + 4 * next_n),
    )


def _rotation(op: str, width: int) -> Workload:
    return Workload(
        op=op,
        shape=f"{_PREFILL_TOKENS} x {width}",
        arguments=lambda: {"x": normal(_PREFILL_TOKENS, width, dtype=torch.float32)},
        moved_bytes=8 * _PREFILL_TOKENS * width,
    )


def _set_rows(model: str, kind: str) -> Workload:
    head_size, _, kv_heads = _ATTENTION_MODELS[model]
    rows, width = _PREFILL_TOKENS, kv_heads * head_size
    row_shape = (width // turbo_kv.GROUP, turbo_kv.BLOCK_BYTES[kind])

    def arguments() -> Arguments:
        return {
            "src": normal(1, 1, rows, width, dtype=torch.float32),
            "idx": shuffled(rows).long().view(1, 1, rows),
            "dst": _random_bytes(1, 1, rows, *row_shape),
            "kind": kind,
        }

    return Workload(
        op="turbo_set_rows",
        shape=f"{model}, {kind}, {rows} tokens",
        arguments=arguments,
        output="dst",
        moved_bytes=rows * (4 * width + row_shape[0] * row_shape[1] + 8),
    )


def _stored_head(kind: str, head_size: int) -> tuple[int, int]:
    """Its blocks, and the bytes of each."""
    if kind == "q8_0":
        return head_size // 32, 34
    return head_size // turbo_kv.GROUP, turbo_kv.BLOCK_BYTES[kind]


def _attention(model: str, k_type: str, v_type: str, sequences: int, context: int) -> Workload:
    head_size, heads, kv_heads = _ATTENTION_MODELS[model]
    key, value = _stored_head(k_type, head_size), _stored_head(v_type, head_size)

    def arguments() -> Arguments:
        return {
            "q": normal(sequences, heads, 1, head_size, dtype=torch.float32),
            "k": _blocks(sequences, context, kv_heads, *key).transpose(1, 2),
            "v": _blocks(sequences, context, kv_heads, *value).transpose(1, 2),
            "mask": torch.zeros(1, context, device="cuda", dtype=torch.float16),
            "k_type": k_type,
            "v_type": v_type,
            "scale": head_size**-0.5,
        }

    return Workload(
        op="turbo_attention",
        shape=f"{model}, {k_type} and {v_type}, {sequences} x {context}",
        arguments=arguments,
        moved_bytes=sequences * context * kv_heads * (key[0] * key[1] + value[0] * value[1]),
        operations=4 * sequences * context * heads * head_size,
        operand_dtype=torch.float32,
    )


def _matvec(kind: str, outputs: int, width: int) -> Workload:
    groups, group_bytes = width // convrot.GROUP, convrot.GROUP_BYTES[kind]

    def arguments() -> Arguments:
        if kind == "q8_cr":
            weights = _blocks(outputs, groups, 8, 34).flatten(2)
        else:
            weights = _blocks(outputs, groups, group_bytes, scale_at=-1)
        return {"weights": weights, "x": normal(1, width, dtype=torch.float32), "kind": kind}

    return Workload(
        op="convrot_matvec",
        shape=f"{kind}, {outputs} x {width}",
        arguments=arguments,
        moved_bytes=outputs * groups * group_bytes + 4 * (outputs + width),
    )
