"""Compare many pairs, and keep each distinct pattern of levels once."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from linkage_core.base.arrays import AHEAD, SCATTER, Floats, Ints, compiled, pair_keys, prefetch
from linkage_core.base.resources import granted, in_parallel
from linkage_core.base.spilling import release
from linkage_core.comparing.levels import Comparison

CHUNK_PAIRS = 2**18
"""Enough to reuse a field's values while they are in the cache, and few enough to fit there."""


def compare(
    comparisons: Sequence[Comparison],
    left: Ints,
    right: Ints,
    report: Callable[[float], None] = lambda done: None,
) -> Ints:
    """A row for each pair and a column for each comparison."""
    levels = np.zeros((len(left), len(comparisons)), np.uint8, order="F")

    def fill(task: tuple[int, int]) -> None:
        column, start = task
        pairs = slice(start, start + CHUNK_PAIRS)
        levels[pairs, column] = comparisons[column].levels(left[pairs], right[pairs])
        if start + CHUNK_PAIRS >= len(left):
            release()

    # One field after the other, so that only one's values need be in memory. The first chunk of
    # each prepares them, and goes ahead where threads would otherwise wait for it.
    columns = sorted(range(len(comparisons)), key=lambda at: -len(comparisons[at].field.values))
    tasks = list(product(columns, range(0, len(left), CHUNK_PAIRS)))
    in_parallel(fill, sorted(tasks, key=lambda task: task[1] > 0 and granted().threads > 1), report)
    return levels


def distinct_patterns(levels: Ints) -> tuple[Ints, Ints]:
    """The distinct rows in order of first appearance, and the position of each row among them."""
    first, *others = (
        _packed(levels[:, at : at + 8].T.copy()) for at in range(0, levels.shape[1], 8)
    )
    examples, position = _first_seen(first)
    for words in others:
        examples, position = _first_seen(pair_keys(position, _first_seen(words)[1]))
    return np.ascontiguousarray(levels[examples]), position


@compiled
def best_log_odds(
    keys: Ints, pattern_of: Ints, log_odds: Floats, records: int, least: float
) -> Floats:
    """For each record, the highest `log_odds` among the patterns of its pairs, or else `least`."""
    best = np.full(records, least, np.float32)
    for pair in range(len(keys)):
        prefetch(best, keys[min(pair + 2 * AHEAD, len(keys) - 1)] & 0xFFFFFFFF)
        own, left, right = log_odds[pattern_of[pair]], keys[pair] >> 32, keys[pair] & 0xFFFFFFFF
        best[left], best[right] = max(best[left], own), max(best[right], own)
    return best


@compiled
def _packed(columns: Ints) -> Ints:
    words = np.zeros(columns.shape[1], np.int64)
    for column in range(len(columns)):
        for row in range(len(words)):
            words[row] = words[row] << 8 | columns[column, row]
    return words


@compiled
def _first_seen(words: Ints) -> tuple[Ints, Ints]:
    """Where each distinct number first stands, and each number's rank among those."""
    bits = int(np.log2(len(words) + 1) + 1.5)
    ranks, distinct = np.full(1 << bits, -1, np.int32), 0
    examples, position = np.empty(len(words), np.int32), np.empty(len(words), np.int32)
    seen = np.empty(len(words), np.int64)
    for at, word in enumerate(words):
        slot = ((word ^ word >> 31) * SCATTER >> 64 - bits) & (len(ranks) - 1)
        while ranks[slot] >= 0 and seen[ranks[slot]] != word:
            slot = (slot + 1) & (len(ranks) - 1)
        if ranks[slot] < 0:
            ranks[slot], examples[distinct], seen[distinct] = distinct, at, word
            distinct += 1
        position[at] = ranks[slot]
    return examples[:distinct], position
