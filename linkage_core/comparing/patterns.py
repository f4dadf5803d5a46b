"""Compare many pairs, and keep each distinct pattern of levels once."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from linkage_core.arrays import Ints
from linkage_core.comparing.levels import Comparison
from linkage_core.progress import Progress, silent

CHUNK_PAIRS = 1_000_000


def compare(
    comparisons: Sequence[Comparison],
    left: Ints,
    right: Ints,
    threads: int = 1,
    progress: Progress = silent,
) -> Ints:
    """A row for each pair and a column for each comparison."""
    levels = np.zeros((len(left), len(comparisons)), np.uint8, order="F")
    work = [
        (slice(start, start + CHUNK_PAIRS), column)
        for start in range(0, len(left), CHUNK_PAIRS)
        for column in range(len(comparisons))
    ]

    def fill(pairs: slice, column: int) -> None:
        levels[pairs, column] = comparisons[column].levels(left[pairs], right[pairs])

    pool = ThreadPoolExecutor(threads)
    try:
        for done, _ in enumerate(pool.map(lambda item: fill(*item), work), start=1):
            progress("Comparing pairs", done / len(work))
    finally:
        pool.shutdown(cancel_futures=True)
    return levels


def distinct_patterns(levels: Ints) -> tuple[Ints, Ints]:
    """The distinct rows, and the position of each row among them."""
    key, room = np.zeros(len(levels), np.int64), 1
    for column in levels.T:
        size = int(column.max(initial=0)) + 1
        if room * size >= 2**62:
            key, room = pd.factorize(key)[0], len(levels)
        key, room = key * size + column, room * size
    position, distinct = pd.factorize(key)
    example = np.empty(len(distinct), np.int64)
    example[position] = np.arange(len(position))
    return np.ascontiguousarray(levels[example]), position.astype(np.int32)
