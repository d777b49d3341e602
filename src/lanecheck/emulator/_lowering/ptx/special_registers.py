"""PTX's read-only registers, such as %laneid."""

import re

from lanecheck.emulator._ir.types import I32, I64
from lanecheck.emulator._ir.values import Value
from lanecheck.emulator._lowering.ptx.builder import Builder, constant
from lanecheck.emulator._lowering.ptx.syntax import NotUnderstood

_POSITION = re.compile(r"%(n?tid|n?ctaid)\.[xyz]")
# All blocks run on the first SM, and clusters lie along x.
_CONSTANTS = {
    r"WARP_SZ|%warpsize": 32,
    r"%smid|%cluster_ctaid\.[yz]": 0,
    r"%cluster_nctaid\.[yz]": 1,
}


def read(name: str, builder: Builder) -> Value:
    if name in ("%cluster_nctarank", "%cluster_nctaid.x"):
        return _cluster_size(builder)
    if name in ("%cluster_ctarank", "%cluster_ctaid.x"):
        return builder.binary("urem", read("%ctaid.x", builder), _cluster_size(builder))
    if name in ("%clusterid.x", "%nclusterid.x"):
        blocks = read(name.replace("clusterid", "ctaid"), builder)
        return builder.binary("udiv", blocks, _cluster_size(builder))
    name = name.replace("clusterid", "ctaid")
    for pattern, number in _CONSTANTS.items():
        if re.fullmatch(pattern, name):
            return constant(number)
    if _POSITION.fullmatch(name):
        return builder.call(f"llvm.nvvm.read.ptx.sreg.{name[1:]}", I32)
    if name in ("%clock", "%clock64", "%globaltimer"):
        return builder.call("ptx.clock", I64)
    if name == "%warpid":
        return builder.call("ptx.warpid", I32)
    if name == "%laneid":
        return lane_id(builder)
    if name.startswith("%lanemask_"):
        return _lane_mask(name.removeprefix("%lanemask_"), builder)
    raise NotUnderstood


def lane_id(builder: Builder) -> Value:
    return builder.call("ptx.laneid", I32, -1, 0)


def _cluster_size(builder: Builder) -> Value:
    return builder.call_runtime("cluster_size", I32)


def _lane_mask(relation: str, builder: Builder) -> Value:
    own = builder.binary("shl", constant(1), lane_id(builder))
    below = builder.binary("sub", own, 1)
    up_to = builder.binary("or", below, own)
    masks = {
        "eq": own,
        "lt": below,
        "le": up_to,
        "gt": builder.binary("xor", up_to, -1),
        "ge": builder.binary("xor", below, -1),
    }
    if relation not in masks:
        raise NotUnderstood
    return masks[relation]
