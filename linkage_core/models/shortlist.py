"""The pairs that have a chance. In a large linkage, the steps after the fit see no others."""

from dataclasses import replace

import numpy as np

from linkage_core.arrays import Ints, looked_up, positions_in
from linkage_core.evidence import Evidence
from linkage_core.models.protocol import Scores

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
