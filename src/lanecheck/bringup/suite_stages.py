"""The stages that are parts of the suite. Each is one `lanecheck run --resume`."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import lanecheck
from lanecheck import wording
from lanecheck.bringup.candidate import Candidate
from lanecheck.bringup.checklist import Outcome, State
from lanecheck.op import find_op, op_names
from lanecheck.report import cells
from lanecheck.report.merging import merge
from lanecheck.results import Result
from lanecheck.stored_runs import read_runs
from lanecheck.vocabulary import Evidence, Status

_GRAPHS = "-graph]"  # as they stand in a test's id
_MODELS = "-model- or -workspace-"
_SECONDS_BETWEEN_NEWS = 15
_LAST_LINES_OF_A_LOG = 5


@dataclass(frozen=True)
class SuiteStages:
    options: Sequence[str]  # for `lanecheck run`
    tell: Callable[[str], None]

    def lanes(self, candidate: Candidate, results: Path) -> Outcome:
        advice = "Hold the card's shuffles against the lane rules in docs/cpp.md."
        return self._run(candidate, results / "lanes", _lane_probes(), advice)

    def ops(self, candidate: Candidate, results: Path) -> Outcome:
        selection = f"not ({_lane_probes()} or {_GRAPHS} or {_MODELS})"
        advice = (
            "Replay the first failure. On a card, try it under another profile's emulation too."
        )
        return self._run(candidate, results / "ops", selection, advice)

    def graphs(self, candidate: Candidate, results: Path) -> Outcome:
        if candidate.target.evidence is not Evidence.HARDWARE:
            return Outcome(State.SKIPPED, "Only a card can capture a graph.")
        advice = "The same cases passed without a graph, so look at capture and replay."
        return self._run(candidate, results / "graphs", _GRAPHS, advice)

    def models(self, candidate: Candidate, results: Path) -> Outcome:
        if candidate.target.evidence is not Evidence.HARDWARE:
            return Outcome(
                State.SKIPPED, "Only a card runs these. `--depth ci` builds them with the ops."
            )
        advice = "Small shapes passed, so look at the card's memory and at large offsets."
        return self._run(candidate, results / "models", _MODELS, advice)

    def _run(self, candidate: Candidate, folder: Path, selection: str, advice: str) -> Outcome:
        is_hardware = candidate.target.evidence is Evidence.HARDWARE
        arguments = [f"--hw={candidate.target.profile.source}", f"--results={folder}", "--resume"]
        arguments += ["--require=hardware"] if is_hardware else []
        status, log = self._watch([*arguments, *self.options, "-k", f"({selection})"], folder)

        if status not in (0, 1, 5):
            last_lines = log.read_text(errors="replace").splitlines()[-_LAST_LINES_OF_A_LOG:]
            return Outcome(
                State.FAILED, f"The run broke off with status {status}.", last_lines, f"Read {log}."
            )
        merged = merge(read_runs([folder]))
        results = [answer.result for answer in merged.answers]
        failures = [each for each in results if each.status in (Status.FAIL, Status.ERROR)]
        details = _by_op(results)
        if failures:
            first = failures[0]
            details += filter(None, ["", first.heading, first.message, first.replay])
            advice += f" `lanecheck report {folder}` shows them all."
            return Outcome(
                State.FAILED, f"{len(failures)} of {len(results)} tests fail.", details, advice
            )
        if status == 1 or merged.gaps:
            return Outcome(State.FAILED, "Some tests gave no result.", details, f"Read {log}.")
        if cells.worst_status(results) in (Status.UNSUPPORTED, cells.NOT_RUN):
            return Outcome(State.SKIPPED, "No case could be checked.", details)
        return Outcome(State.PASSED, f"{len(results)} tests, and none fails.", details)

    def _watch(self, arguments: list[str], folder: Path) -> tuple[int, Path]:
        folder.mkdir(parents=True, exist_ok=True)
        log, started = folder / "pytest.log", time.monotonic()
        here = str(Path(lanecheck.__file__).parent.parent)
        path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), here]))
        command = [sys.executable, "-m", "lanecheck", "run", "-q", "-pno:cacheprovider", *arguments]
        with (
            log.open("w") as output,
            subprocess.Popen(
                command,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=os.environ | {"PYTHONPATH": path},
            ) as run,
        ):
            while True:
                try:
                    return run.wait(_SECONDS_BETWEEN_NEWS), log
                except subprocess.TimeoutExpired:
                    self.tell(f"{_tests_in(folder)} tests done, {time.monotonic() - started:.0f} s")
                except KeyboardInterrupt:
                    run.terminate()
                    raise


def _lane_probes() -> str:
    return " or ".join(f"test_{op}[" for op in op_names() if find_op(op).probes_the_card)


def _tests_in(folder: Path) -> int:
    return len(merge(read_runs([folder])).answers) if any(folder.glob("*.jsonl")) else 0


def _by_op(results: Sequence[Result]) -> list[str]:
    rows = []
    for op, evidence in sorted({(result.op, result.evidence) for result in results}):
        rows.append([op, evidence, cells.summary([each for each in results if each.op == op])])
    return wording.columns(rows)
