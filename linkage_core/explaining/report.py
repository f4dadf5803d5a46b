"""The figures of a report to publish. They are plain values, and hold nothing of any one record.

Releases store them, so a field may be added with a default, but never renamed or removed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, positions_in, split_keys
from linkage_core.base.messages import Message
from linkage_core.explaining.balance import Balance, balance
from linkage_core.explaining.categories import categorise
from linkage_core.explaining.disclosure import LEAST_CELL, commonest, published_part, rounded
from linkage_core.explaining.origin import origin_of
from linkage_core.explaining.targets import Estimate, Standing, standing_of
from linkage_core.linkage.run import Run
from linkage_core.quality.assessment import Quality
from linkage_core.quality.by_source import BySource, Overlap, SourcePair, by_source
from linkage_core.quality.rates import Rate
from linkage_core.quality.subgroups import by_subgroup
from linkage_core.spec.letters import LETTERS

MOST_PATTERNS = 8
MOST_COMBINATIONS = 20
AGREEMENT = ("missing", "same", "similar", "different")

ChosenColumn = tuple[int, str, pd.Series]
"""The position of a source, the name of one of its columns, and its values in the file's order."""


@dataclass(frozen=True)
class Flow:
    """What became of the records of one source."""

    label: str
    records: int
    linked: int
    never_compared: int
    """The unlinked records for which blocking found no candidate."""

    @property
    def share(self) -> float:
        return self.linked / max(self.records, 1)

    @property
    def compared_in_vain(self) -> int:
        return self.records - self.linked - self.never_compared


@dataclass(frozen=True)
class JudgedRate:
    rate: Estimate
    target: float
    standing: Standing


@dataclass(frozen=True)
class MissingValues:
    field: str
    counts: list[int | None]
    """For each source, after cleaning. None is suppressed."""


@dataclass(frozen=True)
class AgreementPattern:
    agreement: list[str]
    """One of AGREEMENT for each comparison."""
    links: int


@dataclass(frozen=True)
class GroupRate:
    """It has no denominator, which would give away a suppressed count."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Group:
    balance: Balance
    fmr: GroupRate | None
    fnr: GroupRate | None
    missed_match_rate: GroupRate | None


@dataclass(frozen=True)
class Characteristic:
    source: str
    column: str
    groups: list[Group]

    @property
    def is_unbalanced(self) -> bool:
        return any(group.balance.is_notable for group in self.groups)


@dataclass(frozen=True)
class BetweenSources:
    """Two sources by their labels, which are the same within one. None is suppressed."""

    one: str
    other: str
    links: int | None
    fmr: GroupRate | None = None
    missed_match_rate: GroupRate | None = None


@dataclass(frozen=True)
class Report:
    sources: list[Flow]
    candidate_pairs: int
    links: int
    links_by_decision: dict[str, int]
    is_audited: bool
    fmr: JudgedRate
    missed_match_rate: JudgedRate
    fnr: Estimate
    warnings: list[str]
    withheld_cautions: int
    """The cautions that are left out because they might quote a record."""
    missing: list[MissingValues]
    comparisons: list[str]
    patterns: list[AgreementPattern]
    characteristics: list[Characteristic]
    source_pairs: list[BetweenSources] = field(default_factory=list)
    """This and `overlap` are given for three or more sources."""
    overlap: list[Overlap] = field(default_factory=list)
    """The commonest combinations, and then the rest pooled in one that names no sources."""
    origin: str = ""
    """Whose links they are, if another tool made them."""


def build_report(
    run: Run,
    audit: pd.DataFrame | None,
    labels: Sequence[str],
    columns: Sequence[ChosenColumn] = (),
    quality: Quality | None = None,
) -> Report:
    """`audit` is the audit sample with its verdicts, and `labels` name the sources.

    `quality` gives the rates where they were stored, and cannot be worked out again.
    """
    quality, rules, evidence = quality or run.quality(audit), run.spec.review, run.evidence
    is_audited = bool(quality.fmr.sample_size or quality.missed_match_rate.sample_size)
    is_linked, is_compared = (np.zeros(evidence.sources.records, bool) for _ in range(2))
    for marks, keys in ((is_linked, run.link_keys), (is_compared, evidence.keys)):
        for records in split_keys(keys):
            marks[records] = True
    members = [evidence.sources.members(source) for source in range(len(labels))]
    cautions = [str(each) for each in run.cautions if _holds_only_numbers(each)]

    def judged(rate: Rate, target: float) -> JudgedRate:
        standing = standing_of(rate, target, is_audited=is_audited)
        return JudgedRate(Estimate.of(rate), target, standing)

    found = by_source(run, audit) if len(labels) > 2 else BySource([], [])
    return Report(
        sources=[
            Flow(
                label,
                len(own),
                int(is_linked[own].sum()),
                int((~is_linked & ~is_compared)[own].sum()),
            )
            for label, own in zip(labels, members, strict=True)
        ],
        candidate_pairs=len(evidence.keys),
        links=len(run.link_keys),
        links_by_decision={str(k): int(n) for k, n in run.link_decisions().value_counts().items()},
        is_audited=is_audited,
        fmr=judged(quality.fmr, rules.target_fmr),
        missed_match_rate=judged(quality.missed_match_rate, rules.target_missed_match_rate),
        fnr=Estimate.of(quality.fnr),
        warnings=[*map(str, quality.warnings), *cautions],
        withheld_cautions=len(run.cautions) - len(cautions),
        missing=[
            MissingValues(
                name, [published_part(int((codes[own] < 0).sum()), len(own)) for own in members]
            )
            for name, codes in evidence.codes.items()
        ],
        comparisons=[comparison.name for comparison in evidence.comparisons],
        patterns=agreement_patterns(run),
        characteristics=[
            Characteristic(labels[source], name, _groups(run, audit, source, values, is_linked))
            for source, name, values in columns
        ],
        source_pairs=[_between(pair, labels) for pair in found.pairs],
        overlap=published_overlap(found.overlap),
        origin=origin_of(run.side_by_side(), rules.recalibrate) if run.imported else "",
    )


def _between(pair: SourcePair, labels: Sequence[str]) -> BetweenSources:
    one, other = (labels[LETTERS.index(letter)] for letter in (pair.source_a, pair.source_b))
    if pair.links < LEAST_CELL:
        return BetweenSources(one, other, None if pair.links else 0)
    rates = map(_coarse, (pair.fmr, pair.missed_match_rate))
    return BetweenSources(one, other, rounded(pair.links), *rates)


def published_overlap(overlap: Sequence[Overlap]) -> list[Overlap]:
    counts = np.array([each.entities for each in overlap], np.int64)
    listed = commonest(counts, MOST_COMBINATIONS)
    rest = int(counts.sum() - counts[listed].sum())
    pooled = [Overlap("", rounded(rest))] if rest >= LEAST_CELL else []
    return [Overlap(overlap[at].sources, rounded(counts[at])) for at in listed] + pooled


def _holds_only_numbers(message: Message) -> bool:
    is_worded_here = message.code != "text"
    return is_worded_here and all(isinstance(x, int | float) for x in message.values.values())


def agreement_patterns(run: Run) -> list[AgreementPattern]:
    """The commonest patterns among the links, with each level reduced to one of AGREEMENT."""
    evidence = run.evidence
    compared = positions_in(evidence.keys, np.sort(run.link_keys))
    used, counts = np.unique(evidence.pattern_of[compared[compared >= 0]], return_counts=True)
    if not len(used):
        return []
    broad = [
        np.select(
            [level == 0, level <= each.exact_count, level < len(each.labels) - 1], [0, 1, 2], 3
        )
        for each, level in zip(evidence.comparisons, evidence.patterns[used].T, strict=True)
    ]
    patterns, position = np.unique(np.column_stack(broad), axis=0, return_inverse=True)
    links = np.bincount(position.ravel(), counts).astype(np.int64)
    return [
        AgreementPattern([AGREEMENT[state] for state in patterns[at]], rounded(links[at]))
        for at in commonest(links, MOST_PATTERNS, int((compared < 0).sum()))
    ]


def _groups(
    run: Run, audit: pd.DataFrame | None, source: int, values: pd.Series, is_linked: Bools
) -> list[Group]:
    own = run.evidence.sources.members(source)
    linked_rows = np.zeros(len(own), bool)
    linked_rows[run.roster.rows[own]] = is_linked[own]
    categories = categorise(values)
    names = pd.Series(categories.categories.take(categories.codes), dtype="str")
    subgroups = {each.name: each for each in by_subgroup(run, audit, names, source)}
    groups = []
    for row in balance(categories, linked_rows):
        rates = subgroups[row.name]
        if linked_rows[(names == row.name).to_numpy()].sum() < LEAST_CELL:
            groups.append(Group(row, None, None, None))
        else:
            groups.append(
                Group(row, *map(_coarse, (rates.fmr, rates.fnr, rates.missed_match_rate)))
            )
    return groups


def _coarse(rate: Rate) -> GroupRate:
    """Two significant digits, from which no exact count can be worked back."""
    return GroupRate(*(float(f"{share:.2g}") for share in (rate.estimate, rate.low, rate.high)))
