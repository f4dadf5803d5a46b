"""Rows that are copies of each other, or nearly. A fit counts only a few of each group.

The pairs of one entity grow with the square of its rows, and would otherwise set both m and u.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from linkage_core.arrays import Bools, Ints, looked_up, split_keys, stable_order
from linkage_core.comparing.patterns import SCATTER
from linkage_core.evidence import ABSENT, CLOSE, EQUAL, NAMES, Evidence
from linkage_core.models.knots import rival_groups

KEPT = 4
"""Of each group in each file. A fit must still see that exact duplicates occur."""
LEAST_EQUAL = 0.7
"""The share of the comparisons on which near copies are equal. Without names it takes all."""


def with_surplus(evidence: Evidence) -> Evidence:
    layout = evidence.layout
    pairs = evidence.keys[looked_up(_shows_copies(evidence), evidence.pattern_of)]
    ends = np.hstack([split_keys(pairs), _identical(evidence)]).astype(np.int32)
    group = 2 * rival_groups(ends[0], ends[1], layout.records)
    group[layout.size_a :] += 1
    crowded = np.flatnonzero(np.bincount(group)[group] > KEPT)
    crowded = crowded[stable_order(group[crowded])]
    places = np.arange(len(crowded)) - np.searchsorted(group[crowded], group[crowded])
    surplus = np.sort(crowded[places >= KEPT])
    return replace(evidence, surplus=surplus) if len(surplus) else evidence


def _identical(evidence: Evidence) -> Ints:
    """Two rows: each record that repeats another's values, and that other.

    Between two files, such records of one file are never compared.
    """
    rows = np.zeros(evidence.layout.records, np.uint64)
    for codes in evidence.codes.values():
        rows = rows * np.uint64(SCATTER) + codes.astype(np.uint64)
    row, distinct = pd.factorize(rows)
    example = np.empty(len(distinct), np.int64)
    example[row] = records = np.arange(len(row))
    return np.array([records, example[row]])[:, example[row] != records]


def _shows_copies(evidence: Evidence) -> Bools:
    """For each pattern, whether most of it is equal and all that is the entity's own is close."""
    equal, present = np.zeros((2, len(evidence.patterns)), np.int16)
    is_close = np.ones(len(equal), bool)
    for scale, states, levels in zip(
        evidence.scales, evidence.states, evidence.patterns.T, strict=True
    ):
        if scale.exact_count and not scale.is_stray:
            state = states[levels]
            equal += state == EQUAL
            present += state != ABSENT
            is_close &= (state <= CLOSE) | (scale.role == "context")
    least = LEAST_EQUAL if any(scale.role in NAMES for scale in evidence.scales) else 1
    shows: Bools = is_close & (equal >= least * present) & (2 * present >= present.max(initial=1))
    return shows
