"""The types in which the GPU's ops are computed: autocast, and fp32 where the CPU needs it."""

import math
from typing import Any

import torch
from torch import Tensor

from lanecheck._virtual_gpu import memory, torch_private
from lanecheck._virtual_gpu.gpu import VirtualGpu

# A GPU accumulates these in fp32. Most CPUs are very slow at them in 16 bits.
_PRODUCTS = {
    *("mm", "bmm", "mv", "matmul", "__matmul__", "__rmatmul__", "addmm", "addmv", "baddbmm"),
    *("linear", "einsum", "tensordot", "scaled_dot_product_attention"),
    *("conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d"),
}
_OF_TWO_MATRICES = {"mm", "bmm", "matmul", "__matmul__", "__rmatmul__", "linear"}
_OF_BATCHES = {"bmm", "matmul", "__matmul__"}
_MOST_WIDENED_ELEMENTS = 2**22  # at a time, if a batch can be cut. malloc reuses so small a block.
_AUTOCAST_TO_FP32 = {
    *("softmax", "log_softmax", "layer_norm", "group_norm", "norm", "normalize", "softplus"),
    *("exp", "expm1", "log", "log2", "log10", "log1p", "pow", "__pow__", "rsqrt", "reciprocal"),
    *("sum", "prod", "cumsum", "cumprod", "logsumexp", "cosine_similarity"),
    *("cross_entropy", "nll_loss", "mse_loss", "l1_loss", "kl_div"),
}


def call(gpu: VirtualGpu, func: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
    if torch.is_autocast_enabled("cuda"):
        args, kwargs = _autocast(name, (args, kwargs))
    if name == "_scaled_mm":
        return _scaled_mm(gpu, *args, **kwargs)
    if name == "histc" and args and not args[0].is_floating_point() and "out" not in kwargs:
        return func(args[0].double(), *args[1:], **kwargs).to(args[0].dtype)  # as only a GPU can
    if name in _OF_TWO_MATRICES and gpu.device.profile.dot_flushes_subnormals:
        args = (*map(_flushed, args[:2]), *args[2:])
    if name in _OF_BATCHES and not kwargs and _is_a_large_narrow_batch(*args):
        return _in_slices(func, name, *args)
    if name in _PRODUCTS:
        return _in_fp32(func, name, args, kwargs)
    try:
        return func(*args, **kwargs)
    except NotImplementedError as error:
        if "'CPU' backend" in str(error):
            gpu.cannot(f"torch's {name}, which has no kernel for the CPU")
        if "not implemented for" not in str(error):
            raise
    return _in_fp32(func, name, args, kwargs)


def _is_narrow(tensor: Tensor) -> bool:
    return tensor.is_floating_point() and tensor.element_size() < 4


def _flushed(factor: Any) -> Any:
    """rocBLAS uses the same matrix instructions as a kernel, but not for the gradients."""
    if not isinstance(factor, Tensor) or factor.dtype not in (torch.float16, torch.bfloat16):
        return factor
    if factor.layout is not torch.strided:  # a sparse product is not rocBLAS's
        return factor
    values = factor.detach()
    return factor - values.where(values.abs() < torch.finfo(factor.dtype).smallest_normal, 0)


def _autocast(name: str, values: Any) -> Any:
    if name not in _PRODUCTS and name not in _AUTOCAST_TO_FP32:
        return values
    dtype = torch.get_autocast_dtype("cuda") if name in _PRODUCTS else torch.float32

    def cast(tensor: Tensor) -> Tensor:
        is_eligible = tensor.is_floating_point() and tensor.dtype != torch.float64
        return tensor.to(dtype) if is_eligible else tensor

    return torch_private.map_only(Tensor, cast, values)


def _in_fp32(func: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
    options = {key: value for key, value in kwargs.items() if key not in ("out", "out_dtype")}
    floats = [x for x in memory.tensors_in((*args, *options.values())) if x.is_floating_point()]
    if not floats or not _is_narrow(floats[0]):
        return func(*args, **kwargs)
    if name in _PRODUCTS and any(x.dtype != floats[0].dtype for x in floats):
        return func(*args, **kwargs)  # torch has its own words for this
    dtype = kwargs.get("out_dtype") or floats[0].dtype

    wide_args, wide_options = torch_private.map_only(
        Tensor, lambda x: x.float() if _is_narrow(x) else x, (args, options)
    )
    result = func(*wide_args, **wide_options)
    if name == "__setitem__" or (name.endswith("_") and not name.endswith("__")):
        return args[0].copy_(wide_args[0])
    if kwargs.get("out") is not None:
        return kwargs["out"].resize_(result.shape).copy_(result)
    return torch_private.map_only(
        Tensor, lambda x: x.to(dtype) if x.dtype == torch.float32 else x, result
    )


def _elements_of_a_product(a: Tensor, b: Tensor) -> int:
    """Of the largest of its three tensors."""
    return max(a.numel(), b.numel(), math.prod(a.shape[:-1]) * b.shape[-1])


def _is_plain(factor: Any) -> bool:
    is_dense = type(factor) is Tensor and factor.layout is torch.strided
    return is_dense and not factor.is_nested and not torch_private.is_batched(factor)


def _is_a_large_narrow_batch(*factors: Any) -> bool:
    """With gradients, autograd would keep every slice's wide copy."""
    if len(factors) != 2 or not all(_is_plain(x) and not x.requires_grad for x in factors):
        return False
    a, b = factors
    is_one_batch = a.dim() >= 3 and a.shape[:-2] == b.shape[:-2]
    return is_one_batch and _is_narrow(a) and _elements_of_a_product(a, b) > _MOST_WIDENED_ELEMENTS


def _in_slices(func: Any, name: str, a: Tensor, b: Tensor) -> Tensor:
    """In fp32, a whole batch of attention's scores would need three times its memory."""
    result = a.new_empty(*a.shape[:-1], b.shape[-1])
    step = max(len(a) * _MOST_WIDENED_ELEMENTS // _elements_of_a_product(a, b), 1)
    for part, *factors in zip(result.split(step), a.split(step), b.split(step), strict=True):
        part.copy_(_in_fp32(func, name, factors, {}))
    return result


def _scaled_mm(
    gpu: VirtualGpu,
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    scale_result: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    by_tensor_or_row = scale_a.numel() in (1, a.shape[0]) and scale_b.numel() in (1, b.shape[1])
    if not by_tensor_or_row or scale_a.dtype != torch.float32 or scale_result is not None:
        gpu.cannot("torch._scaled_mm with block scales, or with a scale for its result")
    result = (a.float() @ b.float()) * scale_a.reshape(-1, 1) * scale_b.reshape(1, -1)
    if bias is not None:
        result = result + bias
    return result.to(out_dtype or a.dtype) if out is None else out.copy_(result)
