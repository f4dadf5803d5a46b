"""The pairs that need an adjudicator."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from typing import Literal

Cause = Literal["disagreement", "unsure", "one_to_one", "transitivity", "rule_verdict", "unheeded"]
Pair = tuple[str, str]


def cause_within(answers: Collection[str], *, strict: bool = False) -> Cause | None:
    """What is wrong with one pair's own verdicts, none of which is final.

    With `strict`, being unsure is to disagree with any other verdict.
    """
    if {"match", "non_match"} <= set(answers) or (strict and len(set(answers)) > 1):
        return "disagreement"
    return "unsure" if set(answers) == {"unsure"} else None


def find_disputes(
    verdicts: Iterable[tuple[str, str, str, bool]],
    *,
    exclusive: tuple[bool, bool] = (False, False),
    transitive: bool = False,
    strict: bool = False,
) -> dict[Pair, Cause]:
    """From id_a, id_b, verdict and final, oldest first. A pair with a final verdict is settled.

    `exclusive` says for each file whether its records have at most one match.
    """
    answers, finals = _answers(verdicts)
    decided = _majorities(answers)
    matches = [pair for pair, is_match in decided.items() if is_match]

    disputes: dict[Pair, Cause] = {}
    if transitive:
        apart = [pair for pair, is_match in decided.items() if not is_match]
        disputes |= dict.fromkeys(_broken_chains(matches, apart), "transitivity")
    else:
        disputes |= dict.fromkeys(_matched_twice(matches, exclusive), "one_to_one")
    causes = {pair: cause_within(said, strict=strict) for pair, said in answers.items()}
    disputes |= {pair: cause for pair, cause in causes.items() if cause}
    return {pair: cause for pair, cause in disputes.items() if pair not in finals}


def decided_pairs(verdicts: Iterable[tuple[str, str, str, bool]]) -> dict[Pair, bool]:
    """Whether each pair is a match, where its last final verdict or a majority says either."""
    return _majorities(_answers(verdicts)[0])


def _answers(
    verdicts: Iterable[tuple[str, str, str, bool]],
) -> tuple[dict[Pair, list[str]], dict[Pair, str]]:
    """The answers that count on each pair, and the last word on those that have one."""
    answers: dict[Pair, list[str]] = defaultdict(list)
    finals: dict[Pair, str] = {}
    for id_a, id_b, answer, is_final in verdicts:
        answers[id_a, id_b].append(answer)
        if is_final:
            finals[id_a, id_b] = answer
    return answers | {pair: [answer] for pair, answer in finals.items()}, finals


def _majorities(answers: dict[Pair, list[str]]) -> dict[Pair, bool]:
    lead = {pair: said.count("match") - said.count("non_match") for pair, said in answers.items()}
    return {pair: votes > 0 for pair, votes in lead.items() if votes}


def _matched_twice(matches: list[Pair], exclusive: tuple[bool, bool]) -> Iterator[Pair]:
    of_record: dict[tuple[int, str], list[Pair]] = defaultdict(list)
    for pair in matches:
        for side in (0, 1):
            if exclusive[side]:
                of_record[side, pair[side]].append(pair)
    return (pair for pairs in of_record.values() if len(pairs) > 1 for pair in pairs)


def _broken_chains(matches: list[Pair], apart: list[Pair]) -> Iterator[Pair]:
    """Each non-match whose records a chain of matches joins, and the shortest such chain."""
    neighbours: dict[str, dict[str, Pair]] = defaultdict(dict)
    for one, other in matches:
        neighbours[one][other] = neighbours[other][one] = (one, other)
    for start, end in apart:
        if start not in neighbours or end not in neighbours:
            continue
        paths, reached = {start: [start]}, [start]
        for record in reached:
            for neighbour in neighbours[record]:
                if neighbour not in paths:
                    paths[neighbour] = [*paths[record], neighbour]
                    reached.append(neighbour)
            if end in paths:
                yield start, end
                yield from (neighbours[one][other] for one, other in pairwise(paths[end]))
                break
