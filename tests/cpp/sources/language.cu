// One small kernel for each part of the language. Built under the ggml shim.
#include <cstdint>
#include <cuda_fp16.h>

constexpr unsigned ALL = 0xFFFFFFFF;

__device__ inline int thread_in_block() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__global__ void positions(int *out) {
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    out += 6 * (block * blockDim.x * blockDim.y * blockDim.z + thread_in_block());
    unsigned found[] = {blockIdx.z, blockIdx.y, blockIdx.x, threadIdx.z, threadIdx.y, threadIdx.x};
    for (int i = 0; i < 6; i++)
        out[i] = found[i] + 100 * gridDim.z;
}

namespace scaling {
template <class T, int FACTOR, bool NEGATE> __global__ void by(T *x) {
    x[threadIdx.x] = T(float(x[threadIdx.x]) * (NEGATE ? -FACTOR : FACTOR));
}
} // namespace scaling

enum class Mode : uint8_t { OFF, ON = 200 };

__global__ void scalars(double *out, int8_t tiny, uint16_t small, int64_t large, bool flag,
                        float single, double twice, half narrow, nv_bfloat16 brain, Mode mode,
                        float4 four, half2 pair, const float *absent) {
    double values[] = {double(tiny), double(small), double(large), double(flag), single, twice,
                       __half2float(narrow), __bfloat162float(brain), double(mode == Mode::ON),
                       four.w, __high2float(pair), double(absent == nullptr)};
    for (int i = 0; i < 12; i++)
        out[i] = values[i];
}

struct Range {
    char step;
    double start;
};
struct Job {
    bool enabled;
    Range range;
    float *targets[2];
    short weights[3];
};
struct OnePointer {
    int *to;
};

__global__ void structs(Job job, OnePointer count) {
    job.range.start += threadIdx.x * job.range.step; // each thread has its own copy
    job.targets[threadIdx.x % 2][threadIdx.x / 2] = job.range.start * job.weights[threadIdx.x % 3];
    atomicAdd(count.to, job.enabled);
}

struct Record {
    float4 point;
    int label[5];
};

__global__ void copy_records(const Record *from, Record *to, int bytes_to_clear) {
    Record held[3];
    for (int i = 0; i < 3; i++)
        held[i] = from[3 * threadIdx.x + i];
    to[threadIdx.x] = held[threadIdx.x % 3];
    memset(to[threadIdx.x].label, 0, bytes_to_clear);
}

__constant__ float POWERS[] = {1, 2, 4, 8};

__global__ void shared_memory(float *x, int dynamic_count) {
    __shared__ float first[96], second[2][48];
    extern __shared__ float dynamic[];
    int t = threadIdx.x;
    first[t] = x[t];
    second[t / 48][t % 48] = 100 * x[t];
    dynamic[dynamic_count - 1 - t] = 10000 * x[t];
    __syncthreads();
    float *either = t % 2 ? first : &second[0][0]; // a pointer that is known only at run time
    x[t] = either[95 - t] + dynamic[dynamic_count - 96 + t] * POWERS[t % 4];
}

__global__ void vectors(const float4 *x, const uchar4 *bytes, int2 *out) {
    float4 v = x[threadIdx.x];
    uchar4 b = bytes[threadIdx.x];
    float3 sums = make_float3(v.x + v.y, v.z + v.w, 0);
    out[threadIdx.x] = make_int2(sums.x + b.x, sums.y + b.w);
}

template <class Pair> __global__ void pairs(const Pair *a, const Pair *b, Pair *out) {
    int t = threadIdx.x;
    Pair results[] = {__hadd2(a[t], b[t]), __hsub2(a[t], b[t]), __hmul2(a[t], b[t]), __hneg2(a[t]),
                      __habs2(a[t]),       a[t] * b[t],         __lowhigh2highlow(a[t])};
    for (int i = 0; i < 7; i++)
        out[i * blockDim.x + t] = results[i];
}

__global__ void atomics(int *integers, unsigned *counters, unsigned long long *wide, float *real,
                        double *twice) {
    __shared__ int in_shared;
    int t = threadIdx.x;
    if (t == 0)
        in_shared = 0;
    __syncthreads();
    atomicAdd(&in_shared, t);
    atomicSub(&integers[0], t);
    atomicMin(&integers[1], -t);
    atomicMax(&integers[2], t);
    atomicOr(&integers[3], 1 << t % 20);
    atomicXor(&integers[4], t);
    atomicAdd(&integers[5], atomicCAS(&integers[6], 0, 7) == 0);
    atomicExch(&integers[7], 9);
    atomicInc(&counters[0], 31);
    atomicDec(&counters[1], 31);
    atomicAdd(wide, 1ull << 40);
    atomicAdd(real, 0.5f);
    atomicAdd(twice, 0.25);
    __syncthreads();
    if (t == 0)
        integers[8] = in_shared;
}

template <class T> __global__ void rotate_lanes(T *x) {
    x[threadIdx.x] = __shfl_sync(ALL, x[threadIdx.x], threadIdx.x + 1, 32);
}

__global__ void block_votes(int *out) {
    int count = __syncthreads_count(threadIdx.x % 3 == 0);
    int any = __syncthreads_or(threadIdx.x == 69), all = __syncthreads_and(threadIdx.x != 69);
    out[threadIdx.x] = 100 * count + 10 * (any != 0) + (all != 0);
}

// Right on NVIDIA only because of the __syncwarp.
__global__ void through_shared_memory(int *out) {
    __shared__ int cells[32];
    cells[threadIdx.x] = threadIdx.x;
    __syncwarp();
    out[threadIdx.x] = cells[31 - threadIdx.x];
}

__global__ void active_lanes(int64_t *out) { out[threadIdx.x] = __activemask(); }
