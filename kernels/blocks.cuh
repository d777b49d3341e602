// The formats that rows are stored in. four(row, quad) decodes elements 4 * quad to 4 * quad + 3.
#pragma once

// A tensor of rows, which lie in planes along two more axes.
template <class T> struct Planes {
    T *data;
    int64_t strides[3];

    __device__ T *at(int a, int b, int64_t row) const {
        return data + a * strides[0] + b * strides[1] + row * strides[2];
    }
};

// Blocks are aligned to two bytes, and no more.
__device__ inline unsigned two_bytes_at(const uint8_t *at) { return *(const uint16_t *)at; }
__device__ inline unsigned four_bytes_at(const uint8_t *at) {
    return two_bytes_at(at) | two_bytes_at(at + 2) << 16;
}
__device__ inline float half_at(const uint8_t *at) { return __half2float(*(const half *)at); }

__device__ inline float dot(float4 a, float4 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

struct F16 {
    static __device__ float4 four(const uint8_t *row, int quad) {
        const uint8_t *at = row + 8 * quad;
        return make_float4(half_at(at), half_at(at + 2), half_at(at + 4), half_at(at + 6));
    }
};

struct Q8 {
    static constexpr int QUADS = 8, BYTES = 34;

    static __device__ float4 four(const uint8_t *row, int quad) {
        const uint8_t *block = row + quad / QUADS * BYTES;
        float d = half_at(block);
        unsigned q = four_bytes_at(block + 2 + quad % QUADS * 4);
        return make_float4(d * int8_t(q), d * int8_t(q >> 8), d * int8_t(q >> 16),
                           d * int8_t(q >> 24));
    }
};

struct Q6 {
    static constexpr int QUADS = 64, BYTES = 210;
    static constexpr int HIGH_BITS_AT = 128, SUBSCALES_AT = 192, SCALE_AT = 208;

    static __device__ float4 four(const uint8_t *row, int quad) {
        const uint8_t *block = row + quad / QUADS * BYTES;
        int first = quad % QUADS * 4;
        int side = first / 128, strip = first % 128 / 32, column = first % 32;
        unsigned low = four_bytes_at(block + 64 * side + 32 * (strip % 2) + column);
        unsigned high = four_bytes_at(block + HIGH_BITS_AT + 32 * side + column);
        unsigned codes = (low >> 4 * (strip / 2) & 0x0F0F0F0F) | (high >> 2 * strip & 0x03030303) << 4;
        float step = half_at(block + SCALE_AT) * int8_t(block[SUBSCALES_AT + first / 16]);
        auto value = [=](int i) { return step * (int(codes >> 8 * i & 0xFF) - 32); };
        return make_float4(value(0), value(1), value(2), value(3));
    }
};

// ---- turbo2, turbo3 and turbo4 ----

constexpr int TURBO_GROUP = 128;

__device__ const float TURBO2_CENTROIDS[] = {-0.133462f, -0.039994f, 0.039994f, 0.133462f};
__device__ const float TURBO3_CENTROIDS[] = {-0.190207f, -0.118786f, -0.066822f, -0.021663f,
                                             0.021663f,  0.066822f,  0.118786f,  0.190207f};
__device__ const float TURBO4_CENTROIDS[] = {
    -0.241529f, -0.182877f, -0.143016f, -0.111036f, -0.083292f, -0.058050f, -0.034299f, -0.011349f,
    0.011349f,  0.034299f,  0.058050f,  0.083292f,  0.111036f,  0.143016f,  0.182877f,  0.241529f};

template <int BITS> struct Turbo {
    static constexpr int QUADS = TURBO_GROUP / 4, BYTES = 2 + TURBO_GROUP * BITS / 8;
    static constexpr int CODES_AT = 2, TOP_BITS_AT = 34;

    static __device__ float centroid(int code) {
        return (BITS == 2 ? TURBO2_CENTROIDS : BITS == 3 ? TURBO3_CENTROIDS : TURBO4_CENTROIDS)[code];
    }

    static __device__ int code_in(const uint8_t *block, int quad, int i) {
        if constexpr (BITS == 4)
            return two_bytes_at(block + CODES_AT + 2 * quad) >> 4 * i & 15;
        int code = block[CODES_AT + quad] >> 2 * i & 3;
        if constexpr (BITS == 3)
            code |= (block[TOP_BITS_AT + quad / 2] >> (4 * (quad % 2) + i) & 1) << 2;
        return code;
    }

    static __device__ float4 four(const uint8_t *row, int quad) {
        const uint8_t *block = row + quad / QUADS * BYTES;
        float norm = half_at(block);
        auto value = [=](int i) { return norm * centroid(code_in(block, quad % QUADS, i)); };
        return make_float4(value(0), value(1), value(2), value(3));
    }
};
