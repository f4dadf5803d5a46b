"""A weighted sample of the pairs that blocking left out, so that u describes all of A×B.

Agreement on a rare value almost never turns up among random pairs, so pairs that agree are
sampled too, level by level. Each pair then stands for 1 / (its total sampling rate) pairs.
"""

from collections.abc import Sequence

import numpy as np

from linkage_core.arrays import Floats, Ints, pair_keys, positions_in
from linkage_core.blocking.blocks import Blocks
from linkage_core.comparing.levels import Comparison
from linkage_core.layout import Layout

RANDOM_PAIRS = 150_000
PAIRS_PER_LEVEL = 1_500


def sample_background(
    comparisons: Sequence[Comparison], layout: Layout, candidates: Ints, rng: np.random.Generator
) -> tuple[Ints, Ints, Floats]:
    """The records of each sampled pair, and the number of pairs that it stands for."""
    everything = Blocks(np.zeros(layout.records, np.int64), layout)
    strata = [(everything, RANDOM_PAIRS)]
    for comparison in comparisons:
        codes = comparison.field.codes
        level_of_record = np.append(comparison.exact_level, 0)[codes]
        strata += [
            (Blocks(np.where(level_of_record == level, codes, -1), layout), PAIRS_PER_LEVEL)
            for level in range(1, comparison.exact_count + 1)
        ]
    strata = [(blocks, min(size, blocks.count)) for blocks, size in strata if blocks.count]
    drawn = [blocks.sample(size, rng) for blocks, size in strata]
    left, right = np.concatenate([np.zeros((2, 0), np.int32), *drawn], axis=1)
    outside = positions_in(candidates, pair_keys(left, right)) < 0
    left, right = left[outside], right[outside]
    rate = np.zeros(len(left))
    for blocks, size in strata:
        rate += blocks.holds(left, right) * (size / blocks.count)
    return left, right, 1 / rate
