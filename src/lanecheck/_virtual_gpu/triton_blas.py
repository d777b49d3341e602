"""Triton's own binding of cuBLAS, which its tests and tutorials use as their reference."""

from torch import Tensor

from lanecheck._virtual_gpu.gpu import VirtualGpu
from lanecheck._virtual_gpu.patching import Patches


class CublasLt:
    """Multiplies on the CPU, in fp32. Both methods take `b` as [N, K]."""

    def __init__(self, workspace: Tensor) -> None:
        pass

    def matmul(self, a: Tensor, b: Tensor, out: Tensor) -> None:
        out.copy_(a.float() @ b.float().T)

    def gemm(self, a: Tensor, b: Tensor, c: Tensor, out: Tensor, alpha: float, beta: float) -> None:
        out.copy_(alpha * (a.float() @ b.float().T) + beta * c.float())


def stand_in(gpu: VirtualGpu, patches: Patches) -> None:
    if not gpu.device.profile.is_amd:
        from triton._C.libtriton import nvidia

        patches.set(nvidia.cublas, CublasLt=CublasLt)
