// The shadow of memory, in which races are found.
//
// Memory is cut into *cells*, as wide as the narrowest access nearby. A cell has a *mark* for its
// last write and one for the reads since. A mark names a lane and an *event*: who, where and when.
// Atomics leave a read's mark, since like reads they race with plain writes and not with each
// other.
#pragma once

#include "accesses.h"

typedef uint32_t Mark; // 0 if nothing has come

enum { LANE_FIELD = 63, SEVERAL_LANES = 64, EVENT_SHIFT = 8 };
enum { CHANGED = 128 }; // of a write, that it changed the cell; of a read, that an atomic has

typedef struct {
    uint32_t turn, interval, waves;
    int32_t site;
    uint32_t lanes; // of a mark of several lanes' reads, where lanes can race: all of those
} Event;

typedef struct {
    Buffer events;
    Buffer of_sites;      // the latest event of each, which the next access may share
    uint32_t first_event; // the number of the first that is kept
    // Marks in this range come before all that the workgroup will still do.
    Mark settled_from, settled_to;
    // Of shared memory:
    Buffer unmarked_reads;
    bool has_sums, has_marked_reads; // since the last full barrier
} History;

enum { WIDEST_CELL_SHIFT = 4 };

typedef struct {
    Mark *writes, *reads;
    Mark *first_reads; // of global memory only, which outlast the reads of later workgroups
    int cell_shift;
    bool has_atomics, has_signals; // in global memory. A signal leaves no mark.
} Page;

typedef struct {
    Mask slots;
    const uint8_t *before, *after; // the access's data. With no `before`, every byte has changed.
} Change;

// One access, on its way over the cells.
typedef struct {
    const Access *access;
    History *history;
    bool is_global;
    Ordering ordering;
    int wave;
    uint32_t interval;
    Change change;
    Mark own;                  // without a lane
    Mark last_joined, outcome; // so that cells with one mark share the event that replaces it
} Visit;

// Some neighbouring cells of one slot.
typedef struct {
    const Page *page;
    uint32_t first, count;
    int slot;
    uint32_t offset; // in bytes, from the slot's address
} Cells;

// ---- Judging (races.c) ----

INLINED uint32_t next_event(const History *history) {
    return history->first_event + history->events.size / sizeof(Event);
}

INLINED const Event *event_of(const History *history, Mark mark) {
    return (const Event *)history->events.bytes + ((mark >> EVENT_SHIFT) - history->first_event);
}

INLINED bool is_settled(const History *history, Mark mark) {
    return !mark || mark - history->settled_from < history->settled_to - history->settled_from;
}

INLINED int cell_shift_for(const Access *access) {
    return __builtin_ctz(access->address_bits | access->bytes | 1 << WIDEST_CELL_SHIFT);
}

INLINED bool is_running_out(const History *history, uint32_t most_events) {
    return next_event(history) > most_events - WAVE_SIZE * WIDEST_ACCESS;
}

void clear_history(History *history);
Visit visit_for(const Access *access, History *history, bool is_global);
void give_an_event(Visit *visit);
void split_marks(Mark *into, const Mark *marks, uint32_t count,
                 int shift); // `count` is the new one

// Whether the visit can replace it without a thought.
bool is_own(const Visit *visit, Mark mark, int lane);

void judge_read(Visit *visit, Cells cells);
void mark_read(Visit *visit, Cells cells);
void judge_write(Visit *visit, Cells cells);
void judge_atomic(Visit *visit, Cells cells);

// ---- Shared memory (shared_history.c) ----

// A missing __syncwarp is looked for in any launch, since lanes in lockstep would hide it.
bool is_shared_memory_watched(void);
void prepare_shared_history(void);
void forget_shared_history(void);
void settle_shared_history(void);
void watch_shared_read(const Access *access);
void watch_shared_write(const Access *access, Change change);
void prolong_shared_access(const Access *access); // of a transfer, up to now

// ---- Marks that may never be needed again (packed_marks.c) ----

typedef struct PackedMarks PackedMarks;

// `count` is a multiple of the wave size. Packing leaves junk in `marks`.
const PackedMarks *pack_marks(Arena *arena, Mark *marks, uint32_t count);
Mark *unpack_marks(Arena *arena, const PackedMarks *packed, uint32_t count);
void forget_patterns(void); // when the arena of the packed marks is emptied

// ---- Global memory (global_history.c) ----

void forget_global_history(void);
void shrink_global_history(void);
void begin_global_accesses(void); // of a workgroup that begins or is resumed
void settle_global_history(void);
void watch_global_read(const Access *access);
void watch_global_write(const Access *access, Change change);
