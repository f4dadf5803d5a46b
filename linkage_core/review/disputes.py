"""The pairs that need an adjudicator."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from linkage_core.reading.pair_names import (
    PairName,
    RecordName,
)

Cause = Literal[
    "disagreement",
    "unsure",
    "one_to_one",
    "transitivity",
    "same_source",
    "rule_verdict",
    "unheeded",
]
Said = tuple[PairName, str, bool]
"""A verdict: its pair, its answer, and whether it is final."""


def cause_within(answers: Collection[str], *, strict: bool = False) -> Cause | None:
    """What is wrong with one pair's own verdicts, none of which is final.

    With `strict`, being unsure is to disagree with any other verdict.
    """
    if {"match", "non_match"} <= set(answers) or (strict and len(set(answers)) > 1):
        return "disagreement"
    return "unsure" if set(answers) == {"unsure"} else None


def find_disputes(
    verdicts: Iterable[Said],
    *,
    exclusive: tuple[bool, bool] = (False, False),
    transitive: bool = False,
    duplicate_free: Collection[str] = (),
    strict: bool = False,
) -> dict[PairName, Cause]:
    """From the verdicts, oldest first. A pair with a final verdict is settled.

    `exclusive` says for each file whether its records have at most one match. Among clusters,
    no chain of matches may join two records of a source that is `duplicate_free`.
    """
    answers, finals = _answers(verdicts)
    decided = _majorities(answers)
    matches = [pair for pair, is_match in decided.items() if is_match]

    disputes: dict[PairName, Cause] = {}
    if transitive:
        apart = [pair for pair, is_match in decided.items() if not is_match]
        neighbours = _neighbours(matches)
        disputes |= dict.fromkeys(_broken_chains(neighbours, apart), "transitivity")
        disputes |= dict.fromkeys(_joined_twice(neighbours, duplicate_free), "same_source")
    else:
        disputes |= dict.fromkeys(_matched_twice(matches, exclusive), "one_to_one")
    causes = {pair: cause_within(said, strict=strict) for pair, said in answers.items()}
    disputes |= {pair: cause for pair, cause in causes.items() if cause}
    return {pair: cause for pair, cause in disputes.items() if pair not in finals}


def decided_pairs(verdicts: Iterable[Said]) -> dict[PairName, bool]:
    """Whether each pair is a match, where its last final verdict or a majority says either."""
    return _majorities(_answers(verdicts)[0])


def _answers(
    verdicts: Iterable[Said],
) -> tuple[dict[PairName, list[str]], dict[PairName, str]]:
    """The answers that count on each pair, and the last word on those that have one."""
    answers: dict[PairName, list[str]] = defaultdict(list)
    finals: dict[PairName, str] = {}
    for pair, answer, is_final in verdicts:
        answers[pair].append(answer)
        if is_final:
            finals[pair] = answer
    return answers | {pair: [answer] for pair, answer in finals.items()}, finals


def _majorities(answers: dict[PairName, list[str]]) -> dict[PairName, bool]:
    lead = {pair: said.count("match") - said.count("non_match") for pair, said in answers.items()}
    return {pair: votes > 0 for pair, votes in lead.items() if votes}


def _matched_twice(matches: list[PairName], exclusive: tuple[bool, bool]) -> Iterator[PairName]:
    of_record: dict[tuple[int, RecordName], list[PairName]] = defaultdict(list)
    for pair in matches:
        for side in (0, 1):
            if exclusive[side]:
                of_record[side, pair.records[side]].append(pair)
    return (pair for pairs in of_record.values() if len(pairs) > 1 for pair in pairs)


Neighbours = dict[RecordName, dict[RecordName, PairName]]


def _neighbours(matches: list[PairName]) -> Neighbours:
    neighbours: Neighbours = defaultdict(dict)
    for pair in matches:
        one, other = pair.records
        neighbours[one][other] = neighbours[other][one] = pair
    return dict(neighbours)


def _chains_from(neighbours: Neighbours, start: RecordName) -> dict[RecordName, list[PairName]]:
    """The shortest chain of matches to each record that one leads to."""
    chains: dict[RecordName, list[PairName]] = {start: []}
    for record in (reached := [start]):
        for neighbour, pair in neighbours.get(record, {}).items():
            if neighbour not in chains:
                chains[neighbour] = [*chains[record], pair]
                reached.append(neighbour)
    return chains


def _broken_chains(neighbours: Neighbours, apart: list[PairName]) -> Iterator[PairName]:
    """Each non-match whose records a chain of matches joins, and the shortest such chain."""
    for pair in apart:
        start, end = pair.records
        if end in neighbours and (chain := _chains_from(neighbours, start).get(end)):
            yield from (pair, *chain)


def _joined_twice(neighbours: Neighbours, duplicate_free: Collection[str]) -> Iterator[PairName]:
    for start in (record for record in neighbours if record[0] in duplicate_free):
        for (source, _id), chain in _chains_from(neighbours, start).items():
            if source == start[0]:
                yield from chain
