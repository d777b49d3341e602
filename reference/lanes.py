"""What shuffles, votes and ballots give each lane of one wave, in plain Python."""

from dataclasses import dataclass

SHUFFLES = ("indexed", "up", "down", "xor")
VOTES = ("ballot", "any", "all")


@dataclass(frozen=True)
class Rules:
    wave_size: int
    is_amd: bool
    has_ggml_shim: bool = False


def source_lane(shuffle: str, lane: int, operand: int, width: int | None, rules: Rules) -> int:
    width = width or rules.wave_size
    if not rules.is_amd:
        operand %= 32
    group = lane - lane % width
    if shuffle == "indexed":
        return group + operand % width
    if shuffle == "up":
        return lane - operand if lane - operand >= group else lane
    source = lane + operand if shuffle == "down" else lane ^ operand
    return source if source < group + width else lane


def shuffle(
    name: str, values: dict[int, int], operands: dict[int, int], width: int | None, rules: Rules
) -> dict[int, int | None]:
    """The keys are the lanes that take part. None is a result that is undefined."""
    from_an_absent_lane = 0 if rules.is_amd else None
    sources = {lane: source_lane(name, lane, operands[lane], width, rules) for lane in values}
    return {lane: values.get(source, from_an_absent_lane) for lane, source in sources.items()}


def vote(name: str, votes: dict[int, bool], rules: Rules) -> int:
    """What all the lanes that take part get."""
    if name == "any":
        return int(any(votes.values()))
    if name == "all":
        return int(all(votes.values()))
    ballot = sum(2**lane for lane, yes in votes.items() if yes)
    return ballot % 2**32 if rules.has_ggml_shim else ballot
