"""The blocks of a cluster run one after another, so none can wait for the others."""

from lanecheck.emulator._ir.instructions import callee_of
from lanecheck.emulator._ir.module import Function

_BARRIER = "llvm.nvvm.barrier.cluster."


def drop_final_barriers(kernel: Function) -> None:
    """Triton ends a kernel with one, to keep its shared memory for others. Nothing follows it."""
    for block in kernel.blocks:
        *body, last = block.instructions
        while last.opcode == "ret" and body and callee_of(body[-1]).startswith(_BARRIER):
            body.pop()
        block.instructions = [*body, last]
