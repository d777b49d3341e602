// ConvRot. A warp takes one group of 256, and lane l holds quads l and l + 32.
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

__global__ void __launch_bounds__(MAX_THREADS)
    rotate_rows(const float *x, int64_t x_stride, float4 *out, int64_t rows, int groups) {
    if (own_row() >= rows)
        return;
    for (int group = warp_in_row(); group < groups; group += warps_per_row()) {
        const float *source = x + own_row() * x_stride + group * GROUP + 4 * lane_in_warp();
        float low[4], high[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            low[i] = source[i];
            high[i] = source[GROUP / 2 + i];
        }
        rotate(low, high);
        float4 *target = out + (own_row() * groups + group) * GROUP_QUADS + lane_in_warp();
        target[0] = make_float4(low[0], low[1], low[2], low[3]);
        target[WARP] = make_float4(high[0], high[1], high[2], high[3]);
    }
}

// A row is one element of y. The tokens of a weight row are neighbours, so it is fetched once.
template <class Format>
__global__ void __launch_bounds__(MAX_THREADS)
    matvec(const uint8_t *weights, int64_t weight_stride, const float4 *rotated_x, float *y,
           int outputs, int tokens, int quads) {
    __shared__ float warp_totals[MAX_THREADS / WARP];
    float *row_totals = warp_totals + threadIdx.y * warps_per_row();
    int64_t output = own_row() / tokens, token = own_row() % tokens;
    bool is_row = output < outputs; // the block's spare rows still come to the barrier

    float sum = 0;
    for (int quad = threadIdx.x; is_row && quad < quads; quad += blockDim.x) {
        float4 weight = Format::four(weights + output * weight_stride, quad);
        sum += dot(weight, rotated_x[token * quads + quad]);
    }
    sum = warp_sum(sum);
    if (lane_in_warp() == 0)
        row_totals[warp_in_row()] = sum;
    __syncthreads();

    if (is_row && threadIdx.x == 0) {
        for (int warp = 1; warp < warps_per_row(); warp++)
            sum += row_totals[warp];
        y[token * outputs + output] = sum;
    }
}
