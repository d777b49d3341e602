// Which of several equal values a GPU's op takes, and in which order it gives them.
#include "../ties.h"

#include "../unboxed.h"
#include "rows.h"

#include <ATen/native/Resize.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/gather_cpu_dispatch.h>
#include <ATen/ops/kthvalue_cpu_dispatch.h>
#include <ATen/ops/mode_cpu_dispatch.h>
#include <ATen/ops/sort_cpu_dispatch.h>
#include <ATen/ops/topk_cpu_dispatch.h>

#include <numeric>

namespace lanecheck {
namespace {

using Pair = std::tuple<Tensor, Tensor>; // values and indices

struct Entry {
    Key key;
    int64_t index;
};

// A longer row is sorted stably, whether or not that was asked for.
constexpr int NETWORK_SIZE = 32;

using Entries = c10::SmallVector<Entry, NETWORK_SIZE>;

// A bitonic network, whose free places count as last. It exchanges equal values half of the time.
void sort_by_network(Entries &entries) {
    constexpr int64_t FREE = -1;
    size_t count = entries.size();
    entries.resize(NETWORK_SIZE, {0, FREE});
    for (int run = 2; run <= NETWORK_SIZE; run *= 2)
        for (int distance = run / 2; distance > 0; distance /= 2)
            for (int pair = 0; pair < NETWORK_SIZE / 2; pair++) {
                int first = 2 * pair - (pair & (distance - 1));
                Entry &a = entries[first], &b = entries[first + distance];
                bool is_in_order = b.index == FREE || (a.index != FREE && a.key < b.key);
                bool runs_backwards = first & run;
                if (is_in_order == runs_backwards)
                    std::swap(a, b);
            }
    entries.resize(count);
}

bool comes_before(const Entry &a, const Entry &b) { return a.key < b.key; }

// Without ties every sort agrees with the network, which is slow.
bool sort_if_distinct(Entries &entries) {
    Entries sorted = entries;
    std::sort(sorted.begin(), sorted.end(), comes_before);
    auto are_tied = [](const Entry &a, const Entry &b) { return a.key == b.key; };
    if (std::adjacent_find(sorted.begin(), sorted.end(), are_tied) != sorted.end())
        return false;
    entries = sorted;
    return true;
}

void sort_indices(const Row &row, int64_t *indices, int64_t count, bool stable) {
    Entries entries;
    for (int64_t index : c10::IntArrayRef(indices, count))
        entries.push_back({row.compared(index), index});
    if (stable || count > NETWORK_SIZE)
        std::stable_sort(entries.begin(), entries.end(), comes_before);
    else if (!sort_if_distinct(entries))
        sort_by_network(entries);
    for (const Entry &entry : entries)
        *indices++ = entry.index;
}

Pair into(const Pair &results, Tensor &values, Tensor &indices) {
    auto [own_values, own_indices] = results;
    for (auto [out, own] : {std::tie(values, own_values), std::tie(indices, own_indices)}) {
        TORCH_CHECK(out.dtype() == own.dtype(), "Expected out tensor to have dtype ", own.dtype(),
                    ", but got ", out.dtype(), " instead");
        at::native::resize_output(out, own.sizes());
        out.copy_(own);
    }
    return {values, indices};
}

// ---- sort ----

Pair sorted_rows(const Tensor &self, std::optional<bool> stable, int64_t dim, bool descending) {
    if (stable == true || !self.dim() || self.size(dim) > NETWORK_SIZE || self.is_complex())
        return at::cpu::sort(self, /*stable=*/true, dim, descending);
    int64_t length = self.size(dim);
    Tensor indices =
        choose_in_rows(self, dim, descending, length, [&](const Row &row, int64_t *order) {
            std::iota(order, order + length, 0);
            sort_indices(row, order, length, /*stable=*/false);
        });
    Tensor values = at::cpu::gather(self, dim, indices);
    if (self.is_contiguous())
        return {values, indices};
    return {at::empty_like(self).copy_(values), at::empty_like(self, at::kLong).copy_(indices)};
}

Pair sort_out(const Tensor &self, std::optional<bool> stable, int64_t dim, bool descending,
              Tensor &values, Tensor &indices) {
    return into(sorted_rows(self, stable, dim, descending), values, indices);
}

// ---- topk ----

Key kth_smallest(const Keys &keys, int64_t k) {
    constexpr int64_t ELEMENTS_FOR_EACH_OF_A_HEAP = 64; // where that begins to be faster
    if (k * ELEMENTS_FOR_EACH_OF_A_HEAP <= keys.size()) {
        Keys heap(k);
        std::partial_sort_copy(keys.begin(), keys.end(), heap.begin(), heap.end());
        return heap.back();
    }
    c10::SmallVector<Key, NETWORK_SIZE> copy(keys.begin(), keys.end());
    std::nth_element(copy.begin(), copy.begin() + k - 1, copy.end());
    return copy[k - 1];
}

// First come all that beat the k-th, and then as many as are needed of those that equal it.
void gather_smallest(const Keys &keys, int64_t k, int64_t *indices) {
    Key kth = kth_smallest(keys, k);
    int64_t found = 0;
    for (int64_t index = 0; index < keys.size(); index++)
        if (keys[index] < kth)
            indices[found++] = index;
    for (int64_t index = 0; found < k; index++)
        if (keys[index] == kth)
            indices[found++] = index;
}

bool sorts_the_whole_row(const Tensor &self, int64_t dim) {
    constexpr int64_t SHORTEST = 10000;
    return facts().is_amd && self.numel() >= SHORTEST && self.numel() == self.size(dim);
}

Pair top_k_out(const Tensor &self, int64_t k, int64_t dim, bool largest, bool sorted,
               Tensor &values, Tensor &indices) {
    return into(top_k(self, k, dim, largest, sorted), values, indices);
}

// ---- kthvalue and mode ----

Pair taken_at(const Tensor &self, int64_t dim, const Tensor &indices, bool keeps_dim) {
    Tensor values = self.gather(dim, indices);
    return keeps_dim ? Pair{values, indices} : Pair{values.squeeze(dim), indices.squeeze(dim)};
}

Pair kth_value_out(const Tensor &self, int64_t k, int64_t dim, bool keeps_dim, Tensor &values,
                   Tensor &indices) {
    if (!self.dim() || k < 1 || k > self.size(dim)) // there is no choice, or the CPU refuses too
        return at::cpu::kthvalue_outf(self, k, dim, keeps_dim, values, indices);
    Tensor first =
        choose_in_rows(self, dim, /*descending=*/false, 1, [&](const Row &row, int64_t *index) {
            Keys keys = row.all_compared();
            *index = std::find(keys.begin(), keys.end(), kth_smallest(keys, k)) - keys.begin();
        });
    return into(taken_at(self, dim, first, keeps_dim), values, indices);
}

// A thread has two places of the sorted row. Shuffles halve first each warp and then the warps,
// and in a tie the lower half stays. So the lowest bit in which two numbers differ decides.
bool wins_a_tie(int64_t place, int64_t other) {
    constexpr int64_t PLACES_OF_A_WARP = 64;
    int64_t warps_differ = (place ^ other) & -PLACES_OF_A_WARP, lanes_differ = (place ^ other) & -2;
    int64_t differ = warps_differ ? warps_differ : lanes_differ ? lanes_differ : 1;
    return !(place & differ & -differ);
}

int64_t index_of_mode(const Keys &keys) {
    constexpr int64_t LONGEST_ROW_OF_A_BLOCK = 2048;
    bool is_in_one_block = keys.size() <= LONGEST_ROW_OF_A_BLOCK;
    Keys sorted = keys;
    std::sort(sorted.begin(), sorted.end());
    int64_t best_place = 0, best_count = 0;
    for (int64_t place = 0, count = 0; place < sorted.size(); place++) {
        count = place && sorted[place] == sorted[place - 1] ? count + 1 : 1;
        bool is_tied = count == best_count && is_in_one_block;
        if (count > best_count || (is_tied && wins_a_tie(place, best_place)))
            std::tie(best_place, best_count) = std::pair(place, count);
    }
    Key mode = sorted[best_place];
    if (is_in_one_block)
        return keys.rend() - std::find(keys.rbegin(), keys.rend(), mode) - 1;
    return std::find(keys.begin(), keys.end(), mode) - keys.begin();
}

Pair mode(const Tensor &self, int64_t dim, bool keeps_dim) {
    if (!self.dim() || !self.numel())
        return at::cpu::mode(self, dim, keeps_dim);
    Tensor indices =
        choose_in_rows(self, dim, /*descending=*/false, 1, [](const Row &row, int64_t *index) {
            *index = index_of_mode(row.all_compared());
        });
    return taken_at(self, dim, indices, keeps_dim);
}

const bool has_ties[] = {
    answer({"sort.stable"}, unboxed(sorted_rows)),
    answer({"sort.values_stable"}, unboxed(sort_out)),
    answer({"topk"}, unboxed(top_k)),
    answer({"topk.values"}, unboxed(top_k_out)),
    answer({"kthvalue.values"}, unboxed(kth_value_out)),
    answer({"mode"}, unboxed(mode)),
};

} // namespace

Pair top_k(const Tensor &self, int64_t k, int64_t dim, bool largest, bool sorted) {
    // Then there is no choice, or the CPU refuses too.
    if (!self.dim() || k < 1 || k > self.size(dim) || self.scalar_type() == at::kBool)
        return at::cpu::topk(self, k, dim, largest, sorted);
    bool is_stable = sorts_the_whole_row(self, dim);
    Tensor indices = choose_in_rows(self, dim, largest, k, [&](const Row &row, int64_t *best) {
        gather_smallest(row.keys, k, best);
        if (sorted || is_stable)
            sort_indices(row, best, k, is_stable);
    });
    return {at::cpu::gather(self, dim, indices), indices};
}

} // namespace lanecheck
