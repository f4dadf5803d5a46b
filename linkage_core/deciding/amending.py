"""Change given links as little as the verdicts allow, and find those that contradict each other."""

from dataclasses import dataclass, field

import numpy as np

from linkage_core.base.arrays import (
    Bools,
    Floats,
    Ints,
    pair_keys,
    pairs_within,
    positions_in,
    split_keys,
)
from linkage_core.deciding.adoption import uncontested
from linkage_core.deciding.tally import Tally
from linkage_core.matching.components import connected_components
from linkage_core.matching.marginals import single_sides
from linkage_core.planning.rulebook import sorted_union
from linkage_core.reading.sources import Sources

TRUSTED = 1.0
"""The log-odds above which a link may pass a match on to its other record."""


@dataclass(frozen=True, eq=False)
class Amended:
    links: Ints
    """Sorted keys."""
    implied: Ints
    """The sorted keys of the links that follow from matches alone."""
    is_excluded: Bools
    """For each pair, whether verdicts on other pairs rule it out."""


def amend(keys: Ints, is_link: Bools, log_odds: Floats, votes: Ints, sources: Sources) -> Amended:
    """`votes` is above 0 where clerks said match, and below 0 where they said non-match."""
    if sources.is_clustered:
        return _among_clusters(keys, is_link, log_odds, votes, sources)
    is_matched = uncontested(keys, votes > 0, log_odds, votes, sources.exclusive)
    is_excluded = np.zeros(len(keys), bool)
    for records in single_sides(*split_keys(keys), sources.exclusive):
        is_excluded |= np.isin(records, records[is_matched]) & ~is_matched
    return Amended(keys[is_matched | is_link & (votes == 0) & ~is_excluded], keys[:0], is_excluded)


def answers_on(keys: Ints, tally: Tally, sources: Sources) -> Floats:
    """1 for a match, -1 for a non-match, 0 for unsure, and NaN where no clerk has said.

    A clerk who sorts a cluster into groups answers all its pairs, though only a few get a verdict.
    """
    said: Floats = np.append(np.sign(tally.lead), np.nan)[positions_in(tally.keys, keys)]
    if not sources.is_clustered:
        return said
    group = connected_components(*split_keys(tally.keys[tally.lead > 0]), sources.records)
    border, apart = _borders(group, keys), _borders(group, tally.keys[tally.lead < 0])
    implied = np.select([np.equal(*split_keys(border)), np.isin(border, apart)], [1, -1], np.nan)
    return np.where(np.isnan(said), implied, said)


def _borders(group: Ints, keys: Ints) -> Ints:
    """For each pair, a key for its records' two groups."""
    return pair_keys(*np.sort([group[side] for side in split_keys(keys)], axis=0))


def find_conflicts(links: Ints, sources: Sources) -> tuple[Bools, Bools]:
    """For each link, whether it goes against the cardinality, and whether against transitivity."""
    left, right = split_keys(links)
    is_rival, is_chained = np.zeros((2, len(links)), bool)
    if not sources.is_clustered:
        for records in single_sides(left, right, sources.exclusive):
            is_rival |= np.bincount(records)[records] > 1
        return is_rival, is_chained
    cluster = connected_components(left, right, sources.records)
    is_doubled = np.zeros(sources.records, bool)
    for source in np.flatnonzero(np.logical_not(sources.has_duplicates)).tolist():
        own = sources.members(source)
        is_doubled[own] = np.bincount(cluster[own])[cluster[own]] > 1
    return is_doubled[left] | is_doubled[right], _is_chained(left, right, sources.records)


def _is_chained(left: Ints, right: Ints, records: int) -> Bools:
    """For each link, whether its records have different partners, by sums of random marks."""
    marks = np.random.default_rng(0).integers(2**63, size=records, dtype=np.uint64)
    sums = marks.copy()
    np.add.at(sums, left, marks[right])
    np.add.at(sums, right, marks[left])
    return np.asarray(sums[left] != sums[right])


def _among_clusters(
    keys: Ints, is_link: Bools, log_odds: Floats, votes: Ints, sources: Sources
) -> Amended:
    """A non-match cuts its cluster at the weakest links. A match also links the records that have
    the same partners as its own, so sound clusters join whole, and chains or doubtful ones do not.
    """
    left, right = split_keys(keys)

    def components(edges: Bools) -> Ints:
        return connected_components(left[edges], right[edges], sources.records)

    def is_between(group: Ints) -> Bools:
        """For each pair, whether a non-match lies between its two groups."""
        border = _borders(group, keys)
        return np.isin(border, border[votes < 0]) & (group[left] != group[right])

    is_edge = is_link & (votes == 0) | (votes > 0)
    given, joined = components(is_link), components(is_edge)
    is_odd = np.where(votes > 0, given[left] != given[right], joined[left] == joined[right])
    edges = np.flatnonzero(is_edge & np.isin(joined[left], joined[left[is_odd & (votes != 0)]]))
    edges = edges[np.lexsort((-log_odds[edges], -votes[edges]))]
    merging = _Merging(given, sources)
    for one, other in np.column_stack([left, right])[votes < 0].tolist():
        merging.keep_apart(one, other)
    is_edge[edges] = [
        merging.join(*pair) for pair in np.column_stack([left, right])[edges].tolist()
    ]

    matched, final = components(is_edge & (votes > 0)), components(is_edge)
    is_whole = is_edge & is_link
    is_whole[is_whole] = ~_is_chained(left[is_whole], right[is_whole], sources.records)
    whole = components(is_whole & (log_odds > TRUSTED) | is_edge & (votes > 0))
    implied, joining = (np.sort(sources.keys(*pairs_within(x))) for x in (matched, whole))
    # A link that was cut for being the weakest is only a guess, so it can still be asked about.
    is_excluded = is_between(matched) | is_between(final) & ~is_link
    return Amended(sorted_union(keys[is_edge], joining), implied, is_excluded)


@dataclass(eq=False)
class _Group:
    members: list[int]
    apart: set[int] = field(default_factory=set)
    """The records that may not join it."""
    singles: dict[int, int] = field(default_factory=dict)
    """For each source without duplicates, the given cluster that its records of it came from."""


class _Merging:
    """Kruskal's algorithm, with pairs of records that must stay apart."""

    def __init__(self, given: Ints, sources: Sources) -> None:
        self.given, self.sources = given, sources
        self.groups: dict[int, _Group] = {}

    def _group(self, record: int) -> _Group:
        if record not in self.groups:
            self.groups[record] = _Group([record])
            if not self.sources.has_duplicates[source := int(self.sources.source_of[record])]:
                self.groups[record].singles[source] = int(self.given[record])
        return self.groups[record]

    def keep_apart(self, one: int, other: int) -> None:
        self._group(one).apart.add(other)
        self._group(other).apart.add(one)

    def join(self, one: int, other: int) -> bool:
        """Whether the two are in one group afterwards."""
        small, large = sorted(map(self._group, (one, other)), key=lambda x: len(x.members))
        if small is large:
            return True
        is_doubling = any(large.singles.get(x, own) != own for x, own in small.singles.items())
        if is_doubling or not large.apart.isdisjoint(small.members):
            return False
        large.members += small.members
        large.apart |= small.apart
        large.singles |= small.singles
        self.groups |= dict.fromkeys(small.members, large)
        return True
