// Decode attention over stored K and V. A row is one head of one query.
//
// A row's warps take turns at tiles of 32 positions. For the scores a lane is a
// position, and for the values it is four elements of each 128. The warps then merge their results.
#include "blocks.cuh"
#include "warps.cuh"

struct AttentionSizes {
    int sequences, queries, query_heads, kv_heads, positions;
};

struct Scoring {
    const half *mask; // or null
    int64_t mask_stride;
    float scale, softcap;
};

// A softmax over some of the positions, not yet divided by its total.
template <int GROUPS> struct Partial {
    float highest = -INFINITY, total = 0; // each weight is exp(score - highest)
    float4 sums[GROUPS] = {};

    // Makes room for a higher score. Returns what to subtract from scores from now on.
    __device__ float raise_to(float score) {
        float raised = fmaxf(highest, score);
        float offset = raised == -INFINITY ? 0.0f : raised; // all are masked so far
        float decay = expf(highest - offset);
        highest = raised;
        total *= decay;
#pragma unroll
        for (float4 &sum : sums)
            sum = make_float4(sum.x * decay, sum.y * decay, sum.z * decay, sum.w * decay);
        return offset;
    }

    __device__ void add(int group, float weight, float4 value) {
        sums[group].x += weight * value.x;
        sums[group].y += weight * value.y;
        sums[group].z += weight * value.z;
        sums[group].w += weight * value.w;
    }
};

template <class K, int GROUPS>
__device__ float score_of(const float4 *query, const uint8_t *key, const Scoring &scoring) {
    float product = 0;
#pragma unroll 4
    for (int quad = 0; quad < GROUPS * WARP; quad++)
        product += dot(query[quad], K::four(key, quad));
    float score = scoring.scale * product;
    return scoring.softcap == 0 ? score : scoring.softcap * tanhf(score / scoring.softcap);
}

// `score` is that of the lane's own position, and `values` the tile's first row.
template <class V, int GROUPS>
__device__ void add_tile(Partial<GROUPS> &partial, float score, const uint8_t *values,
                         int64_t stride, int count) {
    float own_weight = expf(score - partial.raise_to(warp_max(score)));
    partial.total += warp_sum(own_weight);
    for (int t = 0; t < count; t++) {
        float weight = __shfl_sync(ALL_LANES, own_weight, t, WARP);
#pragma unroll
        for (int group = 0; group < GROUPS; group++)
            partial.add(group, weight, V::four(values + t * stride, WARP * group + lane_in_warp()));
    }
}

// How a warp hands its Partial to the first of its row.
template <int GROUPS> struct Handover {
    float4 sums[GROUPS][WARP];
    float highest, total;
};

template <int GROUPS> __device__ void merge_row(Partial<GROUPS> &partial, Handover<GROUPS> *handovers) {
    int lane = lane_in_warp();
    Handover<GROUPS> &own = handovers[warp_in_row()];
#pragma unroll
    for (int group = 0; group < GROUPS; group++)
        own.sums[group][lane] = partial.sums[group];
    if (lane == 0) {
        own.highest = partial.highest;
        own.total = partial.total;
    }
    __syncthreads();

    for (int warp = 1; warp_in_row() == 0 && warp < warps_per_row(); warp++) {
        const Handover<GROUPS> &other = handovers[warp];
        float weight = expf(other.highest - partial.raise_to(other.highest));
        partial.total += weight * other.total;
#pragma unroll
        for (int group = 0; group < GROUPS; group++)
            partial.add(group, weight, other.sums[group][lane]);
    }
}

// Shared memory holds a query for each row, then a Handover for each warp.
template <class K, class V, int GROUPS>
__global__ void __launch_bounds__(MAX_THREADS)
    attention(Planes<const float> q, Planes<const uint8_t> k, Planes<const uint8_t> v,
              Scoring scoring, float4 *out, AttentionSizes sizes) {
    constexpr int QUADS = GROUPS * WARP;
    extern __shared__ float4 shared[];
    float4 *query = shared + threadIdx.y * QUADS;
    auto *handovers = (Handover<GROUPS> *)(shared + blockDim.y * QUADS) + threadIdx.y * warps_per_row();

    int head = own_row() % sizes.query_heads;
    int token = own_row() / sizes.query_heads % sizes.queries;
    int sequence = own_row() / sizes.query_heads / sizes.queries;
    int kv_head = head / (sizes.query_heads / sizes.kv_heads);
    bool is_row = sequence < sizes.sequences; // the block's spare rows still come to each barrier

    for (int i = threadIdx.x; is_row && i < 4 * QUADS; i += blockDim.x)
        ((float *)query)[i] = q.at(sequence, head, token)[i];
    __syncthreads();

    Partial<GROUPS> partial;
    for (int first = WARP * warp_in_row(); is_row && first < sizes.positions; first += blockDim.x) {
        int position = first + lane_in_warp();
        float score = -INFINITY;
        if (position < sizes.positions) {
            score = score_of<K, GROUPS>(query, k.at(sequence, kv_head, position), scoring);
            if (scoring.mask)
                score += __half2float(scoring.mask[token * scoring.mask_stride + position]);
        }
        int count = min(WARP, sizes.positions - first);
        add_tile<V>(partial, score, v.at(sequence, kv_head, first), v.strides[2], count);
    }
    merge_row(partial, handovers);

    if (is_row && warp_in_row() == 0) {
        float share = 1.0f / partial.total;
#pragma unroll
        for (int group = 0; group < GROUPS; group++) {
            float4 sum = partial.sums[group];
            out[own_row() * QUADS + WARP * group + lane_in_warp()] =
                make_float4(sum.x * share, sum.y * share, sum.z * share, sum.w * share);
        }
    }
}
