import torch
from triton._C.libtriton import nvidia

import lanecheck


def test_tritons_cublas_multiplies_by_the_transpose():
    real = nvidia.cublas.CublasLt
    with lanecheck.virtual_gpu("h100"):
        a = torch.tensor([[1.0, 2.0]], device="cuda").to(torch.float8_e4m3fn)
        b = torch.tensor([[3.0, 4.0], [0.0, 1.0]], device="cuda").to(torch.float8_e4m3fn)
        product, scaled = torch.empty(2, 1, 2, dtype=torch.float16, device="cuda")
        cublas = nvidia.cublas.CublasLt(torch.empty(8, dtype=torch.uint8, device="cuda"))
        cublas.matmul(a, b, product)
        cublas.gemm(a, b, product, scaled, 2.0, -0.5)
        assert (product.tolist(), scaled.tolist()) == ([[11.0, 2.0]], [[16.5, 3.0]])
    assert nvidia.cublas.CublasLt is real
