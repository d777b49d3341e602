// Each of the prelude's shuffles and ballots, beside the one in AMD's own header.

namespace amd {
typedef unsigned __hip_uint32_t;
typedef unsigned long long __hip_uint64_t;
// From AMD's device library, which the wheel does not carry. Nothing here calls them.
__device__ bool __ockl_wfall_i32(int);
__device__ bool __ockl_wfany_i32(int);
#include "hip/amd_detail/amd_warp_functions.h"
} // namespace amd

#define BOTH(name)                                                                                 \
    *ours++ = width ? ::name(value, operand, width) : ::name(value, operand);                      \
    *theirs++ = width ? amd::name(value, operand, width) : amd::name(value, operand);

// One block for each operand, and each width: none, 1, 2, 4 and so on.
template <class T> __global__ void both(int64_t *ours, int64_t *theirs, int first_operand) {
    int own = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    ours += 6 * own;
    theirs += 6 * own;
    T value = T(threadIdx.x * 0x100000001 + 7);
    int operand = first_operand + blockIdx.x, width = 1 << blockIdx.y >> 1;
    BOTH(__shfl)
    BOTH(__shfl_up)
    BOTH(__shfl_down)
    BOTH(__shfl_xor)
    *ours++ = ::__ballot(value & operand);
    *theirs++ = amd::__ballot(value & operand);
    *ours = 100 * ::warpSize + ::__lane_id();
    *theirs = 100 * amd::warpSize + amd::__lane_id();
}
