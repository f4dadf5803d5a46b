"""Rows that are copies of each other, or nearly. A fit counts only a few of each group.

The pairs of one entity grow with the square of its rows, and would otherwise set both m and u.
"""

from dataclasses import replace

import numpy as np

from linkage_core.base.arrays import (
    Bools,
    Ints,
    by_hash,
    count_codes,
    mix_into,
    places_in_group,
    positions_where,
    split_keys,
)
from linkage_core.comparing.evidence import ABSENT, CLOSE, EQUAL, NAMES, Evidence
from linkage_core.matching.components import connected_components

KEPT = 4
"""Of each group in each file. A fit must still see that exact duplicates occur."""
LEAST_EQUAL = 0.7
"""The share of the evidence on which near copies are equal. Without names it takes all."""


def with_surplus(evidence: Evidence) -> Evidence:
    # Identical rows go first. They make agreement look common, and so all likeness look close.
    identical = _identical(evidence)
    evidence = _with_few_of_each(evidence, identical)
    pairs = evidence.keys[positions_where(_shows_copies(evidence), evidence.pattern_of)]
    return _with_few_of_each(evidence, np.hstack([split_keys(pairs), identical]))


def _with_few_of_each(evidence: Evidence, copies: Ints) -> Evidence:
    """`copies` has two rows, with the records of each pair of copies."""
    sources, ends = evidence.sources, copies.astype(np.int32)
    roots = connected_components(ends[0], ends[1], sources.records)
    crowded = positions_where(count_codes(roots, len(roots)) > KEPT, roots)
    group = len(sources) * roots[crowded].astype(np.int64) + sources.source_of[crowded]
    order = np.argsort(group, kind="stable")
    surplus = np.sort(crowded[order][places_in_group(group[order]) >= KEPT]).astype(np.int64)
    return replace(evidence, surplus=surplus) if len(surplus) else evidence


def _identical(evidence: Evidence) -> Ints:
    """Two rows: each record that repeats an earlier one's values, after the latest such.

    Between two files, such records of one file are never compared.
    """
    hashes = np.zeros(evidence.sources.records, np.int64)
    for codes in evidence.codes.values():
        mix_into(hashes, codes)
    order, is_like_last = by_hash(hashes)
    at = np.flatnonzero(is_like_last)
    copies = np.array([order[at - 1], order[at]])
    for codes in evidence.codes.values():
        copies = copies[:, np.equal(*codes[copies])]
    return copies


def _shows_copies(evidence: Evidence) -> Bools:
    """For each pattern, whether most of it is equal and all that is the entity's own is close.

    A comparison counts by the rarity of its agreement, and a pair must have as much to compare as
    most. Otherwise idle columns and records with gaps would chain strangers together.
    """
    equal, present = np.zeros((2, len(evidence.patterns)), np.float32)
    is_close = np.ones(len(equal), bool)
    for comparison, shares, states, levels in zip(
        evidence.comparisons, evidence.shares, evidence.states, evidence.patterns.T, strict=True
    ):
        if comparison.exact_count and not comparison.is_uninformative:
            state, rarity = states[levels], -np.log(shares[states == EQUAL].sum(), dtype=np.float32)
            equal += rarity * (state == EQUAL)
            present += rarity * (state != ABSENT)
            is_close &= (state <= CLOSE) | (comparison.role == "context")
    least = (
        LEAST_EQUAL if any(comparison.role in NAMES for comparison in evidence.comparisons) else 1
    )
    usual = present @ evidence.fitted_totals / max(evidence.fitted_totals.sum(), 1)
    shows: Bools = is_close & (equal >= least * np.maximum(present, usual))
    return shows
