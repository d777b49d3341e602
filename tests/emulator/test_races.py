"""The rules of races in Triton. Each kernel runs right, and with its fault."""

import mmap
import resource

import pytest
import torch
import triton
import triton.language as tl

from lanecheck.emulator import Race, Schedule, emulate

LANES = "nothing to order it with (lane|other lanes)"
WAVES = "no barrier between it and wave"
PROGRAMS = r"nothing to order it with program \("
SIZE = tl.constexpr(256)
kernel = triton.jit(do_not_specialize=["faulty"])


@pytest.fixture(params=["mi210-forwards", "mi210-backwards", "h100-forwards", "h100-backwards"])
def device(request):
    gpu_model, direction = request.param.split("-")
    with emulate(gpu_model) as device:
        device.schedule = Schedule(
            backwards=direction == "backwards",
            finds_races=True,
            finds_global_races=True,
            finds_unwritten_shared=True,
        )
        device.instruction_limit = 10**7
        yield device


def run(function, programs, faulty):
    """Both tensors begin as zeros."""
    x, out = torch.zeros(4096, dtype=torch.int32), torch.zeros(4096, dtype=torch.int32)
    function[programs,](x, out, faulty)
    return out


# ---- Within a program ----


@kernel
def store_together(x, out, faulty):
    lanes = tl.arange(0, SIZE)
    tl.store(out + lanes // 2, 7 + faulty * (lanes % 2))


@kernel
def read_what_another_wave_wrote(x, out, faulty):
    lanes = tl.arange(0, SIZE)
    tl.store(x + lanes, lanes)
    if faulty == 0:
        tl.debug_barrier()
    tl.store(out + lanes, tl.load(x + (lanes + 128) % SIZE))


@kernel
def overwrite_what_another_wave_reads(x, out, faulty):
    lanes = tl.arange(0, SIZE)
    seen = tl.load(x + (lanes + 128) % SIZE)
    if faulty == 0:
        tl.debug_barrier()
    tl.store(x + lanes, 1)
    tl.store(out + lanes, seen + 7)


@kernel
def clear_then_add(x, out, faulty):
    tl.store(out, 5)
    if faulty == 0:
        tl.debug_barrier()
    tl.atomic_add(out + tl.arange(0, SIZE) // SIZE, 1, sem="relaxed")


@kernel
def replicated_load(x, out, faulty):
    """Every wave loads the scalar, and only the first stores it back. The others drop it."""
    old = tl.load(out)
    tl.store(out, old + 7)
    tl.store(x + tl.arange(0, SIZE), old, mask=faulty != 0)


# ---- Between programs ----


@kernel
def add_to_a_total(x, out, faulty):
    if faulty != 0:
        tl.store(out, tl.load(out) + 1)
    else:
        tl.atomic_add(out, 1)


@kernel
def clear_in_another_program(x, out, faulty):
    lanes = tl.arange(0, SIZE)
    tl.store(out + lanes, 0, mask=(faulty != 0) & (tl.program_id(0) == 0))
    tl.debug_barrier()
    tl.atomic_add(out + lanes, 1, sem="relaxed")


@kernel
def one_ticket_each(x, out, faulty):
    ticket = tl.atomic_add(x, 1)
    tl.store(out + (ticket >> faulty) * SIZE + tl.arange(0, SIZE), ticket)


@kernel
def tickets_until_none_is_left(x, out, faulty):
    ticket = tl.atomic_add(x, 1)
    while ticket < 12:
        tl.store(out + (ticket >> faulty) * SIZE + tl.arange(0, SIZE), ticket)
        ticket = tl.atomic_add(x, 1)


@kernel
def split_k(x, out, faulty):
    row = out + tl.arange(0, SIZE)
    if faulty == 0:
        while tl.atomic_cas(x, 0, 1) == 1:
            pass
    tl.store(row, tl.load(row) + tl.program_id(0) + 1)
    tl.debug_barrier()
    tl.atomic_xchg(x, 0)


@kernel
def last_program_reduces(x, out, faulty):
    lanes, count = tl.arange(0, SIZE), tl.num_programs(0)
    tl.store(x + (1 + tl.program_id(0)) * SIZE + lanes, 1)
    tl.debug_barrier()
    if tl.atomic_add(x, 1) == tl.where(faulty != 0, 0, count - 1):
        total = tl.zeros([SIZE], tl.int32)
        for other in range(count):
            total += tl.load(x + (1 + other) * SIZE + lanes)
        tl.store(out + lanes, total)
        tl.store(x, 0)


@kernel
def relay(x, out, faulty):
    own = tl.program_id(0)
    row = out + own * SIZE + tl.arange(0, SIZE)
    if own > 0 and faulty == 0:
        while tl.load(x + own - 1, volatile=True) == 0:
            pass
    tl.store(row, tl.load(row - SIZE, mask=own > 0, other=-1) + 1)
    tl.debug_barrier()
    tl.atomic_xchg(x + own, 1)


@kernel
def look_back(x, out, faulty):
    """A tile's state is 1 once its own sum is there, and 2 once its prefix is."""
    tile, states, own_sums = tl.atomic_add(x, 1), x + 16, x + 32
    tl.store(own_sums + tile, 1)
    tl.atomic_xchg(states + tile, 1)
    before, other = 0, tile - 1
    while other >= 0:
        state = faulty
        while state == 0:
            state = tl.atomic_add(states + other, 0)
        before += tl.load(tl.where(state == 2, out, own_sums) + other)
        other = tl.where(state == 2, -1, other - 1)
    tl.store(out + tile, before + 1)
    tl.atomic_xchg(states + tile, 2)


@triton.jit
def sync_grid(arrivals):
    tl.debug_barrier()
    tl.atomic_add(arrivals, 1)
    while tl.atomic_add(arrivals, 0) < tl.num_programs(0):
        pass


@kernel
def grid_barriers(x, out, faulty):
    lanes, own = tl.arange(0, SIZE), tl.program_id(0)
    tl.store(out + own * SIZE + lanes, (own + 5) % 6)
    sync_grid(x)
    next_row = tl.load(out + (own + 1) % 6 * SIZE + lanes)
    if faulty == 0:
        sync_grid(x + 1)
    tl.store(out + own * SIZE + lanes, next_row)


@kernel
def compare_and_swap(x, out, faulty):
    if faulty != 0:
        tl.store(out, 2 * tl.load(out) + 1)
    else:
        assumed, old = -1, 0
        while old != assumed:
            assumed = old
            old = tl.atomic_cas(out, assumed, 2 * assumed + 1)


@kernel
def histogram(x, out, faulty):
    counts, bins = tl.histogram(tl.arange(0, SIZE) % 32, 32), out + tl.arange(0, 32)
    if faulty != 0:
        tl.store(bins, tl.load(bins) + counts)
    else:
        tl.atomic_add(bins, counts)


def rows(count):
    return [row for row in range(count) for _ in range(SIZE)]


@pytest.mark.parametrize(
    ("function", "programs", "expected", "race"),
    [
        pytest.param(*case, id=case[0].__name__)
        for case in [
            (store_together, 1, [7] * 128, LANES),
            (read_what_another_wave_wrote, 1, [*range(128, 256), *range(128)], WAVES),
            (overwrite_what_another_wave_reads, 1, [7] * 256, WAVES),
            (clear_then_add, 1, [261], WAVES),
            (replicated_load, 1, [7], WAVES),
            (add_to_a_total, 4, [4], PROGRAMS),
            (clear_in_another_program, 4, [4] * 256, PROGRAMS),
            (one_ticket_each, 6, rows(6), PROGRAMS),
            (tickets_until_none_is_left, 4, rows(12), PROGRAMS),
            (split_k, 8, [36] * 256, PROGRAMS),
            (last_program_reduces, 6, [6] * 256, PROGRAMS),
            (relay, 8, rows(8), PROGRAMS),
            (look_back, 12, list(range(1, 13)), PROGRAMS),
            (grid_barriers, 6, rows(6), PROGRAMS),
            (compare_and_swap, 6, [63], PROGRAMS),
            (histogram, 3, [24] * 32, PROGRAMS),
        ]
    ],
)
def test_only_the_faulty_twin_races(device, function, programs, expected, race):
    assert run(function, programs, faulty=0)[: len(expected)].tolist() == expected
    assert not device.warnings
    assert not device.last.unwritten_reads
    with pytest.raises(Race, match=race):
        run(function, programs, faulty=1)


# ---- In a launch whose shadow is too large to be kept unpacked ----

BYTES_PER_PROGRAM = tl.constexpr(4096)


@triton.jit(do_not_specialize=["size", "address"])
def store_bytes_then_read_one(x, out, size, address):
    """Every third byte stays 0. The mask keeps the compiler from widening the stores."""
    places = tl.program_id(0) * BYTES_PER_PROGRAM + tl.arange(0, BYTES_PER_PROGRAM)
    tl.store(x + places, places % 3, mask=places < size)
    if tl.program_id(0) == tl.num_programs(0) - 1:
        tl.store(out, tl.load(x + address))


def read_after_many_stores(x, address):
    out = torch.zeros(1, dtype=torch.int8)
    programs = len(x) // BYTES_PER_PROGRAM.value
    store_bytes_then_read_one[programs,](x, out, len(x) - 1, address)


def test_a_race_is_found_however_much_was_stored_in_between(device):
    size, early = 20 << 20, 300 * BYTES_PER_PROGRAM.value
    device.instruction_limit = 10**9
    read_after_many_stores(torch.zeros(size, dtype=torch.int8), size - 1)
    assert not device.warnings

    read_after_many_stores(torch.zeros(size, dtype=torch.int8), early)
    assert "but with equal values" in "".join(device.warnings)
    with pytest.raises(Race, match=r"program \(300, 0, 0\)"):
        read_after_many_stores(torch.zeros(size, dtype=torch.int8), early + 1)


def test_packing_more_than_halves_the_shadow_of_narrow_stores(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)  # each helper has a log of its own
    x = torch.ones(192 << 20, dtype=torch.int8)
    with emulate("mi210") as device:
        device.schedule = Schedule(finds_global_races=True)
        read_after_many_stores(x[:4096], 4095)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        read_after_many_stores(x, len(x) - 1)
        new_pages = resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
    unpacked_bytes = 4 * x.nbytes  # a mark for each
    assert new_pages * mmap.PAGESIZE < unpacked_bytes / 2
