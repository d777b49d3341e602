"""A kernel of your own for one of lanecheck's ops: lanecheck run --impl my_conv.py -k update"""

import triton
import triton.language as tl

import lanecheck

BLOCK = 128


@triton.jit
def decode_kernel(
    x, cache, weight, slots, channels, x_stride, weight_stride, slots_stride, cache_strides,
    WIDTH: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0).to(tl.int64)
    slot = tl.load(slots + row * slots_stride).to(tl.int64)
    if slot == -1:
        return
    channel = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK).to(tl.int64)
    live = channel < channels
    history = cache + slot * cache_strides[0] + channel * cache_strides[1]

    # From the newest value back, each moving one column towards the front.
    value = tl.load(x + row * x_stride + channel, mask=live)
    total = tl.zeros([BLOCK], tl.float32)
    for tap in tl.static_range(WIDTH - 1, -1, -1):
        total += value.to(tl.float32) * tl.load(weight + channel * weight_stride + tap, mask=live)
        if tap > 0:
            column = history + tl.cast(tap - 1, tl.int64) * cache_strides[2]
            older = tl.load(column, mask=live)
            tl.store(column, value, mask=live)
            value = older
    tl.store(x + row * x_stride + channel, total, mask=live)


@lanecheck.implements(
    "causal_conv1d_update",
    padding_markers=[-1],
    dtypes=["fp16", "bf16"],
    limits={
        "form": "single",
        "cache_dtype": "input",
        "activation": "none",
        "bias": False,
        "speculative": False,
        "out_buffer": False,
    },
    deterministic=True,
)
def decode(x, conv_state, weight, conv_state_indices, **others):
    rows, channels = x.shape
    width = weight.shape[1]
    if not 2 <= width <= 7:
        raise ValueError(f"width {width}")
    decode_kernel[rows, triton.cdiv(channels, BLOCK)](
        *(x, conv_state, weight, conv_state_indices, channels),
        *(x.stride(0), weight.stride(0), conv_state_indices.stride(0), conv_state.stride()),
        WIDTH=width,
        BLOCK=BLOCK,
    )
    return x
