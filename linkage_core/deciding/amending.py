"""Change given links as little as the verdicts allow, and find those that contradict each other."""

from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from linkage_core.base.arrays import Bools, Floats, Ints, pair_keys, pairs_within, split_keys
from linkage_core.deciding.adoption import uncontested
from linkage_core.matching.components import connected_components
from linkage_core.matching.marginals import single_sides
from linkage_core.reading.sources import Sources


@dataclass(frozen=True, eq=False)
class Amended:
    links: Ints
    """Sorted keys."""
    implied: Ints
    """The sorted keys of the links that follow from verdicts."""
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
    # Two linked records have the same partners if the sums of their partners' marks are equal.
    marks = np.random.default_rng(0).integers(2**63, size=sources.records, dtype=np.uint64)
    sums = marks.copy()
    np.add.at(sums, left, marks[right])
    np.add.at(sums, right, marks[left])
    return is_doubled[left] | is_doubled[right], sums[left] != sums[right]


def _among_clusters(
    keys: Ints, is_link: Bools, log_odds: Floats, votes: Ints, sources: Sources
) -> Amended:
    """A match joins two clusters whole. A non-match cuts its cluster at the weakest links."""
    left, right = split_keys(keys)

    def components(edges: Bools) -> Ints:
        return connected_components(left[edges], right[edges], sources.records)

    def is_between(group: Ints) -> Bools:
        """For each pair, whether a non-match lies between its two groups."""
        border = pair_keys(*np.sort([group[left], group[right]], axis=0))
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
    implied = np.unique(
        np.concatenate([sources.keys(*pairs_within(matched)), *merging.new_pairs()])
    )
    # A link that was cut for being the weakest is only a guess, so it can still be asked about.
    is_excluded = is_between(matched) | is_between(final) & ~is_link
    return Amended(np.union1d(keys[is_edge], implied), implied, is_excluded)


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

    def new_pairs(self) -> list[Ints]:
        """The keys of the pairs that share a group and had no cluster in common."""
        found = []
        for group in set(self.groups.values()):
            members = np.array(group.members)
            parts = [members[self.given[members] == x] for x in np.unique(self.given[members])]
            for one, other in combinations(parts, 2):
                found.append(
                    self.sources.keys(np.repeat(one, len(other)), np.tile(other, len(one)))
                )
        return found
