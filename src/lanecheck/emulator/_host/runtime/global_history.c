// The shadow of global memory. Only the pages that the kernel touches and may change have one.
//
// Marks can take four times the memory that they describe. So the recent pages are packed whenever
// they fill their arena. A page that is touched after that stays unpacked, since it is likely to be
// touched again.
#include "workgroup.h"

enum { PAGE_BYTES = 4096, BUCKETS = 1 << 16, MOST_EVENTS = 1 << (32 - EVENT_SHIFT) };
enum { MOST_RECENT_BYTES = 64 << 20, KINDS_OF_MARKS = 3 };
enum { KEPT_BYTES = 16 << 20 }; // between launches, since new memory costs more than the watching

typedef struct GlobalPage {
    Page marks;
    uint64_t number;
    struct GlobalPage *next_in_bucket, *older;
    Arena *home; // of its marks, or NULL while they are packed
    const PackedMarks *packed[KINDS_OF_MARKS];
} GlobalPage;

static History history;
static GlobalPage *buckets[BUCKETS], *newest_page;
static Arena recent, lasting;

static void forget_pages(void) {
    for (; newest_page; newest_page = newest_page->older)
        buckets[newest_page->number % BUCKETS] = 0;
    empty_arena(&recent);
    empty_arena(&lasting);
    forget_patterns();
}

void forget_global_history(void) {
    forget_pages();
    clear_history(&history);
}

void shrink_global_history(void) {
    forget_pages();
    shrink_arena(&lasting, KEPT_BYTES);
    if (history.events.capacity > KEPT_BYTES)
        release_buffer(&history.events);
}

void begin_global_accesses(void) {
    history.settled_from = history.settled_to = next_event(&history) << EVENT_SHIFT;
}

void settle_global_history(void) { history.settled_to = next_event(&history) << EVENT_SHIFT; }

// ---- Pages ----

static uint32_t cell_count(const GlobalPage *page) { return PAGE_BYTES >> page->marks.cell_shift; }

static Mark **marks_of_kind(GlobalPage *page, int kind) {
    Mark **all[] = {&page->marks.writes, &page->marks.reads, &page->marks.first_reads};
    return all[kind];
}

static Mark *new_marks(const GlobalPage *page) {
    uint64_t bytes = cell_count(page) * sizeof(Mark);
    return __builtin_memset(take(page->home, bytes), 0, bytes);
}

RARELY_CALLED static void split_cells(GlobalPage *page, int cell_shift) {
    int by = page->marks.cell_shift - cell_shift;
    page->marks.cell_shift = cell_shift;
    for (int kind = 0; kind < KINDS_OF_MARKS; kind++) {
        Mark **marks = marks_of_kind(page, kind), *old = *marks;
        if (old) {
            *marks = new_marks(page);
            split_marks(*marks, old, cell_count(page), by);
        }
    }
}

RARELY_CALLED static void pack_recent_pages(void) {
    for (GlobalPage *page = newest_page; page && page->home == &recent; page = page->older) {
        for (int kind = 0; kind < KINDS_OF_MARKS; kind++) {
            Mark *marks = *marks_of_kind(page, kind);
            page->packed[kind] = marks ? pack_marks(&lasting, marks, cell_count(page)) : 0;
        }
        page->home = 0;
    }
    empty_arena(&recent);
}

RARELY_CALLED static void unpack(GlobalPage *page) {
    page->home = &lasting;
    for (int kind = 0; kind < KINDS_OF_MARKS; kind++) {
        if (page->packed[kind])
            *marks_of_kind(page, kind) =
                unpack_marks(&lasting, page->packed[kind], cell_count(page));
    }
}

static GlobalPage *new_page(uint64_t number) {
    GlobalPage *page = take(&lasting, sizeof *page), **bucket = &buckets[number % BUCKETS];
    *page = (GlobalPage){{.cell_shift = WIDEST_CELL_SHIFT}, number, *bucket, newest_page, &recent};
    return *bucket = newest_page = page;
}

// With cells that fit the visit, and with the marks that it leaves.
INLINED Page *page_for(const Visit *visit, uint64_t address, int cell_shift) {
    GlobalPage *page = buckets[address / PAGE_BYTES % BUCKETS];
    while (page && page->number != address / PAGE_BYTES)
        page = page->next_in_bucket;
    if (!page)
        page = new_page(address / PAGE_BYTES);
    if (!page->home)
        unpack(page);
    Page *marks = &page->marks;
    if (cell_shift < marks->cell_shift)
        split_cells(page, cell_shift);
    bool is_plain_write = visit->access->direction == WRITE && visit->ordering == PLAIN;
    if (is_plain_write && !marks->writes)
        marks->writes = new_marks(page);
    if (!is_plain_write && !marks->reads) {
        marks->reads = new_marks(page);
        marks->first_reads = new_marks(page);
    }
    return marks;
}

// ---- Slot by slot ----

static bool is_first_write(const Page *page, Cells cells) {
    return !page->reads && is_all_zero(page->writes + cells.first, cells.count * sizeof(Mark));
}

static void visit_cells(Visit *visit, Page *page, Cells cells) {
    if (visit->access->direction == READ) {
        judge_read(visit, cells);
        if (visit->ordering == PLAIN)
            mark_read(visit, cells);
    } else if (visit->ordering == PLAIN && is_first_write(page, cells)) {
        Mark changed = has_lane(visit->change.slots, cells.slot) ? CHANGED : 0;
        for (uint32_t i = 0; i < cells.count; i++)
            page->writes[cells.first + i] =
                visit->own | changed | lane_of_slot(visit->access, cells.slot);
    } else if (visit->ordering == PLAIN) {
        judge_write(visit, cells);
    } else {
        page->has_atomics = true;
        page->has_signals |= visit->ordering == SIGNALS;
        judge_atomic(visit, cells);
    }
}

static void visit_slot(Visit *visit, int slot) {
    const Access *access = visit->access;
    for (uint32_t offset = 0, bytes; offset < access->bytes; offset += bytes) {
        uint64_t address = access->addresses[slot] + offset, in_page = address % PAGE_BYTES;
        Page *page = page_for(visit, address, cell_shift_for(access));
        bytes = smaller(access->bytes - offset, PAGE_BYTES - in_page);
        int shift = page->cell_shift;
        visit_cells(visit, page, (Cells){page, in_page >> shift, bytes >> shift, slot, offset});
    }
}

// ---- The usual case: an access whose slots have one cell each, and follow each other ----

// Whether each mark is settled, or all are this very thread's of one event.
INLINED bool are_harmless(const Visit *visit, const Mark *marks, int first_lane, int count) {
    if (!marks)
        return true;
    History bounds = {.settled_from = history.settled_from, .settled_to = history.settled_to};
    uint32_t unsettled = 0, irregular = 0;
    for (int i = 0; i < count; i++) {
        unsettled |= !is_settled(&bounds, marks[i]);
        irregular |= (marks[i] ^ (marks[0] + i)) & ~CHANGED;
    }
    return !unsettled || (!irregular && marks[0] && is_own(visit, marks[0], first_lane));
}

// Another workgroup's read is simply replaced, since `first_reads` keeps one.
INLINED bool are_replaceable(const Visit *visit, const Mark *reads, int first_lane, int count) {
    Mark highest = 0;
    for (int i = 0; i < count; i++)
        highest = greater(highest, reads[i]);
    return highest < history.settled_to || are_harmless(visit, reads, first_lane, count);
}

INLINED bool visit_row(const Visit *visit, Page *page, uint32_t cell, int first_lane, int count) {
    Mark *writes = page->writes ? page->writes + cell : 0, own = visit->own + first_lane;
    Mark *reads = page->reads ? page->reads + cell : 0;
    Mark *first_reads = page->reads ? page->first_reads + cell : 0;
    bool is_atomic = visit->ordering != PLAIN;
    if ((page->has_atomics && !is_atomic) || !are_harmless(visit, writes, first_lane, count))
        return false;
    Mask changed = visit->change.slots >> first_lane;
    if (visit->access->direction == READ || is_atomic) {
        if (!are_replaceable(visit, reads, first_lane, count))
            return false;
        page->has_atomics |= is_atomic;
        for (int i = 0; i < count; i++) {
            reads[i] = (own + i) | (reads[i] & CHANGED) | (has_lane(changed, i) ? CHANGED : 0);
            first_reads[i] = first_reads[i] ? first_reads[i] : own + i;
        }
        return true;
    }
    if (!are_harmless(visit, reads, first_lane, count) ||
        !are_harmless(visit, first_reads, first_lane, count))
        return false;
    for (int i = 0; i < count; i++)
        writes[i] = (own + i) | (writes[i] & CHANGED) | (has_lane(changed, i) ? CHANGED : 0);
    return true;
}

// The lanes whose slot begins where that of the lane before ends, within one page.
static Mask continuing_lanes(const Access *access) {
    if (access->is_consecutive &&
        access->span.begin / PAGE_BYTES == (access->span.end - 1) / PAGE_BYTES)
        return access->lanes & access->lanes << 1;
    uint32_t continues[WAVE_SIZE] = {0};
    for (int lane = 1; lane < WAVE_SIZE; lane++)
        continues[lane] = access->addresses[lane] == access->addresses[lane - 1] + access->bytes &&
                          access->addresses[lane] % PAGE_BYTES != 0;
    return lanes_where(*(Words *)continues != 0) & access->lanes & access->lanes << 1;
}

static void visit_rows(Visit *visit, int cell_shift) {
    const Access *access = visit->access;
    Mask continuing = continuing_lanes(access);
    FOR_MEMBERS(access->lanes & ~continuing, first) {
        int count = 1 + first_of(~(continuing >> first >> 1));
        Page *page = page_for(visit, access->addresses[first], cell_shift);
        uint32_t cell = access->addresses[first] % PAGE_BYTES >> cell_shift;
        bool is_done = page->cell_shift == cell_shift &&
                       (count == WAVE_SIZE ? visit_row(visit, page, cell, 0, WAVE_SIZE)
                        : count == 1       ? visit_row(visit, page, cell, first, 1)
                                           : visit_row(visit, page, cell, first, count));
        for (int i = 0; !is_done && i < count; i++)
            visit_slot(visit, first + i);
    }
}

// ---- Accesses ----

static void watch(const Access *access, Change change) {
    // A mark has few bits for its event. Starting anew hides the races that span this moment.
    if (is_running_out(&history, MOST_EVENTS)) {
        forget_global_history();
        begin_global_accesses();
    }
    if (recent.used > MOST_RECENT_BYTES)
        pack_recent_pages();
    Visit visit = visit_for(access, &history, true);
    visit.change = change;
    bool reads = access->direction == READ || launch->sites[access->site].reads_as_it_writes;
    if (reads && (visit.ordering == UPDATES || visit.ordering == SIGNALS))
        acquire_addresses(access, access->lanes, true);
    give_an_event(&visit);

    int cell_shift = cell_shift_for(access);
    if (visit.ordering != SIGNALS && access->issuer == EACH_LANE &&
        access->bytes == 1 << cell_shift)
        visit_rows(&visit, cell_shift);
    else
        FOR_MEMBERS(access->lanes, slot)
            visit_slot(&visit, slot);

    // A sum into many addresses is data, unless the kernel has something that can wait for it.
    bool is_one_address = access->span.end - access->span.begin == access->bytes;
    if (access->direction == WRITE && visit.ordering != PLAIN &&
        (launch->has_acquires || is_one_address))
        release_addresses(access, true);
}

void watch_global_read(const Access *access) { watch(access, (Change){0}); }
void watch_global_write(const Access *access, Change change) { watch(access, change); }
