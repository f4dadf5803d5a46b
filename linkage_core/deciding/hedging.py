"""Probabilities that allow for the weights being uncertain. No pair changes sides."""

import numpy as np

from linkage_core.arrays import Floats

LINK_VARIANCE = 12.0
"""Look-alikes are commoner than any fitted model thinks, so weak links are doubted more."""
NON_LINK_VARIANCE = -3.0
"""EM has estimated how many matches hide among the non-links, so they are doubted less."""
RELATIVE_ERROR = 0.4
"""A great weight rests on few non-matches, which matters when two such pairs are rivals."""
TYPICAL_RANGE = (8.0, 12.0)


def hedged(log_odds: Floats, spread: Floats, contested: Floats | None) -> Floats:
    """About the log-odds of the mean probability, if the log-odds are normally distributed.

    `contested` holds a pair's own log-odds where it has serious rivals, and 0 elsewhere.
    It is None for clusters, whose log-odds are already bounded and averaged.
    """
    variance = np.maximum(spread**2 + NON_LINK_VARIANCE, 0)
    links = np.flatnonzero(log_odds > 0)
    if len(links):
        # The doubt fades towards the links that look like most others, from which m was learnt.
        typical = np.clip(np.quantile(log_odds[links], 0.25, method="lower"), *TYPICAL_RANGE)
        weakness = np.clip((typical - log_odds[links]) / (0.35 * typical), 0.05, 1)
        extra = LINK_VARIANCE / 3 if contested is None else LINK_VARIANCE
        variance[links] = weakness * (spread[links] ** 2 + extra)
    if contested is not None:
        variance += (RELATIVE_ERROR * np.maximum(contested, 0)) ** 2
    size = np.abs(log_odds)
    # The probit rule holds near even odds. In the tails the mean of the odds takes over.
    near, far = size / np.sqrt(1 + np.pi * variance / 8), size - variance / 2
    return np.sign(log_odds) * np.maximum(near, far)
