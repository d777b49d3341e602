// Decodes stored rows to fp16, eight elements at a time. Octet o is elements 8o to 8o + 7.
#pragma once

#include "../blocks.cuh"
#include "../warps.cuh"

// Each word holds two neighbouring elements.
struct Octet {
    unsigned pairs[4];
};

__device__ inline unsigned pair_of(float low, float high) {
    unsigned pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

__device__ inline unsigned pair_times(unsigned pair, unsigned factors) {
    asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(factors));
    return pair;
}

__device__ inline unsigned pair_less(unsigned pair, unsigned others) {
    asm("sub.rn.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(others));
    return pair;
}

__device__ inline unsigned lower_halves(unsigned a, unsigned b) { return __byte_perm(a, b, 0x5410); }
__device__ inline unsigned upper_halves(unsigned a, unsigned b) { return __byte_perm(a, b, 0x7632); }

__device__ inline unsigned scale_twice(const uint8_t *block) {
    return lower_halves(two_bytes_at(block), two_bytes_at(block));
}

// `octet` takes the lane's own number apart, so that the rest of each address is a constant.
template <class Format> struct Halves;

template <> struct Halves<Q8> : WithoutTable {
    static constexpr int GROUP_BYTES = 4 * Q8::BYTES;

    static __device__ Octet octet(const uint8_t *row, unsigned first, unsigned own) {
        const uint8_t *block = row + (first / 4 + own / 4) * Q8::BYTES;
        Octet octet;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            // A byte set into the mantissa of 1024 is an fp16. The flip of its sign adds 128.
            unsigned bytes = two_bytes_at(block + 2 + own % 4 * 8 + 2 * i) ^ 0x8080;
            unsigned levels = pair_less(__byte_perm(bytes, 0x64, 0x4140), 0x64806480);
            octet.pairs[i] = pair_times(levels, scale_twice(block));
        }
        return octet;
    }
};

template <int BITS> struct Halves<Turbo<BITS>> {
    using Format = Turbo<BITS>;
    static constexpr int GROUP_BYTES = Format::BYTES, OCTETS = TURBO_GROUP / 8;
    static constexpr int ENTRIES = 1 << 2 * BITS, ENTRY_BYTES = 4 * WARP;

    // The centroids of every pair of codes. Each lane has a copy, in a bank of its own.
    static __device__ unsigned *table() {
        __shared__ __align__(16) unsigned pairs[ENTRIES * WARP];
        return pairs;
    }

    // An entry's number has the bits as they are stored: turbo3's top bits come last.
    static __device__ int code_in(int entry, int i) {
        if constexpr (BITS == 3)
            return (entry >> 2 * i & 3) | (entry >> (4 + i) & 1) << 2;
        return entry >> BITS * i & ((1 << BITS) - 1);
    }

    static __device__ void fill_table() {
        constexpr int VECTORS = WARP / 4;
#pragma unroll 4
        for (int i = threadIdx.x; i < ENTRIES * VECTORS; i += blockDim.x) {
            unsigned pair = pair_of(Format::centroid(code_in(i / VECTORS, 0)),
                                    Format::centroid(code_in(i / VECTORS, 1)));
            ((uint4 *)table())[i] = make_uint4(pair, pair, pair, pair);
        }
    }

    // In bytes, of the entry for pair i.
    static __device__ unsigned offset_of(const uint8_t *block, unsigned octet, int i) {
        const uint8_t *codes = block + Format::CODES_AT;
        if constexpr (BITS == 4)
            return two_bytes_at(codes + 4 * octet + i / 2 * 2) * ENTRY_BYTES >> i % 2 * 8 &
                   0xFF * ENTRY_BYTES;
        unsigned offset = two_bytes_at(codes + 2 * octet) * ENTRY_BYTES >> 4 * i & 15 * ENTRY_BYTES;
        if constexpr (BITS == 3)
            offset |= block[Format::TOP_BITS_AT + octet] * 16 * ENTRY_BYTES >> 2 * i &
                      3 * 16 * ENTRY_BYTES;
        return offset;
    }

    static __device__ Octet octet(const uint8_t *row, unsigned first, unsigned own) {
        const uint8_t *block = row + first / OCTETS * Format::BYTES;
        Octet octet;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            unsigned offset = offset_of(block, first % OCTETS + own, i) | 4 * lane_in_warp();
            unsigned centroids = *(const unsigned *)((const uint8_t *)table() + offset);
            octet.pairs[i] = pair_times(centroids, scale_twice(block));
        }
        return octet;
    }
};
