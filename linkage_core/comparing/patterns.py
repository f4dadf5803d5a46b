"""Compare many pairs, and keep each distinct pattern of levels once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from linkage_core.arrays import Ints, pair_keys
from linkage_core.comparing.levels import Comparison
from linkage_core.resources import in_parallel

CHUNK_PAIRS = 2**16
"""Few enough for the work on them to stay in the processor's cache."""


def compare(comparisons: Sequence[Comparison], left: Ints, right: Ints) -> Ints:
    """A row for each pair and a column for each comparison."""
    levels = np.zeros((len(left), len(comparisons)), np.uint8, order="F")

    def fill(column: int) -> None:
        for start in range(0, max(len(left), 1), 2 * CHUNK_PAIRS):
            pairs = slice(start, start + 2 * CHUNK_PAIRS)
            levels[pairs, column] = comparisons[column].levels(left[pairs], right[pairs])

    in_parallel(fill, range(len(comparisons)))
    return levels


def distinct_patterns(levels: Ints) -> tuple[Ints, Ints]:
    """The distinct rows in order of first appearance, and the position of each row among them."""
    padded = np.zeros((len(levels), -(-levels.shape[1] // 8) * 8), np.uint8)
    padded[:, : levels.shape[1]] = levels
    first, *others = padded.view(np.int64).T
    position, distinct = pd.factorize(first, size_hint=len(first) // 4)
    for words in others:
        position, distinct = pd.factorize(pair_keys(position, pd.factorize(words)[0]))
    example = np.empty(len(distinct), np.int64)
    example[position] = np.arange(len(position))
    return padded.take(example, axis=0)[:, : levels.shape[1]].copy(), position.astype(np.int32)
