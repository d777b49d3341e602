// Runs a launch: workgroups in turn, their waves in turn from barrier to barrier, and each lane as
// a fiber until it needs the other lanes.
#include "runtime.h"

typedef enum { RUNNABLE, WAITING, ENDED } LaneState;

typedef struct {
    void *stack_pointer;
    LaneState state;
    const Call *call; // while it waits
} Lane;

enum { CALLEE_SAVED_REGISTERS = 6, CACHE_LINE = 64, UNWRITTEN_SHARED_BYTE = 0xFF };

Launch *launch;
uint32_t workgroup[3];

static Lane lanes[MAX_THREADS];
static Lane *running; // NULL while the scheduler or a wave handler runs
static void *scheduler_stack_pointer;
static void *caller_stack_pointer;
static bool wave_is_at_barrier;
static Outcome outcome;

// The retargeted kernel defines this.
void lanecheck_kernel(const uint64_t *arguments);

// ---- Fibers, for the System V x86-64 ABI ----

__attribute__((naked, noinline)) static void switch_stacks(void **save_to, void *resume) {
    __asm__("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
            "mov %rsp, (%rdi)\n"
            "mov %rsi, %rsp\n"
            "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
            "ret");
}

// Lays out a stack so that switching to it calls `entry`.
static void *new_fiber(int stack_index, void (*entry)(void)) {
    uint8_t *top = launch->stacks + (stack_index + 1) * launch->stack_bytes;
    top -= stack_index * CACHE_LINE; // or all stacks would compete for the same cache sets
    void **slot = (void **)top;
    *--slot = 0; // entry's return address; it never returns
    *--slot = (void *)entry;
    return slot - CALLEE_SAVED_REGISTERS;
}

static void yield_to_scheduler(LaneState state) {
    running->state = state;
    switch_stacks(&running->stack_pointer, scheduler_stack_pointer);
}

_Noreturn static void return_to_caller(Outcome result) {
    void *abandoned;
    outcome = result;
    switch_stacks(&abandoned, caller_stack_pointer);
    __builtin_unreachable();
}

// ---- What lanes call ----

int current_thread(void) { return (int)(running - lanes); }

void lanecheck_lane_call(const Intrinsic *intrinsic, void **operands, void *result, int site) {
    Call call = {intrinsic, operands, result, site, current_thread()};
    ((void (*)(const Call *))intrinsic->handler)(&call);
}

void lanecheck_wave_call(const Intrinsic *intrinsic, void **operands, void *result, int site) {
    Call call = {intrinsic, operands, result, site, current_thread()};
    running->call = &call;
    yield_to_scheduler(WAITING);
}

// The lanes only had to arrive.
void meet(const Wave *wave) {}

void lanecheck_meet(int site) {
    static const Intrinsic meeting = {.handler = meet};
    lanecheck_wave_call(&meeting, 0, 0, site);
}

// As on AMD cards, a whole wave arrives when any of its lanes does.
void barrier(const Wave *wave) { wave_is_at_barrier = true; }

void stop(Outcome result, int site, int thread) {
    launch->fault.site = site;
    launch->fault.thread = thread;
    __builtin_memcpy(launch->fault.workgroup, workgroup, sizeof workgroup);
    return_to_caller(result);
}

void stop_unsupported(const Call *call, const char *detail) {
    launch->fault.detail = detail;
    stop(UNSUPPORTED, call->site, call->thread);
}

static void lane_main(void) {
    lanecheck_kernel(launch->arguments);
    yield_to_scheduler(ENDED);
}

// ---- Scheduling ----

static void run_runnable_lanes(Lane *wave_lanes) {
    for (int lane = 0; lane < launch->wave_size; lane++) {
        if (wave_lanes[lane].state == RUNNABLE) {
            running = &wave_lanes[lane];
            switch_stacks(&scheduler_stack_pointer, running->stack_pointer);
        }
    }
    running = 0;
}

// The lanes at the earliest site are the active mask: those further on wait for them.
static void gather_earliest(Lane *wave_lanes, Wave *wave) {
    wave->size = launch->wave_size;
    wave->first_active = 0;
    for (int lane = 0; lane < wave->size; lane++) {
        const Call *call = wave_lanes[lane].call;
        if (wave_lanes[lane].state != WAITING)
            continue;
        if (!wave->first_active || call->site < wave->first_active->site)
            wave->first_active = call;
    }
    for (int lane = 0; lane < wave->size; lane++) {
        const Call *call = wave_lanes[lane].call;
        bool active = wave_lanes[lane].state == WAITING && call->site == wave->first_active->site;
        wave->lanes[lane] = active ? call : 0;
    }
}

// Runs a wave up to its next barrier, and returns false if it ended instead.
static bool run_wave(Lane *wave_lanes) {
    wave_is_at_barrier = false;
    while (!wave_is_at_barrier) {
        run_runnable_lanes(wave_lanes);
        Wave wave;
        gather_earliest(wave_lanes, &wave);
        if (!wave.first_active)
            return false;
        ((void (*)(const Wave *))wave.first_active->intrinsic->handler)(&wave);
        FOR_ACTIVE_LANES(&wave, lane) wave_lanes[lane].state = RUNNABLE;
    }
    return true;
}

static void run_workgroup(void) {
    __builtin_memset(launch->shared, UNWRITTEN_SHARED_BYTE, launch->shared_bytes);
    __builtin_memset(fp8_saturates, 0, launch->waves);
    for (int thread = 0; thread < launch->waves * launch->wave_size; thread++)
        lanes[thread] = (Lane){.stack_pointer = new_fiber(thread, lane_main), .state = RUNNABLE};

    bool any_at_barrier;
    do {
        any_at_barrier = false;
        for (int wave = 0; wave < launch->waves; wave++)
            any_at_barrier |= run_wave(&lanes[wave * launch->wave_size]);
    } while (any_at_barrier);
}

static void scheduler_main(void) {
    for (workgroup[2] = 0; workgroup[2] < launch->grid[2]; workgroup[2]++)
        for (workgroup[1] = 0; workgroup[1] < launch->grid[1]; workgroup[1]++)
            for (workgroup[0] = 0; workgroup[0] < launch->grid[0]; workgroup[0]++)
                run_workgroup();
    return_to_caller(FINISHED);
}

// The scheduler is a fiber too, on the stack after the lanes', so that a fault can leave at once.
__attribute__((visibility("default"))) Outcome lanecheck_launch(Launch *requested) {
    launch = requested;
    int threads = launch->waves * launch->wave_size;
    switch_stacks(&caller_stack_pointer, new_fiber(threads, scheduler_main));
    return outcome;
}
