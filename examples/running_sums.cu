// Running sums as shares of their row's total, a warp to each row of 32. Without the width on
// the last shuffle, it is still right on NVIDIA, and wrong on an MI210.
__global__ void shares_so_far(const float *x, float *out) {
    int own = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32;
    float sum = x[own];
    for (int distance = 1; distance < 32; distance *= 2) {
        float earlier = __shfl_up_sync(0xFFFFFFFF, sum, distance, 32);
        sum += lane >= distance ? earlier : 0;
    }
    float total = __shfl_sync(0xFFFFFFFF, sum, 31, 32);
    out[own] = sum / total;
}
