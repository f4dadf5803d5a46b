"""Probabilities that allow for the weights being uncertain. No pair changes sides."""

import numpy as np

from linkage_core.arrays import Floats

LINK_VARIANCE = 9.5
"""Look-alikes are commoner than any fitted model thinks, so every link is doubted more."""
NON_LINK_VARIANCE = -3.0
"""EM has estimated how many matches hide among the non-links, so they are doubted less."""
RELATIVE_ERROR = 0.35
"""A great weight rests on few non-matches, which matters when two such pairs are rivals."""


def hedged(log_odds: Floats, spread: Floats, contested: Floats | None) -> Floats:
    """About the log-odds of the mean probability, if the log-odds are normally distributed.

    `contested` holds a pair's own log-odds where it has serious rivals, and 0 elsewhere.
    It is None for clusters, whose log-odds are already bounded and averaged.
    """
    of_links = LINK_VARIANCE / 2 if contested is None else LINK_VARIANCE
    variance = np.maximum(spread**2 + np.where(log_odds > 0, of_links, NON_LINK_VARIANCE), 0)
    if contested is not None:
        variance += (RELATIVE_ERROR * np.maximum(contested, 0)) ** 2
    size = np.abs(log_odds)
    # The probit rule holds near even odds. In the tails the mean of the odds takes over.
    near, far = size / np.sqrt(1 + np.pi * variance / 8), size - variance / 2
    return np.sign(log_odds) * np.maximum(near, far)
