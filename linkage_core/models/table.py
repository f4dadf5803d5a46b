"""The pattern counts of all of A×B, cut down to what EM needs to see."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from linkage_core.arrays import Floats, Ints, split_keys
from linkage_core.evidence import Evidence
from linkage_core.models.cells import Cells
from linkage_core.models.protocol import Labels
from linkage_core.models.sampling import contested_pairs, draw_groups
from linkage_core.spec import Cardinality

HOPELESS = -10.0
"""Log-odds under a lenient model, below which a pair is held as a non-match."""
LIVE_PER_RECORD = 8
SAMPLED_FROM = 150_000
"""Records. A one-to-one linkage of more is fitted on a sample."""
SAMPLED_FLOOR = -4.0
WHOLE_PATTERNS = 8_000


@dataclass(frozen=True, eq=False)
class PatternTable:
    cells: Cells
    patterns: Ints
    indicators: sparse.csr_array
    totals: Floats
    pairs: Ints
    """The candidate pairs that may be matches. All others are held as non-matches."""
    rows: Ints
    """Each such pair's row of the table."""
    records: tuple[Ints, Ints]
    """Each such pair's two records. Where the pairs are a sample, they are numbered afresh."""
    weights: Floats
    """The number of pairs that each such pair stands for."""

    @property
    def is_sample(self) -> bool:
        return bool((self.weights > 1).any())


def make_table(
    evidence: Evidence,
    lenient_log_odds: Floats,
    labels: Labels,
    seed: int,
    cardinality: Cardinality = "many-to-many",
) -> PatternTable:
    """Hopeless patterns are thinned at random, and those kept weigh as much more."""
    totals, rng = evidence.totals, np.random.default_rng(seed)
    is_sampled = cardinality == "one-to-one" and evidence.layout.records > SAMPLED_FROM
    if is_sampled:
        floor = SAMPLED_FLOOR
        is_live = contested_pairs(evidence, lenient_log_odds, floor)
    else:
        floor = _floor(evidence, lenient_log_odds)
        is_live = (lenient_log_odds >= floor)[evidence.pattern_of]
    is_live[labels.pairs] = True
    pairs: Ints = np.flatnonzero(is_live)
    weights: Floats = np.ones(len(pairs))
    if is_sampled:
        totals = totals - np.bincount(evidence.pattern_of[pairs], minlength=len(totals))
        pairs, weights = draw_groups(evidence, lenient_log_odds, pairs, labels.pairs, rng)
        totals += np.bincount(evidence.pattern_of[pairs], weights, len(totals))
    rows, (left, right) = evidence.pattern_of[pairs], split_keys(evidence.keys[pairs])
    if is_sampled:
        left, right = np.split(pd.factorize(np.append(left, right))[0].astype(np.int32), 2)
    others = totals.copy()
    others[rows] = 0
    importance = others * np.exp(np.minimum(lenient_log_odds - floor, 0) / 2)
    chance = np.maximum(_chances(importance), _chances(others))
    if is_sampled:
        chance = np.maximum(chance, _chances(others * (lenient_log_odds >= floor))) * (others > 0)
    chance[rows] = 1
    kept = rng.random(len(chance)) < chance
    cells, patterns = Cells(evidence), evidence.patterns[kept]
    return PatternTable(
        cells=cells,
        patterns=patterns,
        indicators=cells.indicators(patterns),
        totals=totals[kept] / chance[kept],
        pairs=pairs,
        rows=(np.cumsum(kept) - 1)[rows],
        records=(left, right),
        weights=weights,
    )


def _floor(evidence: Evidence, lenient_log_odds: Floats) -> float:
    """The log-odds down to which the likeliest pairs fill the table."""
    records = evidence.layout.records
    most = int(np.clip(LIVE_PER_RECORD * records, 100_000, max(500_000, records)))
    best_first = np.argsort(-lenient_log_odds)
    last = np.searchsorted(np.cumsum(evidence.candidate_counts[best_first]), most)
    if len(evidence.keys) <= most:
        return HOPELESS
    return float(np.clip(lenient_log_odds[best_first[last]], HOPELESS, 0))


def _chances(importance: Floats) -> Floats:
    """Keep the most important patterns whole, and the rest in proportion."""
    if np.count_nonzero(importance) <= WHOLE_PATTERNS:
        return np.ones(len(importance))
    return np.minimum(importance / np.partition(importance, -WHOLE_PATTERNS)[-WHOLE_PATTERNS], 1)
