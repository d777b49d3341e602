// `attend` of ../turbo_attention.cu, with its products in fp16 on NVIDIA's tensor cores.
//
// A block takes one query's share of the positions, for up to eight query heads of one KV head.
// The scores are Q K^T, in which a team is a head. That is how the next product wants its second
// operand, so the sums are V^T P^T, in which a team is a few elements and each of its lanes two
// heads. An operand's elements may come in any order, so each lane decodes whole octets.
#include "../turbo_attention.cu"
#include "halves.cuh"
#include "staging.cuh"

constexpr int THREADS = 8 * WARP, HEADS = TEAMS, STAGES = 2;

// d += A B, where A is 16 x 16 and B is 16 x 8.
__device__ inline void multiply_add(float (&d)[4], unsigned a0, unsigned a1, unsigned a2,
                                    unsigned a3, unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
}

__device__ inline float quick_exp(float x) {
    constexpr float LOG2_E = 1.44269504f;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * LOG2_E));
    return x;
}

__device__ inline float team_max(float value) {
    value = fmaxf(value, across(value, 1));
    return fmaxf(value, across(value, 2));
}

// One warp's softmax over its tiles. Of each eight positions, a lane has two neighbours.
template <class K, class V, int GROUPS, int TILE> struct Attention {
    static constexpr int OCTETS = GROUPS * TURBO_GROUP / 8, EIGHTS = TILE / 8;
    using Keys = Staging<GROUPS * K::GROUP_BYTES, TILE>;
    using Values = Staging<GROUPS * V::GROUP_BYTES, TILE>;

    Octet query[OCTETS / TEAM] = {};
    float highest = -INFINITY, total = 0; // of the team's head; each lane has a part of the total
    // By octet and by its pair: the first element for the lane's two heads, and then the second.
    float sums[OCTETS / TEAMS][4][4] = {};
    float scores[EIGHTS][2];

    __device__ void load_query(const float *q) {
#pragma unroll
        for (int turn = 0; turn < OCTETS / TEAM; turn++) {
            const float *octet = q + 8 * (turn * TEAM + lane_in_team());
#pragma unroll
            for (int i = 0; i < 4; i++)
                query[turn].pairs[i] = pair_of(octet[2 * i], octet[2 * i + 1]);
        }
    }

    __device__ void score(const Keys &keys, const uint8_t *tile) {
        const uint8_t *row = tile + keys.place_of(own_team());
#pragma unroll
        for (int eight = 0; eight < EIGHTS; eight++) {
            float products[4] = {};
#pragma unroll
            for (int turn = 0; turn < OCTETS / TEAM; turn++) {
                Octet k = K::octet(row + 8 * eight * Keys::SLOT_BYTES, turn * TEAM, lane_in_team());
                const unsigned *q = query[turn].pairs;
                multiply_add(products, q[0], 0, q[1], 0, k.pairs[0], k.pairs[1]);
                multiply_add(products, q[2], 0, q[3], 0, k.pairs[2], k.pairs[3]);
            }
            scores[eight][0] = products[0];
            scores[eight][1] = products[1];
        }
    }

    // Turns the scores into weights.
    __device__ void weigh(const Scoring &scoring, const float (&biases)[EIGHTS][2]) {
        float scale = scoring.scale, top = -INFINITY;
        if (scoring.softcap != 0) {
#pragma unroll
            for (int i = 0; i < 2 * EIGHTS; i++)
                scores[i / 2][i % 2] = tanhf(scores[i / 2][i % 2] * (scale / scoring.softcap));
            scale = scoring.softcap;
        }
#pragma unroll
        for (int i = 0; i < 2 * EIGHTS; i++) {
            float &score = scores[i / 2][i % 2];
            score = score * scale + biases[i / 2][i % 2];
            top = fmaxf(top, score);
        }
        if (__any_sync(ALL_LANES, top > highest))
            raise_to(fmaxf(highest, team_max(top)));
#pragma unroll
        for (int i = 0; i < 2 * EIGHTS; i++) {
            float &score = scores[i / 2][i % 2];
            score = quick_exp(score - offset_for(highest));
            total += score;
        }
    }

    static __device__ float offset_for(float highest) { return highest == -INFINITY ? 0 : highest; }

    __device__ void raise_to(float raised) {
        float decay = quick_exp(highest - offset_for(raised));
        highest = raised;
        total *= decay;
#pragma unroll
        for (int h = 0; h < 2; h++) {
            float of_head = __shfl_sync(ALL_LANES, decay, (2 * lane_in_team() + h) * TEAM, WARP);
#pragma unroll
            for (int pair = 0; pair < OCTETS / TEAMS * 4; pair++) {
                sums[pair / 4][pair % 4][h] *= of_head;
                sums[pair / 4][pair % 4][h + 2] *= of_head;
            }
        }
    }

    __device__ void add_values(const Values &values, const uint8_t *tile) {
        const uint8_t *rows[2] = {tile + values.place_of(2 * lane_in_team()),
                                  tile + values.place_of(2 * lane_in_team() + 1)};
#pragma unroll
        for (int eight = 0; eight < EIGHTS; eight += 2) {
            unsigned early = pair_of(scores[eight][0], scores[eight][1]);
            unsigned late = pair_of(scores[eight + 1][0], scores[eight + 1][1]);
#pragma unroll
            for (int turn = 0; turn < OCTETS / TEAMS; turn++) {
                Octet v[4];
#pragma unroll
                for (int r = 0; r < 4; r++)
                    v[r] = V::octet(rows[r % 2] + 8 * (eight + r / 2) * Values::SLOT_BYTES,
                                    turn * TEAMS, own_team());
#pragma unroll
                for (int i = 0; i < 4; i++)
                    multiply_add(sums[turn][i], lower_halves(v[0].pairs[i], v[1].pairs[i]),
                                 upper_halves(v[0].pairs[i], v[1].pairs[i]),
                                 lower_halves(v[2].pairs[i], v[3].pairs[i]),
                                 upper_halves(v[2].pairs[i], v[3].pairs[i]), early, late);
            }
        }
    }

    __device__ void hand_over(Handover<GROUPS> *by_head) const {
#pragma unroll
        for (int h = 0; h < 2; h++) {
            auto *quads = (float4 *)by_head[2 * lane_in_team() + h].sums;
#pragma unroll
            for (int i = 0; i < OCTETS / TEAMS * 2; i++) {
                const float *a = sums[i / 2][i % 2 * 2], *b = sums[i / 2][i % 2 * 2 + 1];
                quads[2 * (i / 2 * TEAMS + own_team()) + i % 2] =
                    make_float4(a[h], a[h + 2], b[h], b[h + 2]);
            }
        }
        float whole_total = warp_sum<TEAM>(total);
        if (lane_in_team() == 0) {
            by_head[own_team()].highest = highest;
            by_head[own_team()].total = whole_total;
        }
    }
};

template <int EIGHTS>
__device__ void load_biases(float (&biases)[EIGHTS][2], const half *mask, int count) {
#pragma unroll
    for (int i = 0; i < 2 * EIGHTS; i++) {
        int position = i / 2 * 8 + 2 * lane_in_team() + i % 2;
        float &bias = biases[i / 2][i % 2];
        bias = position < count ? 0.0f : -INFINITY;
        if (mask && position < count)
            bias = __half2float(mask[position]);
    }
}

// Each warp has `bytes_per_warp` of shared memory: first for its tiles, and then for its handovers.
template <class KeyFormat, class ValueFormat, int GROUPS, int TILE, int BLOCKS_PER_SM>
__global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    attend_in_fp16(Planes<const float> q, Planes<const uint8_t> k, Planes<const uint8_t> v,
                   Scoring scoring, Handover<GROUPS> *handovers,
                   AttentionSizes sizes, int bytes_per_warp) {
    using K = Halves<KeyFormat>;
    using V = Halves<ValueFormat>;
    using Warp = Attention<K, V, GROUPS, TILE>;
    constexpr int KEY_BYTES = Warp::Keys::TILE_BYTES;
    constexpr int STAGE_BYTES = KEY_BYTES + Warp::Values::TILE_BYTES;
    extern __shared__ float4 shared[];
    auto memory_of = [=](int warp) { return (uint8_t *)shared + warp * bytes_per_warp; };
    uint8_t *stages = memory_of(warp_in_row());

    int sharing = sizes.query_heads / sizes.kv_heads;
    unsigned sequence = blockIdx.x;
    int first_sharer = HEADS * take_digit(sequence, (sharing + HEADS - 1) / HEADS);
    int kv_head = take_digit(sequence, sizes.kv_heads);
    int token = take_digit(sequence, sizes.queries);
    int split = take_digit(sequence, sizes.splits);
    int first_head = kv_head * sharing + first_sharer, heads = min(HEADS, sharing - first_sharer);

    typename Warp::Keys keys = {k.at(sequence, kv_head, 0), k.strides[2]};
    typename Warp::Values values = {v.at(sequence, kv_head, 0), v.strides[2]};
    int first = TILE * (split * warps_per_row() + warp_in_row());
    int step = TILE * sizes.splits * warps_per_row();
    auto start_tile = [&](int stage, int position) {
        if (position < sizes.positions) {
            uint8_t *tile = stages + stage * STAGE_BYTES;
            keys.start(tile, position, sizes.positions - position);
            values.start(tile + KEY_BYTES, position, sizes.positions - position);
        }
        commit_copies();
    };
    for (int stage = 0; stage < STAGES - 1; stage++)
        start_tile(stage, first + stage * step);

    Warp warp;
    if (own_team() < heads)
        warp.load_query(q.at(sequence, first_head + own_team(), token));
    K::fill_table();
    if constexpr (!std::is_same_v<K, V>)
        V::fill_table();
    __syncthreads();

    const half *mask = scoring.mask ? scoring.mask + token * scoring.mask_stride : nullptr;
    for (int stage = 0; first < sizes.positions; first += step, stage = (stage + 1) % STAGES) {
        float biases[Warp::EIGHTS][2];
        load_biases(biases, mask ? mask + first : nullptr, sizes.positions - first);
        start_tile((stage + STAGES - 1) % STAGES, first + (STAGES - 1) * step);
        wait_for_copies<STAGES - 1>();
        warp.score(keys, stages + stage * STAGE_BYTES);
        warp.weigh(scoring, biases);
        warp.add_values(values, stages + stage * STAGE_BYTES + KEY_BYTES);
        __syncwarp(); // before the stage is filled again
    }

    warp.hand_over((Handover<GROUPS> *)stages);
    __syncthreads();
    int64_t first_output = (int64_t(sequence) * sizes.queries + token) * sizes.query_heads + first_head;
    for (int h = warp_in_row(); h < heads; h += warps_per_row()) {
        Partial<GROUPS> partial;
        for (int other = 0; other < warps_per_row(); other++)
            ((const Handover<GROUPS> *)memory_of(other))[h].merge_into(partial);
        handovers[(first_output + h) * sizes.splits + split].take(partial);
    }
}
