// Runs one shuffle or vote in each block, and stores what every thread got from it.

enum Primitive { INDEXED, UP, DOWN, XOR, BALLOT, ANY, ALL };
enum Path { FIRST_BRANCH, SECOND_BRANCH, NEITHER_BRANCH, EXITS_EARLY };

#ifdef __HIP__
using Mask = unsigned long long;
#else
using Mask = unsigned;
#endif

// Found without any primitive, since those are under test.
__device__ inline Mask lanes_on_the_same_path(const uint8_t *paths, int thread, int threads) {
    int wave_size = warpSize, first = thread - thread % wave_size;
    Mask mask = 0;
    for (int lane = 0; lane < wave_size && first + lane < threads; lane++)
        mask |= Mask(paths[first + lane] == paths[thread]) << lane;
    return mask;
}

#define SHUFFLE(name) (width == 0 ? name(mask, value, operand) : name(mask, value, operand, width))

template <class T>
__device__ __forceinline__ int64_t apply(Primitive primitive, Mask mask, T value, int operand, int width) {
    switch (primitive) {
    case INDEXED:
        return SHUFFLE(__shfl_sync);
    case UP:
        return SHUFFLE(__shfl_up_sync);
    case DOWN:
        return SHUFFLE(__shfl_down_sync);
    case XOR:
        return SHUFFLE(__shfl_xor_sync);
    case BALLOT:
        return __ballot_sync(mask, operand);
    case ANY:
        return __any_sync(mask, operand) != 0;
    default:
        return __all_sync(mask, operand) != 0;
    }
}

// The second branch complements what goes in and what comes out, so that the two stay two.
template <class T>
__global__ void probe(const T *values, const int *operands, const uint8_t *paths, int64_t *out,
                      Primitive primitive, int width) {
    int threads = blockDim.x * blockDim.y * blockDim.z;
    int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    if (paths[thread] == EXITS_EARLY)
        return;
    Mask mask = lanes_on_the_same_path(paths, thread, threads);
    int own = blockIdx.x * threads + thread;
    if (paths[thread] == FIRST_BRANCH)
        out[own] = apply(primitive, mask, values[thread], operands[own], width);
    else if (paths[thread] == SECOND_BRANCH)
        out[own] = ~apply(primitive, mask, T(~values[thread]), operands[own], width);
}
