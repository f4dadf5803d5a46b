"""A sample of the likely pairs of a large one-to-one linkage, in which rivals stay together.

EM learns as much from some tens of thousands of pairs as from millions. Pairs that lose to a rival
by far are held as non-matches. The others then fall into small groups, which are drawn whole.
"""

import numpy as np

from linkage_core.arrays import Bools, Floats, Ints, compiled
from linkage_core.evidence import Evidence
from linkage_core.models.knots import rival_groups

SAMPLED_PAIRS = 60_000
LOST = 14.0
"""In lenient log-odds, summed over the pair's two records."""


def contested_pairs(evidence: Evidence, log_odds: Floats, floor: float) -> Bools:
    """For each candidate, whether its pattern's log-odds reach the floor, and it has not lost."""
    by_pattern = np.where(log_odds >= floor, log_odds, -np.inf).astype(np.float32)
    return _not_lost(evidence.keys, evidence.pattern_of, by_pattern, evidence.layout.records)


@compiled
def _not_lost(keys: Ints, pattern_of: Ints, log_odds: Floats, records: int) -> Bools:
    live, count = np.empty(len(keys) + 1, np.int32), 0
    for pair in range(len(keys)):
        live[count] = pair
        count += log_odds[pattern_of[pair]] > -np.inf
    best, result = np.zeros(records, np.float32), np.zeros(len(keys), np.bool_)
    for pair in live[:count]:
        own, left, right = log_odds[pattern_of[pair]], keys[pair] >> 32, keys[pair] & 0xFFFFFFFF
        best[left], best[right] = max(best[left], own), max(best[right], own)
    for pair in live[:count]:
        own, left, right = log_odds[pattern_of[pair]], keys[pair] >> 32, keys[pair] & 0xFFFFFFFF
        result[pair] = best[left] + best[right] - own - max(own, 0) < LOST
    return result


def group_chances(
    left: Ints, right: Ints, patterns: Ints, certain: Ints, rng: np.random.Generator
) -> Floats:
    """For each pair, the chance with which its group was drawn, or 0 if it was not.

    Rare patterns are favoured, and the groups of the `certain` pairs are always taken.
    """
    records = int(right.max(initial=0)) + 1
    group = rival_groups(left, right, records)[left]
    rarity = np.bincount(patterns)[patterns] ** -0.25
    importance = np.bincount(group, rarity)
    chance = np.minimum(importance * (SAMPLED_PAIRS / importance[group].sum()), 1)
    chance[group[certain]] = 1
    drawn: Floats = np.where(rng.random(len(chance)) < chance, chance, 0)[group]
    return drawn
