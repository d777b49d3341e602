// Decode attention over stored K and V, in two launches.
//
// In `attend`, a row is one query's share of the positions, for up to HEADS query heads of one KV
// head, so that they decode each key and value once. Its warps take tiles of 32 positions. For the
// scores a lane is a position, and for the values it is four elements of each 128.
// In `finish`, a row is one head of one query, and merges what the warps of `attend` left for it.
#include "blocks.cuh"
#include "warps.cuh"

struct AttentionSizes {
    int sequences, queries, query_heads, kv_heads, positions, splits;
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
            sum = scaled(sum, decay);
        return offset;
    }

    __device__ void add(int group, float weight, float4 value) {
        sums[group].x += weight * value.x;
        sums[group].y += weight * value.y;
        sums[group].z += weight * value.z;
        sums[group].w += weight * value.w;
    }
};

// How one warp hands its Partial to another, through global or shared memory.
template <int GROUPS> struct Handover {
    float4 sums[GROUPS][WARP];
    float highest, total;

    __device__ void take(const Partial<GROUPS> &partial) {
#pragma unroll
        for (int group = 0; group < GROUPS; group++)
            sums[group][lane_in_warp()] = partial.sums[group];
        if (lane_in_warp() == 0) {
            highest = partial.highest;
            total = partial.total;
        }
    }

    __device__ void merge_into(Partial<GROUPS> &partial) const {
        float weight = expf(highest - partial.raise_to(highest));
        partial.total += weight * total;
#pragma unroll
        for (int group = 0; group < GROUPS; group++)
            partial.add(group, weight, sums[group][lane_in_warp()]);
    }
};

template <class K, int GROUPS, int HEADS>
__device__ void score(float (&scores)[HEADS], const float4 *queries, const uint8_t *key,
                      const Scoring &scoring, float bias) {
    constexpr int QUADS = GROUPS * WARP;
    float products[HEADS] = {};
#pragma unroll 16
    for (int quad = 0; quad < QUADS; quad++) {
        float4 four = K::four(key, quad);
#pragma unroll
        for (int h = 0; h < HEADS; h++)
            products[h] = dot(queries[h * QUADS + quad], four, products[h]);
    }
#pragma unroll
    for (int h = 0; h < HEADS; h++) {
        float plain = scoring.scale * products[h];
        scores[h] = scoring.softcap == 0 ? plain : scoring.softcap * tanhf(plain / scoring.softcap);
        scores[h] += bias;
    }
}

// `scores` are those of the lane's own position, and `values` is the tile's first row.
template <class V, int GROUPS, int HEADS>
__device__ void add_tile(Partial<GROUPS> (&partials)[HEADS], const float (&scores)[HEADS],
                         const uint8_t *values, int64_t stride, int count) {
    float own_weights[HEADS];
#pragma unroll
    for (int h = 0; h < HEADS; h++) {
        own_weights[h] = expf(scores[h] - partials[h].raise_to(warp_max(scores[h])));
        partials[h].total += warp_sum(own_weights[h]);
    }
#pragma unroll 8
    for (int t = 0; t < count; t++) {
        float4 fours[GROUPS];
#pragma unroll
        for (int group = 0; group < GROUPS; group++)
            fours[group] = V::four(values + t * stride, WARP * group + lane_in_warp());
#pragma unroll
        for (int h = 0; h < HEADS; h++) {
            float weight = __shfl_sync(ALL_LANES, own_weights[h], t, WARP);
#pragma unroll
            for (int group = 0; group < GROUPS; group++)
                partials[h].add(group, weight, fours[group]);
        }
    }
}

// Takes the lowest digit, in that base, off a number.
template <class Number> __device__ inline int take_digit(Number &number, int base) {
    int digit = number % base;
    number /= base;
    return digit;
}

// `handovers` is [sequences, queries, query_heads, pieces]. Shared memory holds the rows' queries.
template <class K, class V, int GROUPS, int HEADS>
__global__ void __launch_bounds__(MAX_THREADS)
    attend(Planes<const float> q, Planes<const uint8_t> k, Planes<const uint8_t> v, Scoring scoring,
           Handover<GROUPS> *handovers, AttentionSizes sizes) {
    constexpr int QUADS = GROUPS * WARP;
    extern __shared__ float4 shared[];
    float4 *queries = shared + threadIdx.y * HEADS * QUADS;

    int sharing = sizes.query_heads / sizes.kv_heads;
    int64_t sequence = own_row();
    int first_sharer = HEADS * take_digit(sequence, (sharing + HEADS - 1) / HEADS);
    int kv_head = take_digit(sequence, sizes.kv_heads);
    int token = take_digit(sequence, sizes.queries);
    int split = take_digit(sequence, sizes.splits);
    int first_head = kv_head * sharing + first_sharer, heads = min(HEADS, sharing - first_sharer);
    bool is_row = sequence < sizes.sequences; // the block's spare rows still come to the barrier

    K::fill_table();
    if constexpr (!std::is_same_v<K, V>)
        V::fill_table();
    for (int i = threadIdx.x; is_row && i < HEADS * 4 * QUADS; i += blockDim.x) {
        int h = i / (4 * QUADS), element = i % (4 * QUADS);
        ((float *)queries)[i] = h < heads ? q.at(sequence, first_head + h, token)[element] : 0.0f;
    }
    __syncthreads();
    if (!is_row)
        return;

    int pieces = sizes.splits * warps_per_row(), piece = split * warps_per_row() + warp_in_row();
    Partial<GROUPS> partials[HEADS];
    for (int first = WARP * piece; first < sizes.positions; first += WARP * pieces) {
        int count = min(WARP, sizes.positions - first);
        // A lane past the end scores the last position again, and masks it.
        int position = first + min(lane_in_warp(), count - 1);
        float bias = lane_in_warp() < count ? 0.0f : -INFINITY;
        if (scoring.mask)
            bias += __half2float(scoring.mask[token * scoring.mask_stride + position]);
        float scores[HEADS];
        score<K, GROUPS>(scores, queries, k.at(sequence, kv_head, position), scoring, bias);
        add_tile<V>(partials, scores, v.at(sequence, kv_head, first), v.strides[2], count);
    }

    int64_t first_output = (sequence * sizes.queries + token) * sizes.query_heads + first_head;
#pragma unroll
    for (int h = 0; h < HEADS; h++)
        if (h < heads)
            handovers[(first_output + h) * pieces + piece].take(partials[h]);
}

// Shared memory holds a Handover for each warp.
template <int GROUPS>
__global__ void __launch_bounds__(MAX_THREADS)
    finish(const Handover<GROUPS> *handovers, float4 *out, int64_t rows, int pieces) {
    extern __shared__ float4 shared[];
    auto *of_row = (Handover<GROUPS> *)shared + threadIdx.y * warps_per_row();
    bool is_row = own_row() < rows;

    Partial<GROUPS> partial;
#pragma unroll 4
    for (int piece = warp_in_row(); is_row && piece < pieces; piece += warps_per_row())
        handovers[own_row() * pieces + piece].merge_into(partial);
    of_row[warp_in_row()].take(partial);
    __syncthreads();

    if (is_row && warp_in_row() == 0) {
        for (int warp = 1; warp < warps_per_row(); warp++)
            of_row[warp].merge_into(partial);
#pragma unroll
        for (int group = 0; group < GROUPS; group++)
            out[(own_row() * GROUPS + group) * WARP + lane_in_warp()] =
                scaled(partial.sums[group], 1.0f / partial.total);
    }
}
