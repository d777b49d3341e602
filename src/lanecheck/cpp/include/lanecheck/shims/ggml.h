// Carries CUDA's spellings over to HIP with the rules of ggml's shim, faults and all: masks are
// dropped, an omitted width is the physical wave's, and a ballot keeps its low 32 bits.
#pragma once

#ifdef __HIP__
#define __shfl_sync(mask, ...) __shfl(__VA_ARGS__)
#define __shfl_up_sync(mask, ...) __shfl_up(__VA_ARGS__)
#define __shfl_down_sync(mask, ...) __shfl_down(__VA_ARGS__)
#define __shfl_xor_sync(mask, ...) __shfl_xor(__VA_ARGS__)
#define __ballot_sync(mask, vote) ((uint32_t)__ballot(vote))
#define __all_sync(mask, vote) __all(vote)
#define __any_sync(mask, vote) __any(vote)
#define __syncwarp(...) __builtin_amdgcn_wave_barrier()
#define __trap() __builtin_trap()

typedef __hip_bfloat16 nv_bfloat16, __nv_bfloat16;
typedef __hip_bfloat162 nv_bfloat162, __nv_bfloat162;
#endif
