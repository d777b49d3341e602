"""The ops of the fused back ends of scaled_dot_product_attention.

Their results have the shapes and strides of torch's meta functions, on which Inductor counts.
Dropout follows the GPU's seed and advances its offset, but drops other weights than a GPU does.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from lanecheck._virtual_gpu import backend, torch_private
from lanecheck._virtual_gpu.answers.attention_math import Attention, Causal
from lanecheck._virtual_gpu.answers.table import answers, require
from lanecheck._virtual_gpu.gpu import VirtualGpu

_Given = dict[str, Any]  # the arguments, by the names of the op's schema
_Filler = Callable[[_Given, list[Any]], None]

_WORDS_OF_A_ROUND = 4
_WORDS_OF_A_FLASH_HEAD = 32
_LACKING = (
    *("return_debug_mask", "cu_seqlens_q", "cu_seqlens_k", "seqlen_k"),
    *("window_size", "shared_storage_dqdkdv"),
)


def _fills(overload: str) -> Callable[[_Filler], _Filler]:
    """The function gets the op's arguments, and its results to fill in."""

    def register(fill: _Filler) -> _Filler:
        @answers(overload)
        def answer(gpu: VirtualGpu, op: Any, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
            given = torch_private.arguments_by_name(op, args, kwargs)
            for name in _LACKING:
                if isinstance(given.get(name), Tensor) or given.get(name):
                    gpu.cannot(f"torch's {overload} with {name}")
            try:
                layouts = _layouts_of_results(op, tuple(map(_described, args)), **kwargs)
            except TypeError:  # the schema was met, so the meta function is at odds with it
                gpu.cannot(f"torch's {overload}, whose meta function does not take its arguments")
            results = [_empty(each, "cpu") for each in layouts]
            fill(given, results)
            return tuple(results)

        return fill

    return register


class _Layout(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype


@functools.lru_cache  # since a meta function takes far longer than a small attention
def _layouts_of_results(op: Any, args: tuple[Any, ...], **kwargs: Any) -> list[Any]:
    return list(map(_described, op(*(_empty(each, "meta") for each in args), **kwargs)))


def _described(value: Any) -> Any:
    """It can be hashed, and holds no memory."""
    if isinstance(value, Tensor):
        return _Layout(value.shape, value.stride(), value.dtype)
    return tuple(value) if isinstance(value, list) else value


def _empty(value: Any, device: str) -> Any:
    if isinstance(value, _Layout):
        return torch.empty_strided(value.shape, value.strides, dtype=value.dtype, device=device)
    return value


# ---- Flash attention ----


@_fills("_scaled_dot_product_flash_attention")
def flash(given: _Given, results: list[Any]) -> None:
    output, logsumexp, *_, seed, offset, _ = results
    require(output.itemsize == 2, "FlashAttention only support fp16 and bf16 data type")
    attention = _attention(given, None, Causal.BOTTOM_RIGHT)
    words = math.prod(output.shape[:2]) * _WORDS_OF_A_FLASH_HEAD
    _forward(attention, output, logsumexp, _take_state(attention, words, seed, offset), math.inf)


@_fills("_scaled_dot_product_flash_attention_backward")
def flash_backward(given: _Given, results: list[Any]) -> None:
    _backward(_attention(given, None, Causal.BOTTOM_RIGHT), given, given["grad_out"], results)


# ---- cuDNN ----


@_fills("_scaled_dot_product_cudnn_attention")
def cudnn(given: _Given, results: list[Any]) -> None:
    output, logsumexp, *_, seed, offset, _ = results
    attention = _attention(given, given["attn_bias"], Causal.TOP_LEFT)
    state = _take_state(attention, _count_of_scores(attention), seed, offset)
    _forward(attention, output, logsumexp, state, -math.inf)


@_fills("_scaled_dot_product_cudnn_attention_backward")
def cudnn_backward(given: _Given, results: list[Any]) -> None:
    attention = _attention(given, given["attn_bias"], Causal.TOP_LEFT)
    _backward(attention, given, given["grad_out"], results)


# ---- Memory-efficient attention ----


@_fills("_scaled_dot_product_efficient_attention")
def efficient(given: _Given, results: list[Any]) -> None:
    _efficient_forward(_attention(given, given["attn_bias"], Causal.TOP_LEFT), *results)


@_fills("_scaled_dot_product_efficient_attention_backward")
def efficient_backward(given: _Given, results: list[Any]) -> None:
    attention = _attention(given, given["attn_bias"], Causal.TOP_LEFT)
    _backward(attention, given, given["grad_out_"], results)


# `causal_lower_right` calls these two, whose tensors have their tokens before their heads.
@_fills("_efficient_attention_forward")
def efficient_by_tokens(given: _Given, results: list[Any]) -> None:
    output, logsumexp, seed, offset, *_ = results
    attention = _attention_by_tokens(given)
    _efficient_forward(attention, output.transpose(1, 2), logsumexp, seed, offset)


@_fills("_efficient_attention_backward")
def efficient_backward_by_tokens(given: _Given, results: list[Any]) -> None:
    *of_operands, of_bias = results
    gradients = [each.transpose(1, 2) for each in of_operands]
    gradients.append(of_bias if given["bias_requires_grad"] else None)
    given = given | {"out": given["out"].transpose(1, 2)}
    _backward(_attention_by_tokens(given), given, given["grad_out_"].transpose(1, 2), gradients)


def _attention_by_tokens(given: _Given) -> Attention:
    query, key, value = (given[name].transpose(1, 2) for name in ("query", "key", "value"))
    causal = Causal(given["custom_mask_type"])
    return Attention(query, key, value, given["bias"], causal, given["scale"], given["dropout_p"])


def _efficient_forward(
    attention: Attention, output: Tensor, logsumexp: Tensor, seed: Tensor, offset: Tensor
) -> None:
    has_right_dtype = attention.bias is None or attention.bias.dtype == output.dtype
    require(has_right_dtype, "invalid dtype for bias - should match query's dtype")
    state = _take_state(attention, _count_of_scores(attention), seed, offset)
    _forward(attention, output, logsumexp, state, 0.0)


# ---- What they share ----


def _attention(given: _Given, bias: Tensor | None, causal: Causal) -> Attention:
    operands = given["query"], given["key"], given["value"]
    causal = causal if given["is_causal"] else Causal.NO
    return Attention(*operands, bias, causal, given["scale"], given["dropout_p"])


def _count_of_scores(attention: Attention) -> int:
    return math.prod(attention.query.shape[:3]) * attention.key.size(2)


def _forward(
    attention: Attention, output: Tensor, logsumexp: Tensor, seed: int, of_nothing: float
) -> None:
    values, sums = attention.forward(seed, of_nothing)
    output.copy_(values)
    if logsumexp.numel():  # which may be padded
        logsumexp.fill_(math.inf).flatten(2)[..., : sums.size(2)] = sums


def _backward(
    attention: Attention, given: _Given, gradient: Tensor, results: Sequence[Tensor | None]
) -> None:
    wanted = [each for each in results if each is not None]
    seed = _seed_in(given["philox_seed"], given["philox_offset"]) if attention.dropout else 0
    with_bias = len(wanted) > len(("query", "key", "value"))
    gradients = attention.backward(seed, gradient, given["out"], given["logsumexp"], with_bias)
    for result, values in zip(wanted, gradients, strict=True):
        result.copy_(values.sum_to_size(result.shape))


def _take_state(attention: Attention, words: int, seed: Tensor, offset: Tensor) -> int:
    """Notes the generator's state for the backward pass, and advances it by that many words."""
    if not attention.dropout:
        seed.zero_()
        offset.zero_()
        return 0
    generator = backend.default_generator()
    state = generator.get_state().view(torch.int64)
    # NVIDIA's flash attention has both numbers in the first tensor.
    seed.view(torch.int64).view(-1).copy_(state[: seed.numel()])
    offset.view(torch.int64).copy_(state[1])
    generator.set_offset(generator.get_offset() + words + -words % _WORDS_OF_A_ROUND)
    return _seed_in(seed, offset)


def _seed_in(seed: Tensor, offset: Tensor) -> int:
    """One for the CPU's generator."""
    return hash((*seed.flatten().tolist(), offset.item()))
