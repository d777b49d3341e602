// Writing the turbo KV cache.
#include "blocks.cuh"
#include "warps.cuh"

// ---- Rotation ----

struct alignas(16) Signs {
    float of[TURBO_GROUP];
};

__host__ __device__ constexpr Signs signs_in(const char *text) {
    Signs signs = {};
    for (int i = 0; i < TURBO_GROUP; i++)
        signs.of[i] = text[i] == '-' ? -1 : 1;
    return signs;
}

__device__ const Signs FIRST_SIGNS =
    signs_in("-++--+-+--+++++++-+-+--+++-++----++-++-+-++--+-++++-----+-++++-+"
             "--+---+---+---+++--+++--++-++-+--++-+-+-++++-+-++-++-----++-++-+");
__device__ const Signs SECOND_SIGNS =
    signs_in("++++-++-+---+---++--+-+-+--+-+++++---+------+++-+-+++--+------++"
             "+-+----+-+-+--++-+-++-+----+--+-+-+++--+-+-++--+-+-++-+-+-----+-");

// A lane's share of a group. The LANES lanes of a team take turns at runs of RUN elements.
template <int GROUP, int LANES, int RUN> struct Share {
    static constexpr int HELD = GROUP / LANES;
    alignas(16) float values[HELD];

    static __device__ unsigned element(int i) {
        return (i / RUN * LANES + threadIdx.x % LANES) * RUN + i % RUN;
    }

    __device__ void load(const float *group) {
#pragma unroll
        for (int i = 0; i < HELD; i++)
            values[i] = group[element(i)];
    }

    // For runs of four, in a group that is aligned to them.
    __device__ void load_quads(const float *group) {
#pragma unroll
        for (int i = 0; i < HELD; i += 4)
            *(float4 *)&values[i] = *(const float4 *)&group[element(i)];
    }

    __device__ void apply(const Signs &signs) {
#pragma unroll
        for (int i = 0; i < HELD; i++)
            values[i] *= signs.of[element(i)];
    }

    // Its stages commute, so it does not matter which bits of an element's number are the lane's.
    __device__ void hadamard() {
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
#pragma unroll
        for (int distance = 1; distance < LANES; distance *= 2) {
            float own_sign = lane_in_warp() & distance ? -1.0f : 1.0f;
#pragma unroll
            for (int i = 0; i < HELD; i++)
                values[i] = across(values[i], distance) + own_sign * values[i];
        }
    }

    __device__ void rotate(bool inverse, float factor) {
        apply(inverse ? SECOND_SIGNS : FIRST_SIGNS);
        hadamard();
        apply(inverse ? FIRST_SIGNS : SECOND_SIGNS);
#pragma unroll
        for (int i = 0; i < HELD; i++)
            values[i] *= factor * (1.0f / sqrtf(GROUP));
    }

    __device__ float squared_length() const {
        float squares = 0;
#pragma unroll
        for (int i = 0; i < HELD; i++)
            squares += values[i] * values[i];
        return warp_sum<LANES>(squares);
    }
};

// A warp takes one group, so that its stores are contiguous.
template <int GROUP>
__global__ void __launch_bounds__(MAX_THREADS)
    rotate_rows(const float *x, int64_t x_stride, float *out, int64_t rows, int width, bool inverse) {
    if (own_row() >= rows)
        return;
    x += own_row() * x_stride;
    out += own_row() * width;

    int groups = width / GROUP;
    for (int group = warp_in_row(); group < groups; group += warps_per_row()) {
        Share<GROUP, WARP, 1> share;
        share.load(x + group * GROUP);
        share.rotate(inverse, 1.0f);
#pragma unroll
        for (int i = 0; i < share.HELD; i++)
            out[group * GROUP + share.element(i)] = share.values[i];
    }
    for (int rest = groups * GROUP + threadIdx.x; rest < width; rest += blockDim.x)
        out[rest] = x[rest];
}

// ---- Encoding ----

// Encoding is bound by instructions, and a small team spends few on shuffles.
constexpr int TEAM = 8;
using EncodersShare = Share<TURBO_GROUP, TEAM, 4>;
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
    constexpr int HALF = (1 << BITS) / 2;
    int outwards = 0;
#pragma unroll
    for (int i = 0; i < HALF - 1; i++)
        outwards = fabsf(u) >= thresholds[i] ? i + 1 : outwards;
    return u >= 0 ? HALF + outwards : HALF - 1 - outwards;
}

// Packs `count` bits of each code, from `lowest` up.
__device__ inline int fields_of(const int (&quad)[4], int lowest, int count) {
    int fields = 0;
#pragma unroll
    for (int i = 0; i < 4; i++)
        fields |= (quad[i] >> lowest & ((1 << count) - 1)) << count * i;
    return fields;
}

template <int BITS>
__device__ void store_quad(const int (&codes)[4], unsigned quad, uint8_t *block, bool is_stored) {
    using Format = Turbo<BITS>;
    if (is_stored && BITS == 4)
        ((uint16_t *)(block + Format::CODES_AT))[quad] = fields_of(codes, 0, 4);
    else if (is_stored)
        block[Format::CODES_AT + quad] = fields_of(codes, 0, 2);

    if constexpr (BITS == 3) {
        int top_bits = fields_of(codes, 2, 1);
        int taken = __shfl_sync(ALL_LANES, top_bits, lane_in_warp() | 1, WARP);
        if (is_stored && quad % 2 == 0)
            block[Format::TOP_BITS_AT + quad / 2] = top_bits | taken << 4;
    }
}

template <int BITS> __device__ void encode(const float *group, uint8_t *block, bool is_stored) {
    EncodersShare share, decoded;
    if (uint64_t(group) % sizeof(float4) == 0)
        share.load_quads(group);
    else
        share.load(group);
    float squares = share.squared_length();
    float to_unit_length = squares > LEAST_LENGTH * LEAST_LENGTH ? rsqrtf(squares) : 0.0f;
    share.rotate(false, to_unit_length);

#pragma unroll
    for (int first = 0; first < share.HELD; first += 4) {
        int codes[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            codes[i] = code_of<BITS>(share.values[first + i]);
            decoded.values[first + i] = Turbo<BITS>::centroid(codes[i]);
        }
        store_quad<BITS>(codes, share.element(first) / 4, block, is_stored);
    }
    float norm = squares * to_unit_length * rsqrtf(decoded.squared_length());
    if (is_stored && threadIdx.x % TEAM == 0)
        *(half *)block = __float2half(norm);
}

struct SetRowsSizes {
    unsigned n3, n2, m3, m2, rows, groups;
};

template <int BITS, class Index>
__global__ void __launch_bounds__(MAX_THREADS, 2)
    set_rows(Planes<const float> src, Planes<const Index> idx, Planes<uint8_t> dst, SetRowsSizes sizes) {
    unsigned plane = unsigned(own_row()) / sizes.rows, row = unsigned(own_row()) % sizes.rows;
    unsigned a = plane / sizes.n2, b = plane % sizes.n2;
    if (a >= sizes.n3)
        return;
    const float *source = src.at(a, b, row);
    uint8_t *target = dst.at(a, b, *idx.at(a % sizes.m3, b % sizes.m2, row));
    // A team past the row's end still shuffles. It encodes the last group, and stores nothing.
#pragma unroll 1
    for (unsigned first = warp_in_row(); first < sizes.groups; first += blockDim.x / TEAM) {
        unsigned own = first + lane_in_warp() / TEAM * warps_per_row();
        unsigned group = min(own, sizes.groups - 1);
        encode<BITS>(source + group * TURBO_GROUP, target + group * Turbo<BITS>::BYTES, own == group);
    }
}
