"""The model's probabilities against the audit's verdicts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, expit

from linkage_core.quality.weighting import Audited

EDGES = np.array([0, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 1])


@dataclass(frozen=True)
class CalibrationBin:
    """The audited pairs whose probability is between `start` and `end`."""

    start: float
    end: float
    audited: int
    predicted: float
    observed: float
    """The weighted share of matches, with Korn and Graubard's 95% interval."""
    low: float
    high: float


def calibration(audited: Audited) -> list[CalibrationBin]:
    probability = expit(audited.log_odds)
    place = np.where(np.isnan(audited.matches), -1, np.searchsorted(EDGES[1:-1], probability))
    bins = []
    for at in np.unique(place[place >= 0]):
        inside = place == at
        weights = audited.weights[inside] / audited.weights[inside].sum()
        size, share = 1 / (weights @ weights), min(float(weights @ audited.matches[inside]), 1)
        hits, misses = size * share + 1e-9, size * (1 - share) + 1e-9
        bins.append(
            CalibrationBin(
                start=float(EDGES[at]),
                end=float(EDGES[at + 1]),
                audited=int(inside.sum()),
                predicted=float(weights @ probability[inside]),
                observed=share,
                low=min(float(betaincinv(hits, misses + 1, 0.025)), share),
                high=max(float(betaincinv(hits + 1, misses, 0.975)), share),
            )
        )
    return bins
