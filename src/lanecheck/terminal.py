"""Results as text: one test's report, and the table at the end of a run."""

from collections import defaultdict
from collections.abc import Sequence

from lanecheck import wording
from lanecheck.op import find_op
from lanecheck.results import Result
from lanecheck.targets import Evidence, Target
from lanecheck.verdict import Status

_MEANINGS = {
    Evidence.HARDWARE: "ran on the card",
    Evidence.EMULATED: "the card's compiled code ran on the CPU, not on the card",
    Evidence.COMPILED: "built for the card and fits it; never ran",
}


def report(result: Result) -> str:
    verdict = result.status + (f" ({result.reason})" if result.reason else "")
    check = " ".join(filter(None, (result.check, result.subject)))
    lines = [
        f"{result.op} ({result.impl}) on {result.profile}, {result.evidence}: {check}: {verdict}"
    ]
    if result.message:
        lines.append(result.message)
    lines += result.notes
    if result.case:
        lines.append(f"case: {find_op(result.op).case_type.from_dict(result.case)}")
    if result.log:
        lines.append(f"full log: {result.log}")
    if result.replay:
        lines.append(result.replay)
    return "\n".join(lines)


def table(results: Sequence[Result], targets: Sequence[Target]) -> list[str]:
    cells: dict[tuple[str, str], dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        cells[result.op, result.impl][result.profile].append(result)

    # A profile's evidence can differ between rows. Rows that agree stand under one heading.
    sections: dict[tuple[str, ...], list[list[str]]] = defaultdict(list)
    for (op, impl), by_profile in sorted(cells.items()):
        columns = [by_profile[target.profile.name] for target in targets]
        heading = tuple(map(_evidence, columns, targets))
        sections[heading].append([op, impl, *map(_cell, columns)])

    rows = [["op", "impl", *(target.profile.name for target in targets)]]
    for heading, section in sections.items():
        rows += [["", "", *heading], *section]
    lines = [*wording.columns(rows), ""]
    shown = {evidence for heading in sections for evidence in heading}
    lines += [f"{evidence}: {text}" for evidence, text in _MEANINGS.items() if evidence in shown]
    if any(result.bound_share for result in results):
        lines.append(
            "cases: summed over the checks; %: the most of its bound that any element used"
        )
    if sampled := {result.check for result in results if _is_sampled(result)}:
        lines.append(f"on a sample of the cases: {', '.join(sorted(sampled))}")
    return lines


def stale_entries(results: Sequence[Result]) -> list[str]:
    """Expectations whose cases were checked, and none of which failed."""
    tallies = defaultdict(list)
    for result in results:
        for tally in result.expectations:
            tallies[tally["entry"], result.op, result.impl, result.profile].append(tally)
    lines = []
    for (entry, op, impl, profile), each in sorted(tallies.items()):
        passed = sum(tally["passed"] for tally in each)
        if passed and not any(tally["failed"] for tally in each):
            lines.append(
                f"stale: {entry} no longer fails for {op} ({impl}) on {profile}:"
                f" all {passed} of its cases passed"
            )
    return lines


def _is_sampled(result: Result) -> bool:
    return any(note.startswith("a sample") for note in result.notes)


def _evidence(results: list[Result], target: Target) -> str:
    return results[0].evidence if results else target.evidence


def _cell(results: list[Result]) -> str:
    if not results:
        return "not run"
    if reasons := sorted({str(each.reason) for each in results if each.status == Status.FAIL}):
        return f"FAIL ({', '.join(reasons)})"
    statuses = {result.status for result in results}
    if Status.ERROR in statuses:
        return "ERROR"
    if statuses == {Status.UNSUPPORTED}:
        return "unsupported"

    passed = sum(result.outcomes[Status.PASS] for result in results)
    known = sum(result.outcomes[Status.KNOWN] for result in results)
    if all(
        each.check in ("build", "grid") for each in results if each.status != Status.UNSUPPORTED
    ):
        text = f"{passed} built, values not run"
    else:
        text = f"{passed} pass" if known else f"pass, {passed} {'case' if passed == 1 else 'cases'}"
    if known:
        text = f"KNOWN, {known} fail, {text}"
    if share := max(result.bound_share for result in results):
        text += f", {share:.0%}"
    if declined := sum(result.outcomes[Status.UNSUPPORTED] for result in results):
        text += f", {declined} unsupported"
    return text
