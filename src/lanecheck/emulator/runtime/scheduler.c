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
void lanecheck_kernel(const void *const *arguments);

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

static void wait_for_others(Call call) {
    running->call = &call;
    yield_to_scheduler(WAITING);
}

void lanecheck_wave_call(const Intrinsic *intrinsic, void **operands, void *result, int site) {
    wait_for_others((Call){intrinsic, operands, result, site, current_thread()});
}

void lanecheck_mask_call(const Intrinsic *intrinsic, void **operands, void *result, int site) {
    wait_for_others((Call){intrinsic, operands, result, site, current_thread(), .has_mask = true});
}

// The lanes only had to arrive.
void meet(const Wave *wave) {}

void lanecheck_meet(int site) {
    static const Intrinsic meeting = {.handler = meet};
    lanecheck_wave_call(&meeting, 0, 0, site);
}

// On AMD cards, a whole wave arrives when any of its lanes does.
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

void stop_for_mask(const Call *call, uint64_t mask, const char *detail) {
    launch->fault.mask = mask;
    launch->fault.detail = detail;
    stop(BAD_MASK, call->site, call->thread);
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

static void gather_waiting(const Lane *wave_lanes, Wave *waiting) {
    waiting->size = launch->wave_size;
    waiting->first_active = 0;
    for (int lane = 0; lane < waiting->size; lane++) {
        waiting->lanes[lane] = wave_lanes[lane].state == WAITING ? wave_lanes[lane].call : 0;
        if (!waiting->first_active)
            waiting->first_active = waiting->lanes[lane];
    }
}

// Runs a wave up to its next barrier, and returns false if it ended instead.
static bool run_wave(Lane *wave_lanes) {
    wave_is_at_barrier = false;
    while (!wave_is_at_barrier) {
        run_runnable_lanes(wave_lanes);
        Wave waiting, wave;
        gather_waiting(wave_lanes, &waiting);
        if (!waiting.first_active)
            return false;
        if (launch->lanes_are_independent)
            choose_independently(&waiting, &wave);
        else
            choose_in_lockstep(&waiting, &wave);
        ((void (*)(const Wave *))wave.first_active->intrinsic->handler)(&wave);
        FOR_ACTIVE_LANES(&wave, lane) wave_lanes[lane].state = RUNNABLE;
    }
    return true;
}

static uint64_t in_turn(uint64_t turn, uint64_t count) {
    return launch->runs_backwards ? count - 1 - turn : turn;
}

static void run_workgroup(void) {
    for (int i = 0; i < launch->shared_count; i++) {
        Region shared = launch->shared[i];
        __builtin_memset((void *)shared.begin, UNWRITTEN_SHARED_BYTE, shared.end - shared.begin);
    }
    __builtin_memset(fp8_saturates, 0, launch->waves);
    int threads = launch->block[0] * launch->block[1] * launch->block[2];
    for (int thread = 0; thread < launch->waves * launch->wave_size; thread++) {
        lanes[thread].stack_pointer = new_fiber(thread, lane_main);
        lanes[thread].state = thread < threads ? RUNNABLE : ENDED; // the last wave may be partial
    }

    bool any_at_barrier;
    do {
        any_at_barrier = false;
        for (int turn = 0; turn < launch->waves; turn++)
            any_at_barrier |= run_wave(&lanes[in_turn(turn, launch->waves) * launch->wave_size]);
        begin_interval();
    } while (any_at_barrier);
}

static void scheduler_main(void) {
    forget_races();
    uint64_t count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    for (uint64_t turn = 0; turn < count; turn++) {
        uint64_t number = in_turn(turn, count);
        for (int axis = 0; axis < 3; axis++) {
            workgroup[axis] = number % launch->grid[axis];
            number /= launch->grid[axis];
        }
        run_workgroup();
    }
    return_to_caller(FINISHED);
}

// The scheduler is a fiber too, on the stack after the lanes', so that a fault can leave at once.
__attribute__((visibility("default"))) Outcome lanecheck_launch(Launch *requested) {
    launch = requested;
    int threads = launch->waves * launch->wave_size;
    switch_stacks(&caller_stack_pointer, new_fiber(threads, scheduler_main));
    return outcome;
}
