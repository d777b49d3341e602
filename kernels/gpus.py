"""Which GPU a Triton kernel is about to be built for."""

import triton

HOPPER_SMS = 132


def is_hopper() -> bool:
    """The one family on which tiles have been timed. Others get tiles that are sure to fit."""
    target = triton.runtime.driver.active.get_current_target()
    return (target.backend, target.arch) == ("cuda", 90)
