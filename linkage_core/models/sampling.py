"""Samples of the likely pairs. EM learns as much from some tens of thousands as from millions.

Where pairs compete, those that lose to a rival by far are held as non-matches. The others then
fall into small groups, which are drawn whole. Where they do not, patterns are drawn.
"""

import numpy as np
from scipy.special import expit

from linkage_core.base.arrays import Bools, Floats, Ints, compiled, split_keys, stable_order
from linkage_core.comparing.evidence import Evidence
from linkage_core.comparing.patterns import best_log_odds
from linkage_core.matching.components import connected_components

SAMPLED_PAIRS = 40_000
SAMPLED_PATTERNS = 8_000
LARGE_GROUP = 100
LOST = 14.0
"""In initial log-odds, summed over the pair's two records."""


def inclusion(importance: Floats, whole: int) -> Floats:
    """Inclusion probabilities in proportion to size, with the `whole` largest items certain."""
    if np.count_nonzero(importance) <= whole:
        return np.ones(len(importance))
    return np.minimum(importance / np.partition(importance, -whole)[-whole], 1)


def draw_patterns(
    evidence: Evidence, log_odds: Floats, pairs: Ints, certain: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """The `certain` pairs and one of each pattern drawn, and the pairs that each stands for."""
    others = np.setdiff1d(pairs, certain, assume_unique=True)
    patterns = evidence.pattern_of[others]
    counts, example = np.bincount(patterns, minlength=len(log_odds)), np.zeros(len(log_odds), int)
    example[patterns] = others
    chance = inclusion(np.sqrt(expit(log_odds)) * counts.astype(float), SAMPLED_PATTERNS)
    drawn = np.flatnonzero((rng.random(len(chance)) < chance) & (counts > 0))
    pairs = np.append(certain, example[drawn])
    weights, order = (
        np.append(np.ones(len(certain)), counts[drawn] / chance[drawn]),
        pairs.argsort(),
    )
    return pairs[order], weights[order]


def contested_pairs(evidence: Evidence, log_odds: Floats, floor: float) -> Bools:
    """For each candidate, whether its pattern's log-odds reach the floor, and it has not lost."""
    by_pattern = np.where(log_odds >= floor, log_odds, -np.inf).astype(np.float32)
    pairs = evidence.keys, evidence.pattern_of, by_pattern
    return _not_lost(*pairs, best_log_odds(*pairs, evidence.sources.records, 0.0))


@compiled
def _not_lost(keys: Ints, pattern_of: Ints, log_odds: Floats, best: Floats) -> Bools:
    result = np.empty(len(keys), np.bool_)
    for pair in range(len(keys)):
        own, left, right = log_odds[pattern_of[pair]], keys[pair] >> 32, keys[pair] & 0xFFFFFFFF
        result[pair] = best[left] + best[right] - own - max(own, 0) < LOST
    return result


def draw_groups(
    evidence: Evidence, log_odds: Floats, pairs: Ints, certain: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Those of the pairs whose group is drawn, and the number of pairs that each stands for.

    Rare patterns are favoured, and the groups of the `certain` pairs are always taken. The draw
    is systematic through like groups, since the prior odds hang on the number of matches being
    right to within a few of the records left over.
    """
    (left, right), patterns = split_keys(evidence.keys[pairs]), evidence.pattern_of[pairs]
    roots = connected_components(left, right, evidence.sources.records)
    is_root = np.zeros(len(roots), bool)
    is_root[roots[left]] = True
    group = (np.cumsum(is_root) - 1)[roots[left]]
    sizes = np.bincount(group)
    importance = np.bincount(group, np.bincount(patterns)[patterns] ** -0.25)
    # Large groups are taken anyway, and must not use up the sample.
    rate = SAMPLED_PAIRS / max((importance * sizes)[sizes <= LARGE_GROUP].sum(), 1)
    halvings = np.round(-np.log2(np.minimum(importance * rate, 1))).astype(np.int64)
    halvings[group[np.searchsorted(pairs, certain)]] = 0
    halvings[sizes > LARGE_GROUP] = 0
    likeness = np.bincount(group, np.clip(log_odds[patterns], -10, 50) + 10) / sizes
    strata = halvings * (LARGE_GROUP + 1) + np.minimum(sizes, LARGE_GROUP)
    order = stable_order(strata << 16 | (1000 * likeness).astype(int))
    steps = np.floor(np.append(0, np.cumsum(0.5 ** halvings[order])) + rng.random())
    is_drawn = np.empty(len(order), bool)
    is_drawn[order] = np.diff(steps) > 0
    return pairs[is_drawn[group]], 2.0 ** halvings[group[is_drawn[group]]]
