// Holds a page's marks in little memory, and loses nothing.
//
// Most workgroups of a launch do the same, so most pages have the same marks but for the number of
// their first event, and for which cells were changed. Such pages share one *pattern*.
#include "shadow.h"

enum { PATTERN_BITS = 14 };

struct PackedMarks {
    const Mark *pattern;
    Mark base;      // that was taken from each mark but 0
    Mask changed[]; // a bit for each cell
};

typedef struct {
    const Mark *marks;
    uint32_t count;
} Pattern;

static Pattern latest_by_hash[1 << PATTERN_BITS];
static bool has_patterns;

void forget_patterns(void) {
    if (has_patterns)
        __builtin_memset(latest_by_hash, 0, sizeof latest_by_hash);
    has_patterns = false;
}

static uint32_t hash_of(const Mark *marks, uint32_t count) {
    const uint32_t golden_ratio = 0x9E3779B9;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t mixed = (marks[i] + i * golden_ratio) * golden_ratio;
        sum += mixed ^ mixed >> 16;
    }
    return sum * golden_ratio >> (32 - PATTERN_BITS);
}

static const Mark *shared_copy(Arena *arena, const Mark *marks, uint32_t count) {
    Pattern *known = &latest_by_hash[hash_of(marks, count)];
    uint64_t bytes = count * sizeof(Mark);
    if (known->count != count || __builtin_memcmp(known->marks, marks, bytes))
        *known = (Pattern){__builtin_memcpy(take(arena, bytes), marks, bytes), count};
    has_patterns = true;
    return known->marks;
}

// The event before the earliest, so that no mark becomes 0.
static Mark base_of(const Mark *marks, uint32_t count) {
    Mark earliest = UINT32_MAX;
    for (uint32_t i = 0; i < count; i++)
        earliest = smaller(earliest, marks[i] ? marks[i] : UINT32_MAX);
    return ((earliest >> EVENT_SHIFT) - 1) << EVENT_SHIFT;
}

const PackedMarks *pack_marks(Arena *arena, Mark *marks, uint32_t count) {
    uint32_t rows = count / WAVE_SIZE;
    PackedMarks *packed = take(arena, sizeof *packed + rows * sizeof(Mask));
    packed->base = base_of(marks, count);
    for (uint32_t i = 0; i < rows; i++) {
        Words *row = (Words *)marks + i;
        packed->changed[i] = lanes_where((*row & CHANGED) != 0);
        *row = *row != 0 ? (*row & ~(Mark)CHANGED) - packed->base : (Words)0;
    }
    packed->pattern = shared_copy(arena, marks, count);
    return packed;
}

Mark *unpack_marks(Arena *arena, const PackedMarks *packed, uint32_t count) {
    Words *rows = take(arena, count * sizeof(Mark));
    for (uint32_t i = 0; i < count / WAVE_SIZE; i++) {
        Words row = ((const Words *)packed->pattern)[i];
        Words changed = in_lanes(packed->changed[i]) ? (Words)CHANGED : (Words)0;
        rows[i] = row != 0 ? (row + packed->base) | changed : (Words)0;
    }
    return (Mark *)rows;
}
