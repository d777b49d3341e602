// ConvRot. A warp takes one group of 256, and a lane holds two quads of it, 16 quads apart.
#include "blocks.cuh"
#include "warps.cuh"

constexpr int GROUP = 256;
constexpr int GROUP_QUADS = GROUP / 4;

// A stage turns each value into the sum of its set of four, less twice the one opposite it. With
// the set split into two pairs, that is its own pair's sum plus the other pair's difference.
__device__ inline void stage_within_lane(float &a, float &b, float &c, float &d) {
    float first_sum = a + b, first_difference = a - b;
    float second_sum = c + d, second_difference = c - d;
    a = first_sum + second_difference;
    b = first_sum - second_difference;
    c = second_sum + first_difference;
    d = second_sum - first_difference;
}

__device__ inline float partner(float value, int distance) {
    return __shfl_sync(ALL_LANES, value, lane_in_warp() ^ distance, WARP);
}

__device__ inline float stage_across_lanes(float value, int stride) {
    float beside = partner(value, stride);
    return value + beside + partner(value - beside, 2 * stride);
}

// Of an element's four base-4 digits, the lowest is its place in its quad, and the next two are in
// the lane's number. The last is made of the lane's top bit and of which quad it is.
__device__ inline void rotate(float (&low)[4], float (&high)[4]) {
    stage_within_lane(low[0], low[1], low[2], low[3]);
    stage_within_lane(high[0], high[1], high[2], high[3]);
#pragma unroll
    for (int i = 0; i < 4; i++) {
        float a = stage_across_lanes(stage_across_lanes(low[i], 1), 4);
        float c = stage_across_lanes(stage_across_lanes(high[i], 1), 4);
        float b = partner(a, WARP / 2), d = partner(c, WARP / 2);
        stage_within_lane(a, b, c, d);
        low[i] = a / 16;
        high[i] = c / 16;
    }
}

// The lane's share of a rotated group.
struct Share {
    float4 low, high;
};

constexpr unsigned HIGH_QUAD = 16;
__device__ inline unsigned low_quad() { return threadIdx.x % 16 + (threadIdx.x & 16) * 2; }

__device__ inline Share rotated_share(const float *group) {
    const float *source = group + 4 * low_quad();
    float low[4], high[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        low[i] = source[i];
        high[i] = source[4 * HIGH_QUAD + i];
    }
    rotate(low, high);
    return {make_float4(low[0], low[1], low[2], low[3]),
            make_float4(high[0], high[1], high[2], high[3])};
}

__global__ void __launch_bounds__(MAX_THREADS)
    rotate_rows(const float *x, int64_t x_stride, float4 *out, int64_t rows, int groups) {
    if (own_row() >= rows)
        return;
    for (int group = warp_in_row(); group < groups; group += warps_per_row()) {
        Share share = rotated_share(x + own_row() * x_stride + group * GROUP);
        float4 *target = out + (own_row() * groups + group) * GROUP_QUADS + low_quad();
        target[0] = share.low;
        target[HIGH_QUAD] = share.high;
    }
}

// A row is TILE elements of y. A warp rotates a group of x once for all of them, while their
// weights are on the way. The tokens of a tile are neighbours, so its weights are fetched once.
// Without the second launch bound, the compiler delays the loads to save registers.
template <class Format, int TILE>
__global__ void __launch_bounds__(MAX_THREADS, 1)
    matvec(const uint8_t *weights, int64_t weight_stride, const float *x, float *y, int outputs,
           int tokens, int groups) {
    constexpr int GROUP_BYTES = GROUP_QUADS / Format::QUADS * Format::BYTES;
    __shared__ float warp_totals[MAX_THREADS / WARP][TILE];
    auto *row_totals = warp_totals + threadIdx.y * warps_per_row();
    int64_t first = own_row() / tokens * TILE, token = own_row() % tokens;
    bool is_row = first < outputs; // the block's spare rows still come to the barrier
    int last = min(TILE, int(outputs - first)) - 1; // a short tile repeats this weight row

    float sums[TILE] = {};
    for (int group = warp_in_row(); is_row && group < groups; group += warps_per_row()) {
        const uint8_t *stored = weights + first * weight_stride + group * GROUP_BYTES;
        Quad low[TILE], high[TILE];
#pragma unroll
        for (int i = 0; i < TILE; i++) {
            low[i] = Format::packed(stored, low_quad());
            high[i] = Format::packed(stored, low_quad() | HIGH_QUAD);
            stored += i < last ? weight_stride : 0;
        }
        Share share = rotated_share(x + (token * groups + group) * GROUP);
#pragma unroll
        for (int i = 0; i < TILE; i++) {
            sums[i] += low[i].step * dot(low[i].levels(), share.low);
            sums[i] += high[i].step * dot(high[i].levels(), share.high);
        }
    }
#pragma unroll
    for (int i = 0; i < TILE; i++) {
        float sum = warp_sum(sums[i]);
        if (lane_in_warp() == 0)
            row_totals[warp_in_row()][i] = sum;
    }
    __syncthreads();

    if (int i = threadIdx.x; i <= last) {
        float total = 0;
        for (int warp = 0; warp < warps_per_row(); warp++)
            total += row_totals[warp][i];
        y[token * outputs + first + i] = total;
    }
}
