"""The pairs that have a chance. In a large linkage, the steps after the fit see no others."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from linkage_core.arrays import Floats, Ints, looked_up, positions_in
from linkage_core.evidence import Evidence
from linkage_core.models.protocol import Scores
from linkage_core.spec import Cardinality

ALL_UP_TO = 1_500_000
LEAST_LOG_ODDS = -6.0
"""Between two files, where rivals can only lower a pair's odds."""
LEAST_IN_CLUSTERS = -8.0


def shortlist(
    evidence: Evidence, scores: Scores, also: Ints | None = None, *, everyone: bool = False
) -> tuple[Evidence, Ints]:
    """The evidence on those pairs and on the keys in `also`, and the pairs' positions.

    It serves for deciding, not for fitting, as its totals lack the other pairs.
    """
    is_by_pattern = scores.pair_terms is None and scores.posterior is None
    if everyone or len(evidence.keys) <= ALL_UP_TO or not is_by_pattern:
        return evidence, np.arange(len(evidence.keys))
    least = LEAST_IN_CLUSTERS if evidence.layout.is_deduplication else LEAST_LOG_ODDS
    has_chance = looked_up(scores.prior + scores.weights > least, evidence.pattern_of)
    if also is not None:
        wanted = positions_in(evidence.keys, also)
        has_chance[wanted[wanted >= 0]] = True
    pairs = np.flatnonzero(has_chance)
    kept = {name: getattr(evidence, name)[pairs] for name in ("keys", "found_by", "pattern_of")}
    return replace(evidence, **kept), pairs


@dataclass(frozen=True, eq=False)
class Glance:
    """A quick look at what a fit makes of the shortlist, with no knot of rivals enumerated."""

    evidence: Evidence
    probability: Floats
    """For each of its pairs."""

    @classmethod
    def at(cls, evidence: Evidence, scores: Scores, cardinality: Cardinality) -> Self:
        fewer, _ = shortlist(evidence, scores)
        return cls(fewer, expit(scores.competed(fewer, cardinality, exact=False)))
