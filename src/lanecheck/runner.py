"""Answers one question: runs its cases in a worker, shrinks a failure, and makes the result."""

import functools
import hashlib
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lanecheck.cases import Case
from lanecheck.diagnosis import diagnose
from lanecheck.implementations import Language, Source, Traits
from lanecheck.op import Op
from lanecheck.questions import Question, checks_not_run
from lanecheck.replay import replay_line
from lanecheck.results import Result
from lanecheck.search.drawing import Depth, draw_cases
from lanecheck.search.shrinking import Shrunk, shrink
from lanecheck.targets import Evidence, Target
from lanecheck.verdict import Status, Task, Verdict
from lanecheck.worker.handle import Worker


@dataclass(frozen=True, kw_only=True)
class Settings:
    depth: Depth
    seed: int
    required: Evidence
    case_timeout: float
    log_folder: Path
    shrinks: bool = True


class Runner:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._workers: dict[tuple[Target, Source], Worker] = {}

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()

    def target_for(self, op: Op[Any], source: Source, target: Target) -> Target:
        """With the strongest evidence that there is for this implementation's language."""
        if target.for_language(Language.CPP) == target:
            return target
        traits = self._worker(source, target).greeting().traits.get(op.name, Traits())
        return target.for_language(traits.language)

    def answer(self, question: Question, only_case: Case | None = None) -> Result:
        started = time.monotonic()
        test = _Test(question, functools.partial(self._worker, question.source), self.settings)
        verdict = test.obstacle() or test.run(only_case)
        return test.result(verdict, time.monotonic() - started)

    def _worker(self, source: Source, target: Target) -> Worker:
        if (target, source) not in self._workers:
            self._workers[target, source] = Worker(target, source, self.settings.case_timeout)
        return self._workers[target, source]


class _Test:
    def __init__(
        self, question: Question, worker_for: Callable[[Target], Worker], settings: Settings
    ) -> None:
        self._question = question
        self._worker_for = worker_for
        self._worker = worker_for(question.target)
        self._settings = settings
        self._verdicts: dict[Case, Verdict] = {}
        self._notes: list[str] = []
        self._may_sample = False
        self._situations: dict[str, int] = {}
        self._culprit: Shrunk | None = None

    def obstacle(self) -> Verdict | None:
        """Why no case can run, if none can."""
        target, required = self._question.target, self._settings.required
        if target.evidence.is_weaker_than(required):
            message = f"--require {required} is not met: {target.why_not_stronger}"
            return Verdict(Status.ERROR, message=message)
        greeting = self._worker.greeting()
        if greeting.error is None and self._question.op.name not in greeting.traits:
            message = f"{self._question.source.name} does not implement this op"
            return Verdict(Status.UNSUPPORTED, message=message)
        return greeting.error

    def run(self, only_case: Case | None) -> Verdict:
        question, settings = self._question, self._settings
        traits = self._worker.greeting().traits[question.op.name]
        if only_case is None:
            cases = question.cases(traits, settings.depth, settings.seed)
            self._may_sample = settings.depth.samples_configs
            if question.is_sampled:
                drawn = draw_cases(question.op, traits, settings.depth, settings.seed)
                self._notes.append(f"a sample: {len(cases)} of the {len(drawn)} drawn cases")
        else:
            cases = {only_case: None}

        for case, stream in cases.items():
            verdict = self._verdicts[case] = self._run_case(case)
            self._notes += verdict.notes
            if verdict.status is Status.FAIL and settings.shrinks:
                self._culprit = shrink(question.op, case, verdict, stream, self._run_case)
                if traits.language is Language.CPP:
                    return self._with_diagnosis(self._culprit)
            elif verdict.status in (Status.FAIL, Status.ERROR):
                self._culprit = Shrunk(case, verdict)
            if self._culprit is not None:
                return self._culprit.verdict

        has_all_cases = only_case is None and question.subject is None and not question.is_sampled
        return (self._count_situations(traits) if has_all_cases else None) or self._conclusion()

    def _task(self, case: Case) -> Task:
        question = self._question
        return Task(
            question.op.name, question.check, question.subject, case, may_sample=self._may_sample
        )

    def _with_diagnosis(self, culprit: Shrunk) -> Verdict:
        def run(target: Target, task: Task) -> Verdict:
            return self._worker_for(target).run(task)

        lines = diagnose(self._question.target, self._task(culprit.case), culprit.verdict, run)
        return replace(culprit.verdict, message="\n".join([culprit.verdict.message, *lines]))

    def _run_case(self, case: Case) -> Verdict:
        verdict = self._worker.run(self._task(case))
        if verdict.is_emulator_limit and self._settings.required is not Evidence.COMPILED:
            message = f"--require {self._settings.required} is not met: {verdict.message}"
            return Verdict(Status.ERROR, message=message)
        return verdict

    def _count_situations(self, traits: Traits) -> Verdict | None:
        """Counts the cases that passed. One that was only declined leaves a visible zero."""
        missed = []
        for name, holds in self._question.op.situations(traits).items():
            statuses = [verdict.status for case, verdict in self._verdicts.items() if holds(case)]
            self._situations[name] = statuses.count(Status.PASS)
            if not statuses:
                missed.append(name)
        if missed:
            return Verdict(Status.ERROR, message=f"no case reached: {'; '.join(missed)}")
        return None

    def _conclusion(self) -> Verdict:
        verdicts = self._verdicts.values()
        passed = [verdict for verdict in verdicts if verdict.status is Status.PASS]
        declined = [verdict for verdict in verdicts if verdict.status is not Status.PASS]
        if any(verdict.launches for verdict in passed):
            return Verdict(Status.PASS, message=declined[0].message if declined else "")
        if declined:
            return declined[0]
        return Verdict(
            Status.ERROR, message="no case launched a Triton or C++ kernel, so none was checked"
        )

    def result(self, verdict: Verdict, seconds: float) -> Result:
        question, verdicts = self._question, self._verdicts.values()
        counts = Counter(each.status for each in verdicts)
        case = self._culprit.case if self._culprit else None
        is_bad = verdict.status in (Status.FAIL, Status.ERROR)
        return Result(
            op=question.op.name,
            impl=question.source.name,
            profile=question.target.profile.name,
            evidence=question.target.evidence.value,
            check=question.check,
            subject=question.subject,
            status=verdict.status.value,
            cases=len(verdicts),
            outcomes={status.value: counts[status] for status in Status},
            cases_digest=_digest("\n".join(map(str, self._verdicts))),
            launches=sum(each.launches for each in verdicts),
            bound_share=max((each.bound_share for each in verdicts), default=0.0),
            situations=self._situations,
            not_run=checks_not_run(question.target.evidence),
            seconds=round(seconds, 3),
            reason=verdict.reason and verdict.reason.value,
            message=verdict.message or None,
            notes=list(self._culprit.notes if self._culprit else dict.fromkeys(self._notes)),
            case=case.to_dict() if case else None,
            replay=replay_line(question, case, self._settings.case_timeout) if case else None,
            log=self._save(verdict.log) if is_bad and verdict.log else None,
        )

    def _save(self, log: str) -> str:
        folder = self._settings.log_folder
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{self._question.op.name}-{self._question.id}-{_digest(log)}.log"
        path.write_text(log)
        return str(path)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
