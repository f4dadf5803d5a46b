"""The best that a string measure could come to, from lengths and sets of characters alone."""

from collections.abc import Callable

import numpy as np

from linkage_core.arrays import Floats, Ints, compiled
from linkage_core.cleaning import Field
from linkage_core.comparing.measures import DISTANCES, SIMILARITIES, Measure
from linkage_core.comparing.vectors import code_points


def _outlines(field: Field) -> Ints:
    """For each value: a bit for each character that it has, its length and its first character."""
    characters, lengths = code_points(field.values)
    starts = np.cumsum(lengths) - lengths
    masks = np.bitwise_or.reduceat(1 << (characters.astype(np.int64) % 59), starts)
    return np.column_stack([masks, lengths, characters[starts]])


@compiled
def _most_shared(one: Ints, other: Ints) -> int:
    """Each kind of character that only one value has is one character that cannot be matched."""
    only_one, only_other = one[0] & ~other[0], other[0] & ~one[0]
    return min(one[1] - _bits(only_one), other[1] - _bits(only_other))


@compiled
def _bits(mask: int) -> int:
    count = 0
    while mask:
        mask &= mask - 1
        count += 1
    return count


@compiled
def _fewest_edits(outlines: Ints, x: Ints, y: Ints) -> Floats:
    result = np.empty(len(x), np.float32)
    for pair in range(len(x)):
        one, other = outlines[x[pair]], outlines[y[pair]]
        result[pair] = max(one[1], other[1]) - _most_shared(one, other)
    return result


@compiled
def _highest_jaro_winkler(outlines: Ints, x: Ints, y: Ints) -> Floats:
    result = np.empty(len(x), np.float32)
    for pair in range(len(x)):
        one, other = outlines[x[pair]], outlines[y[pair]]
        shared = _most_shared(one, other)
        jaro = (shared / one[1] + shared / other[1] + 1) / 3
        result[pair] = jaro + 0.4 * (1 - jaro) * (one[2] == other[2] and jaro > 0.69)
    return result


def _bound(kernel: Callable[[Ints, Ints, Ints], Floats]) -> Measure:
    return lambda field, x, y: kernel(field.derived(_outlines), x, y) if len(x) else np.zeros(0)


BOUNDS: dict[Measure, Measure] = {
    DISTANCES["edits"]: _bound(_fewest_edits),
    SIMILARITIES["jaro"]: _bound(_highest_jaro_winkler),
    SIMILARITIES["jaro_winkler"]: _bound(_highest_jaro_winkler),
}
