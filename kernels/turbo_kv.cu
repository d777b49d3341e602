// Writing the turbo KV cache. A warp takes one group, and lane l holds elements l, l + 32 and so on.
#include "blocks.cuh"
#include "warps.cuh"

// ---- Rotation ----

__device__ const char FIRST_SIGNS[] =
    "-++--+-+--+++++++-+-+--+++-++----++-++-+-++--+-++++-----+-++++-+"
    "--+---+---+---+++--+++--++-++-+--++-+-+-++++-+-++-++-----++-++-+";
__device__ const char SECOND_SIGNS[] =
    "++++-++-+---+---++--+-+-+--+-+++++---+------+++-+-+++--+------++"
    "+-+----+-+-+--++-+-++-+----+--+-+-+++--+-+-++--+-+-++-+-+-----+-";

template <int HELD> __device__ void apply_signs(float (&values)[HELD], const char *signs) {
#pragma unroll
    for (int i = 0; i < HELD; i++)
        values[i] = signs[lane_in_warp() + WARP * i] == '-' ? -values[i] : values[i];
}

template <int HELD> __device__ void hadamard(float (&values)[HELD]) {
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        float own_sign = lane_in_warp() & distance ? -1.0f : 1.0f;
#pragma unroll
        for (int i = 0; i < HELD; i++)
            values[i] = across(values[i], distance) + own_sign * values[i];
    }
#pragma unroll
    for (int distance = 1; distance < HELD; distance *= 2) {
#pragma unroll
        for (int i = 0; i < HELD; i++) {
            if (i & distance) {
                float a = values[i - distance], b = values[i];
                values[i - distance] = a + b;
                values[i] = a - b;
            }
        }
    }
}

template <int HELD> __device__ void rotate(float (&values)[HELD], bool inverse) {
    apply_signs(values, inverse ? SECOND_SIGNS : FIRST_SIGNS);
    hadamard(values);
    apply_signs(values, inverse ? FIRST_SIGNS : SECOND_SIGNS);
#pragma unroll
    for (int i = 0; i < HELD; i++)
        values[i] *= 1.0f / sqrtf(HELD * WARP);
}

template <int HELD> __device__ void load_group(float (&values)[HELD], const float *group) {
#pragma unroll
    for (int i = 0; i < HELD; i++)
        values[i] = group[lane_in_warp() + WARP * i];
}

template <int GROUP>
__global__ void __launch_bounds__(MAX_THREADS)
    rotate_rows(const float *x, int64_t x_stride, float *out, int64_t rows, int width, bool inverse) {
    if (own_row() >= rows)
        return;
    x += own_row() * x_stride;
    out += own_row() * width;

    int groups = width / GROUP;
    for (int group = warp_in_row(); group < groups; group += warps_per_row()) {
        float values[GROUP / WARP];
        load_group(values, x + group * GROUP);
        rotate(values, inverse);
#pragma unroll
        for (int i = 0; i < GROUP / WARP; i++)
            out[group * GROUP + lane_in_warp() + WARP * i] = values[i];
    }
    for (int rest = groups * GROUP + threadIdx.x; rest < width; rest += blockDim.x)
        out[rest] = x[rest];
}

// ---- Encoding ----

constexpr int CODES_PER_LANE = TURBO_GROUP / WARP;
constexpr float LEAST_LENGTH = 1e-10f;

// The positive ones. There are as many below zero, and one at zero.
__device__ const float TURBO2_THRESHOLDS[] = {0.086728f};
__device__ const float TURBO3_THRESHOLDS[] = {0.044243f, 0.092804f, 0.154496f};
__device__ const float TURBO4_THRESHOLDS[] = {0.022824f, 0.046174f, 0.070671f, 0.097164f,
                                              0.127026f, 0.162947f, 0.212203f};

template <int BITS> __device__ int code_of(float u) {
    const float *thresholds = BITS == 2   ? TURBO2_THRESHOLDS
                              : BITS == 3 ? TURBO3_THRESHOLDS
                                          : TURBO4_THRESHOLDS;
    int code = u >= 0;
#pragma unroll
    for (int i = 0; i < (1 << BITS) / 2 - 1; i++)
        code += (u >= -thresholds[i]) + (u >= thresholds[i]);
    return code;
}

// From the codes that the lanes made to those that they store: lane l gets codes 4l to 4l + 3.
__device__ inline void gather_quad(const int (&codes)[CODES_PER_LANE], int (&quad)[4]) {
    int offered = codes[0] | codes[1] << 8 | codes[2] << 16 | codes[3] << 24;
    int first = 4 * lane_in_warp();
#pragma unroll
    for (int i = 0; i < 4; i++) {
        int taken = __shfl_sync(ALL_LANES, offered, first % WARP + i, WARP);
        quad[i] = taken >> 8 * (first / WARP) & 0xFF;
    }
}

// Packs `count` bits of each code, from `lowest` up.
__device__ inline int fields_of(const int (&quad)[4], int lowest, int count) {
    int fields = 0;
#pragma unroll
    for (int i = 0; i < 4; i++)
        fields |= (quad[i] >> lowest & ((1 << count) - 1)) << count * i;
    return fields;
}

template <int BITS> __device__ void store_codes(const int (&codes)[CODES_PER_LANE], uint8_t *block) {
    using Format = Turbo<BITS>;
    int lane = lane_in_warp(), quad[4];
    gather_quad(codes, quad);
    if constexpr (BITS == 4)
        ((uint16_t *)(block + Format::CODES_AT))[lane] = fields_of(quad, 0, 4);
    else
        block[Format::CODES_AT + lane] = fields_of(quad, 0, 2);

    if constexpr (BITS == 3) {
        int top_bits = fields_of(quad, 2, 1);
        top_bits |= across(top_bits, 1) << 4;
        if (lane % 2 == 0)
            block[Format::TOP_BITS_AT + lane / 2] = top_bits;
    }
}

__device__ inline float length_of(const float (&values)[CODES_PER_LANE]) {
    float squares = 0;
#pragma unroll
    for (int i = 0; i < CODES_PER_LANE; i++)
        squares += values[i] * values[i];
    return sqrtf(warp_sum(squares));
}

template <int BITS> __device__ void encode(const float *group, uint8_t *block) {
    float values[CODES_PER_LANE];
    load_group(values, group);
    float length = length_of(values);
    float to_unit_length = length > LEAST_LENGTH ? 1.0f / length : 0.0f;
    rotate(values, false);

    int codes[CODES_PER_LANE];
    float decoded[CODES_PER_LANE];
#pragma unroll
    for (int i = 0; i < CODES_PER_LANE; i++) {
        codes[i] = code_of<BITS>(values[i] * to_unit_length);
        decoded[i] = Turbo<BITS>::centroid(codes[i]);
    }
    float norm = length / length_of(decoded);
    store_codes<BITS>(codes, block);
    if (lane_in_warp() == 0)
        *(half *)block = __float2half(norm);
}

struct SetRowsSizes {
    int n3, n2, m3, m2, rows, groups;
};

template <int BITS, class Index>
__global__ void __launch_bounds__(MAX_THREADS)
    set_rows(Planes<const float> src, Planes<const Index> idx, Planes<uint8_t> dst, SetRowsSizes sizes) {
    int plane = own_row() / sizes.rows, row = own_row() % sizes.rows;
    int a = plane / sizes.n2, b = plane % sizes.n2;
    if (a >= sizes.n3)
        return;
    const float *source = src.at(a, b, row);
    uint8_t *target = dst.at(a, b, *idx.at(a % sizes.m3, b % sizes.m2, row));
    for (int group = warp_in_row(); group < sizes.groups; group += warps_per_row())
        encode<BITS>(source + group * TURBO_GROUP, target + group * Turbo<BITS>::BYTES);
}
