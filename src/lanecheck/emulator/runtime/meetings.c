// Which of a wave's waiting lanes run an operation together next. The vendors differ here.
#include "runtime.h"

static void choose_at_site(const Wave *waiting, const Call *first, Wave *chosen) {
    chosen->size = waiting->size;
    chosen->first_active = first;
    for (int lane = 0; lane < waiting->size; lane++) {
        const Call *call = waiting->lanes[lane];
        chosen->lanes[lane] = call && call->site == first->site ? call : 0;
    }
}

// AMD: the lanes at the earliest site are the active mask, and those further on wait for them.
void choose_in_lockstep(const Wave *waiting, Wave *chosen) {
    const Call *earliest = waiting->first_active;
    FOR_ACTIVE_LANES(waiting, lane) {
        if (waiting->lanes[lane]->site < earliest->site)
            earliest = waiting->lanes[lane];
    }
    choose_at_site(waiting, earliest, chosen);
}

static bool is_barrier(const Call *call) { return call->intrinsic->handler == (void *)barrier; }

static uint32_t mask_of(const Call *call) { return OPERAND(uint32_t, call, 0); }

// A mask may name lanes that have exited. All the others must have come to the same kind of
// operation with the same mask, at this site or another.
static bool choose_by_mask(const Wave *waiting, const Call *first, Wave *chosen) {
    *chosen = (Wave){.size = waiting->size, .first_active = first};
    FOR_ACTIVE_LANES(waiting, lane) {
        const Call *call = waiting->lanes[lane];
        if (!has_lane(mask_of(first), lane))
            continue;
        if (call->intrinsic->handler != first->intrinsic->handler ||
            mask_of(call) != mask_of(first))
            return false;
        chosen->lanes[lane] = call;
    }
    return true;
}

// NVIDIA: each lane goes its own way, and only a mask or a barrier brings lanes together.
void choose_independently(const Wave *waiting, Wave *chosen) {
    const Call *stuck = 0, *earliest_without_mask = 0;
    FOR_ACTIVE_LANES(waiting, lane) {
        const Call *call = waiting->lanes[lane];
        if (call->has_mask) {
            if (!has_lane(mask_of(call), lane))
                stop_for_mask(call, mask_of(call), "leaves out the lane that gives it");
            if (choose_by_mask(waiting, call, chosen))
                return;
            stuck = stuck ? stuck : call;
        } else if (!is_barrier(call)) {
            if (!earliest_without_mask || call->site < earliest_without_mask->site)
                earliest_without_mask = call;
        }
    }
    if (earliest_without_mask)
        choose_at_site(waiting, earliest_without_mask, chosen);
    else if (stuck)
        stop_for_mask(stuck, mask_of(stuck), "names lanes that never come to the same operation");
    else
        *chosen = *waiting; // all are at a barrier
}
