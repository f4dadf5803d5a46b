"""What an audit can ask: each link, and each record's best candidates.

Records are taken in groups. Between two files a group is one record, and otherwise a cluster. A
question is about all the pairs between two groups, or within one, and a clerk answers it on one of
them. It belongs to one of its groups, so that no pair can be drawn in two ways.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from linkage_core.base.arrays import (
    Bools,
    Floats,
    Ints,
    has_either,
    inverse,
    pair_keys,
    places_in_group,
    split_keys,
)
from linkage_core.matching.components import connected_components
from linkage_core.quality.basis import AuditBasis
from linkage_core.quality.retrieval import most_alike

CANDIDATES = 4
"""For a record, by the model and by resemblance. A cluster has twice as many."""
CONTEXT_SAY = 0.4
"""In the retrieval, of what people share or change. Else neighbours crowd out one who has moved."""
LIKELY = 0.01
"""A candidate with this probability is listed however many better ones there are."""


@dataclass(frozen=True, eq=False)
class Groups:
    of_record: Ints
    sizes: Ints
    cluster: Ints
    """For each group. A batch's part of a cluster is a group of its own."""
    order: Ints
    """A question belongs to the group that comes first: the newer one, and then the smaller."""
    can_own: Bools
    is_single: bool
    """Whether a record that owns questions has one match at most."""

    @classmethod
    def of(cls, basis: AuditBasis, first_record: int = 0) -> Self:
        """For the pairs that have a record with the serial `first_record` or a later one."""
        sources = basis.evidence.sources
        is_new = (basis.roster.serials >= first_record) & sources.is_live
        cluster = clusters_of(basis)
        labels, of_record, sizes = np.unique(
            2 * cluster.astype(np.int64) + is_new, return_inverse=True, return_counts=True
        )
        can_own, is_single = labels % 2 == 1, False
        if not sources.is_clustered:
            # A record with one match at most has the shortest list of candidates.
            sides = np.unique(sources.source_of[is_new]).tolist()
            if not first_record:
                sides = [min(sides, key=lambda at: (not sources.exclusive[at], sources.sizes[at]))]
            can_own = is_new & np.isin(sources.source_of, sides)
            is_single = all(sources.exclusive[side] for side in sides)
        order = inverse(np.lexsort((sizes, ~can_own)))
        return cls(of_record, sizes, labels // 2, order, can_own, is_single)

    def owners_first(self, keys: Ints) -> tuple[Ints, Ints]:
        one, other = (self.of_record[side] for side in split_keys(keys))
        turns = self.order[one] > self.order[other]
        return np.where(turns, other, one), np.where(turns, one, other)


def clusters_of(basis: AuditBasis) -> Ints:
    """For each record. Between two files, each stands alone."""
    sources = basis.evidence.sources
    if not sources.is_clustered:
        return np.arange(sources.records)
    return connected_components(*split_keys(basis.decisions.resolution.link_keys), sources.records)


@dataclass(frozen=True, eq=False)
class Questions:
    """In the order of their owners."""

    owner: Ints
    other: Ints
    pairs: Ints
    is_link: Bools
    doubt: Floats
    """The model's chance that it is decided wrongly."""
    log_odds: Floats
    """Of its best compared pair, before rivals, or minus infinity."""
    cosine: Floats
    """It is 0 unless the retrieval found it."""

    def among(self, kept: Bools | Ints) -> "Questions":
        return Questions(*(column[kept] for column in vars(self).values()))

    def joined(self, *others: "Questions") -> "Questions":
        """A question that several of them have comes once, with the greatest of its figures."""
        parts = zip(*(vars(each).values() for each in (self, *others)), strict=True)
        every = Questions(*map(np.concatenate, parts))
        keys = pair_keys(every.owner, every.other)
        order = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        return Questions(*(np.maximum.reduceat(x[order], firsts) for x in vars(every).values()))


def link_questions(basis: AuditBasis, groups: Groups) -> Questions:
    resolution = basis.decisions.resolution
    keys, question = np.unique(
        pair_keys(*groups.owners_first(resolution.link_keys)), return_inverse=True
    )
    # Imported links need not be transitive, and any two records of a cluster may be drawn.
    one, other = (groups.sizes[side] for side in split_keys(keys))
    pairs = np.where(np.equal(*split_keys(keys)), one * (one - 1) // 2, one * other)
    doubts = expit(-basis.decisions.audited_log_odds[resolution.link_units])
    doubt, none = np.bincount(question, doubts, len(keys)) / pairs, np.zeros(len(keys))
    found = Questions(*split_keys(keys), pairs, none == 0, doubt, none - np.inf, none)
    return found.among(groups.can_own[found.owner])


def model_questions(basis: AuditBasis, groups: Groups, pairs: Ints, is_wanted: Bools) -> Questions:
    """Among these compared pairs, the best that are no links, for each wanted group."""
    evidence, resolution = basis.evidence, basis.decisions.resolution
    owner, other = groups.owners_first(evidence.keys[pairs])
    unit = resolution.unit_of[pairs]
    kept = is_wanted[owner] & (groups.cluster[owner] != groups.cluster[other])
    kept &= ~np.append(resolution.is_link, False)[unit]
    doubt = np.append(expit(basis.decisions.audited_log_odds), 0)[unit[kept]]
    log_odds = basis.scores.log_odds(evidence, pairs[kept])
    found = _non_links(groups, owner[kept], other[kept], doubt, log_odds, 0).joined()
    order = np.lexsort((-found.log_odds, found.owner))
    is_best = places_in_group(found.owner[order]) < _listed(basis)
    return found.among(np.sort(order[is_best | (found.doubt[order] > LIKELY)]))


def compared_pairs(basis: AuditBasis, groups: Groups, is_wanted: Bools) -> Ints:
    """The positions of those with a record in a wanted group."""
    return np.flatnonzero(has_either(is_wanted[groups.of_record], basis.evidence.keys))


def retrieved_questions(basis: AuditBasis, groups: Groups, is_wanted: Bools) -> Questions:
    sources = basis.evidence.sources
    if sources.is_clustered:
        return _retrieved(basis, groups, np.flatnonzero(is_wanted), np.arange(len(groups.sizes)))
    one, other = sources.members(0), sources.members(1)
    from_first = _retrieved(basis, groups, one[is_wanted[one]], other)
    return from_first.joined(_retrieved(basis, groups, other[is_wanted[other]], one))


def _retrieved(basis: AuditBasis, groups: Groups, queries: Ints, targets: Ints) -> Questions:
    count = _listed(basis) + basis.evidence.sources.is_clustered
    say = {each.field: CONTEXT_SAY for each in basis.evidence.comparisons if each.role == "context"}
    fields = basis.fields().values() if len(queries) else ()
    nearest, cosines = most_alike(fields, say, groups.of_record, queries, targets, count)
    owner, other, cosine = np.repeat(queries, count), nearest.ravel(), cosines.ravel()
    kept = (other >= 0) & (groups.order[owner] < groups.order[other])
    return _non_links(groups, owner[kept], other[kept], 0, -np.inf, cosine[kept])


def _listed(basis: AuditBasis) -> int:
    return CANDIDATES * (1 + basis.evidence.sources.is_clustered)


def _non_links(groups: Groups, owner: Ints, other: Ints, *figures: Floats | float) -> Questions:
    pairs = groups.sizes[owner] * groups.sizes[other]
    doubt, log_odds, cosine = (np.full(len(pairs), each, float) for each in figures)
    return Questions(owner, other, pairs, np.zeros(len(pairs), bool), doubt, log_odds, cosine)
