"""The questions asked of an implementation. Each judges one case, and knows no op.

A check raises Failure, or returns the largest share of an error bound that was used.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch

from lanecheck.implementations import Implementation
from lanecheck.op import Arguments, Expected, Op, Outputs
from lanecheck.verdict import Failure, Reason, Task
from lanecheck.worker.bench import Bench, ImplementationRaised, Observation
from lanecheck.worker.judge import compare, judge_memory, judge_values


@dataclass
class Trial:
    task: Task
    op: Op[Any]
    function: Callable[..., Any]
    bench: Bench
    implementations: Mapping[str, Implementation] = field(default_factory=dict)  # by op

    @cached_property
    def arguments(self) -> Arguments:
        return self.op.arguments(self.task.case)

    @cached_property
    def expectations(self) -> Sequence[Expected]:
        return self.op.expect(self.task.case, self.arguments, self.bench.target.profile)

    def call(self, arguments: Arguments) -> Observation:
        seen = self.bench.observe(self.function, arguments)
        if seen.error is not None:
            raise ImplementationRaised(seen.error)
        return seen

    def judge(self, seen: Observation) -> float:
        judge_memory(self.expectations, seen)
        return judge_values(self.expectations, seen)


def build(trial: Trial) -> float:
    """Every launch compiles for the card and fits it."""
    trial.call(trial.arguments)
    return 0.0


def values(trial: Trial) -> float:
    """Every output is written and is within its bound, with NaN in all that is not to be read."""
    return judge_values(trial.expectations, trial.call(trial.arguments))


def memory(trial: Trial) -> float:
    """Inputs, unnamed slots and guard bands keep their bits."""
    judge_memory(trial.expectations, trial.call(trial.arguments))
    return 0.0


def values_and_memory(trial: Trial) -> float:
    return trial.judge(trial.call(trial.arguments))


def split(trial: Trial) -> float:
    """The same work in other calls gives the same result."""
    assert trial.op.split is not None
    whole = trial.call(trial.arguments)
    judge_values(trial.expectations, whole)  # a wrong run is no yardstick
    pieces = trial.op.split(trial.task.case, trial.arguments, lambda part: trial.call(part).outputs)

    shares = []
    by_name = {expected.name: expected for expected in trial.expectations}
    for name, got in pieces.items():
        expected = by_name[name]
        # Each run may be a whole bound away from the truth.
        bound = None if trial.op.split_is_exact or expected.bound is None else 2 * expected.bound
        try:
            shares.append(compare(replace(expected, value=whole.outputs[name], bound=bound), got))
        except Failure as failure:
            message = f"the split run differs from the whole run in {failure}"
            raise Failure(failure.reason, message) from None
    return max(shares)


def graph(trial: Trial) -> float:
    """The call can be captured in a graph, whose replay gives the right result."""
    trial.call(trial.arguments)  # compiling cannot be captured

    def capture_and_replay(**arguments: Any) -> Any:
        captured = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(captured):
                returned = trial.function(**arguments)
        except RuntimeError as error:
            trial.bench.may_be_broken = True
            cause = str(error.__context__ or error).splitlines()[0]
            message = f"cannot be captured in a graph; does it wait for the device? {cause}"
            raise Failure(Reason.CONTRACT, message) from error
        captured.replay()
        torch.cuda.synchronize()
        return returned

    return trial.judge(replace(trial, function=capture_and_replay).call(trial.arguments))


def refusal(trial: Trial) -> float:
    """A valid call works, and the same call with one invalid argument raises before it launches."""
    share = values_and_memory(trial)
    assert trial.task.subject is not None
    rule = trial.op.refusals[trial.task.subject]
    seen = trial.bench.observe(trial.function, trial.arguments | rule.change(trial.arguments))

    duty = f"{trial.task.subject} must raise {' or '.join(kind.__name__ for kind in rule.raises)}"
    if seen.error is None:
        raise Failure(Reason.CONTRACT, f"{duty}, and was accepted")
    if not isinstance(seen.error, rule.raises):
        first_line = str(seen.error).partition("\n")[0]
        raise Failure(Reason.CONTRACT, f"{duty}, not {type(seen.error).__name__}: {first_line}")
    if seen.launches:
        raise Failure(Reason.CONTRACT, f"{duty} before any launch, and came after one")
    judge_memory([], seen)
    return share


def scenario(trial: Trial) -> float:
    """Several of the implementation's ops work together."""

    def call_op(op: str, arguments: Arguments) -> Outputs:
        if op not in trial.implementations:
            raise ImplementationRaised(NotImplementedError(f"{op}, which this scenario needs"))
        return replace(trial, function=trial.implementations[op].function).call(arguments).outputs

    assert trial.task.subject is not None
    comparisons = trial.op.scenarios[trial.task.subject].play(trial.task.case, call_op)
    return max(compare(expected, got) for expected, got in comparisons)


CHECKS: dict[str, Callable[[Trial], float]] = {
    "build": build,
    "values": values,
    "memory": memory,
    "split": split,
    "graph": graph,
    "refusal": refusal,
    "pinned": values_and_memory,
    "scenario": scenario,
    "model": values_and_memory,
}
