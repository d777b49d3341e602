"""Checked cases a second on a card, warm: `values` and `memory`, beside a conventional test.

Both take the same cases of the ops that have a token-by-token reference, and build their inputs
alike. To build the inputs and call the kernel, with no check at all, is the floor.
"""

import argparse
import itertools
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.synchronize import Barrier

import token_by_token
import torch
from on_the_card import drawn_cases, plain_copies, the_card

from lanecheck.cases import Case
from lanecheck.implementations import BUNDLED, Source
from lanecheck.op import find_op
from lanecheck.processes import fork_server
from lanecheck.targets import Target
from lanecheck.verdict import Task
from lanecheck.worker.bench import Bench
from lanecheck.worker.trial import Trial

_WAYS = ("no check", "conventional", "lanecheck")
_PARTS = ("inputs", "reference and bounds", "call", "judging")
_PATIENCE = 300  # seconds to wait for the other processes

# By op, then by way of checking, or by part of lanecheck's.
Seconds = dict[str, dict[str, float]]

_together: Barrier


def _join(barrier: Barrier) -> None:
    global _together
    _together = barrier
    torch.set_num_threads(1)


def _time_parts(trial: Trial) -> list[float]:
    times = [time.perf_counter()]
    arguments = trial.arguments
    times.append(time.perf_counter())
    assert trial.expectations
    times.append(time.perf_counter())
    seen = trial.call(arguments)
    times.append(time.perf_counter())
    trial.judge(seen)
    times.append(time.perf_counter())
    return [later - earlier for earlier, later in itertools.pairwise(times)]


def _time_share(target: Target, cases: dict[str, list[Case]]) -> Seconds:
    implementations, bench = Source.parse(BUNDLED).load(), Bench(target)
    seconds: Seconds = {}
    for name in cases:
        op, kernel = find_op(name), implementations[name].function
        for way in (*_WAYS, *_WAYS):  # the first round compiles and loads
            parts = []
            _together.wait(_PATIENCE)
            started = time.perf_counter()
            for case in cases[name]:
                if way == "lanecheck":
                    task = Task(name, "pinned", None, case)
                    parts.append(_time_parts(Trial(task, op, kernel, bench, implementations)))
                elif way == "conventional":
                    token_by_token.check(name, case, kernel, plain_copies(op.arguments(case)))
                else:
                    kernel(**plain_copies(op.arguments(case)))
                    torch.cuda.synchronize()
            _together.wait(_PATIENCE)
            seconds.setdefault(name, {})[way] = time.perf_counter() - started
            seconds[name] |= dict(zip(_PARTS, map(sum, zip(*parts, strict=True)), strict=False))
    return seconds


def measure(target: Target, cases: dict[str, list[Case]], processes: int) -> Seconds:
    """The parts are those of the first process."""
    context = fork_server()
    shares = [{op: each[i::processes] for op, each in cases.items()} for i in range(processes)]
    with ProcessPoolExecutor(processes, context, _join, (context.Barrier(processes),)) as pool:
        return next(iter(pool.map(_time_share, [target] * processes, shares)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depth", default="quick")
    parser.add_argument("--processes", type=int, nargs="+", default=[1])
    options = parser.parse_args()
    target = the_card()
    cases = {op: drawn_cases(op, options.depth) for op in token_by_token.TESTS}
    counts = {op: len(each) for op, each in cases.items()}
    counts["all"] = sum(counts.values())
    for processes in options.processes:
        seconds = measure(target, cases, processes)
        seconds["all"] = {key: sum(seconds[op][key] for op in cases) for key in (*_WAYS, *_PARTS)}
        for op, times in seconds.items():
            rates = ", ".join(f"{way} {counts[op] / times[way]:.0f}" for way in _WAYS)
            total = sum(times[part] for part in _PARTS)
            parts = ", ".join(f"{part} {times[part] / total:.0%}" for part in _PARTS)
            print(f"{processes} at once, {op}, {counts[op]} cases: {rates} ({parts})", flush=True)


if __name__ == "__main__":
    main()
