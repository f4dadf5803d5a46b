"""Sampling with probability proportional to size."""

import numpy as np

from linkage_core.base.arrays import Floats, Ints


def proportional_chances(sizes: Floats, count: int, most: Floats | Ints) -> Floats:
    """How often each item is expected in a sample of `count`, where none may exceed its `most`."""
    is_full = np.zeros(len(sizes), bool)
    while (rest := sizes[~is_full].sum()) > 0:
        chances = np.where(is_full, most, sizes / rest * max(count - most[is_full].sum(), 0))
        if (chances <= most).all():
            return chances
        is_full |= chances > most
    return most * is_full * 1.0


def systematic_sample(chances: Floats, rng: np.random.Generator) -> Ints:
    """Madow's method. An item with a chance above 1 may come several times.

    The items are taken in order of chance, which spreads the sample as strata would.
    """
    order = np.flatnonzero(chances)
    order = order[np.lexsort((rng.random(len(order)), chances[order]))]
    ends = np.cumsum(chances[order])
    points = rng.random() + np.arange(round(float(chances.sum())))
    return order[np.searchsorted(ends[:-1], points)]
