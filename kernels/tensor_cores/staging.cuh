// Brings a warp's tiles of stored rows into shared memory, ahead of their use.
//
// Rows are aligned to two bytes, and an asynchronous copy to 16. So a row comes with up to 14
// bytes before it, and lies in its slot as far from such a boundary as it did. The tensor itself
// must start at one.
#pragma once

#include "../blocks.cuh"
#include "../warps.cuh"

constexpr int CHUNK = 16; // bytes

// As `mma` shares out its operands, each four lanes are a team.
constexpr int TEAM = 4, TEAMS = WARP / TEAM;
__device__ inline unsigned own_team() { return threadIdx.x % WARP / TEAM; }
__device__ inline unsigned lane_in_team() { return threadIdx.x % TEAM; }

// Fills a chunk with that many bytes, and then with zeros.
__device__ inline void start_copy(uint8_t *to, const uint8_t *from, int bytes) {
    unsigned address = __cvta_generic_to_shared(to);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes)
                 : "memory");
}

__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int PENDING> __device__ inline void wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
    __syncwarp();
}

// The rows of one head. TILE is a multiple of eight, so all tiles are misaligned alike.
template <int ROW_BYTES, int TILE> struct Staging {
    static constexpr int CHUNKS = (ROW_BYTES + 2 * (CHUNK - 2)) / CHUNK;
    static constexpr int SLOT_BYTES = (CHUNKS | 1) * CHUNK; // which spreads rows over the banks
    static constexpr int TILE_BYTES = TILE * SLOT_BYTES;

    const uint8_t *rows;
    int64_t stride;

    // Where a row begins in a staged tile.
    __device__ unsigned place_of(unsigned row) const {
        return row * SLOT_BYTES + (unsigned(uint64_t(rows)) + row % 8 * unsigned(stride)) % CHUNK;
    }

    // Rows from `count` on become zeros.
    __device__ void start(uint8_t *tile, int first, int count) const {
        int lead = place_of(own_team()) % CHUNK;
        const uint8_t *from = rows + (first + own_team()) * stride - lead + lane_in_team() * CHUNK;
        uint8_t *to = tile + own_team() * SLOT_BYTES + lane_in_team() * CHUNK;
#pragma unroll
        for (int row = 0; row < TILE; row += TEAMS) {
#pragma unroll
            for (int byte = 0; byte < CHUNKS * CHUNK; byte += TEAM * CHUNK) {
                int left = lead + ROW_BYTES - byte - lane_in_team() * CHUNK;
                int taken = row + own_team() < count ? min(left, CHUNK) : 0;
                if (left > 0)
                    start_copy(to + row * SLOT_BYTES + byte, from + byte, taken);
            }
            from += TEAMS * stride;
        }
    }
};
