"""The kernel under test."""

import triton
import triton.language as tl
from rms_norm_op import RMS_NORM

import lanecheck


@triton.jit
def rms_norm_kernel(x, weight, out, x_stride, out_stride, width, epsilon, BLOCK: tl.constexpr):
    row, channel = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    live = channel < width
    values = tl.load(x + row * x_stride + channel, mask=live, other=0.0).to(tl.float32)
    values *= tl.rsqrt(tl.sum(values * values) / width + epsilon)
    values *= tl.load(weight + channel, mask=live)
    tl.store(out + row * out_stride + channel, values, mask=live)


@lanecheck.implements(RMS_NORM, deterministic=True)
def rms_norm(x, weight, out, epsilon):
    rows, width = x.shape
    if weight.shape != (width,):
        raise ValueError(f"weight must have {width} elements")
    block = triton.next_power_of_2(width)
    rms_norm_kernel[(rows,)](x, weight, out, x.stride(0), out.stride(0), width, epsilon, block)
