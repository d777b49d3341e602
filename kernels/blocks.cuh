// The formats that rows are stored in. Quad q of a row is its elements 4q to 4q + 3.
// `four` decodes one, for attention. `packed` only fetches one, for the mat-vec.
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

__device__ inline float dot(float4 a, float4 b, float sum = -0.0f) {
    return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}
__device__ inline float4 scaled(float4 a, float factor) {
    return make_float4(a.x * factor, a.y * factor, a.z * factor, a.w * factor);
}

// Four elements, each `step` times its byte less `zero`.
struct Quad {
    unsigned bytes;
    int zero;
    float step;

    // A byte set into the mantissa of 2^23 is a float, for much less than a conversion costs.
    __device__ float level(int i) const {
        return __uint_as_float(__byte_perm(bytes, 0x4B000000, 0x7650 + i)) - (0x1p23f + zero);
    }
    __device__ float4 levels() const { return make_float4(level(0), level(1), level(2), level(3)); }
};

struct WithoutTable {
    static __device__ void fill_table() {}
};

struct F16 : WithoutTable {
    static __device__ float4 four(const uint8_t *row, unsigned quad) {
        const uint8_t *at = row + 8 * quad;
        return make_float4(half_at(at), half_at(at + 2), half_at(at + 4), half_at(at + 6));
    }
};

struct Q8 : WithoutTable {
    static constexpr int QUADS = 8, BYTES = 34;

    static __device__ Quad packed(const uint8_t *row, unsigned quad) {
        const uint8_t *block = row + quad / QUADS * BYTES;
        unsigned signed_bytes = four_bytes_at(block + 2 + quad % QUADS * 4);
        return {signed_bytes ^ 0x80808080, 128, half_at(block)};
    }

    static __device__ float4 four(const uint8_t *row, unsigned quad) {
        Quad stored = packed(row, quad);
        return scaled(stored.levels(), stored.step);
    }
};

struct Q6 {
    static constexpr int QUADS = 64, BYTES = 210;
    static constexpr int HIGH_BITS_AT = 128, SUBSCALES_AT = 192, SCALE_AT = 208;

    static __device__ Quad packed(const uint8_t *block, unsigned quad) {
        unsigned side = quad / 32, strip = quad / 8 % 4, column = quad % 8 * 4;
        unsigned low = four_bytes_at(block + 64 * side + 32 * (strip % 2) + column);
        unsigned high = four_bytes_at(block + HIGH_BITS_AT + 32 * side + column);
        unsigned codes = (low >> 4 * (strip / 2) & 0x0F0F0F0F) | (high >> 2 * strip & 0x03030303) << 4;
        return {codes, 32, half_at(block + SCALE_AT) * int8_t(block[SUBSCALES_AT + quad / 4])};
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

    // `four` reads the centroids from shared memory. A barrier must follow `fill_table`.
    static __device__ float *table() {
        __shared__ float centroids[1 << BITS];
        return centroids;
    }
    static __device__ void fill_table() {
        if (threadIdx.y == 0 && threadIdx.x < 1 << BITS)
            table()[threadIdx.x] = centroid(threadIdx.x);
    }

    // Two bytes at a time, so that neighbouring quads share a load.
    static __device__ unsigned fields_at(const uint8_t *plane, unsigned bit) {
        return two_bytes_at(plane + bit / 16 * 2) >> bit % 16;
    }

    static __device__ unsigned code_in(const uint8_t *block, unsigned quad, int i) {
        if constexpr (BITS == 4)
            return fields_at(block + CODES_AT, 16 * quad) >> 4 * i & 15;
        unsigned code = fields_at(block + CODES_AT, 8 * quad) >> 2 * i & 3;
        if constexpr (BITS == 3)
            code |= (fields_at(block + TOP_BITS_AT, 4 * quad) >> i & 1) << 2;
        return code;
    }

    static __device__ float4 four(const uint8_t *row, unsigned quad) {
        const uint8_t *block = row + quad / QUADS * BYTES;
        auto value = [=](int i) { return table()[code_in(block, quad % QUADS, i)]; };
        return scaled(make_float4(value(0), value(1), value(2), value(3)), half_at(block));
    }
};
