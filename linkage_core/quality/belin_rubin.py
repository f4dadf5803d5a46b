"""Belin and Rubin's calibration of the false match rate (Scanu 8.2.1).

Positive match weights are a mixture of two classes, each normal after a Box–Cox transformation
of its own. A labelled sample gives the transformations and the ratio of the spreads.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import boxcox, expit, log_expit, logit

from linkage_core.arrays import Bools, Floats
from linkage_core.quality.rates import Rate

LEAST_LABELLED = 8
"""Of each class."""
POWERS = np.linspace(-1, 3, 41)
BINS = 200
RATIO_LEEWAY = np.log(2)
"""How far the ratio of the two spreads may stray from that in the labelled sample."""

Transformation = Callable[[Floats], tuple[Floats, Floats]]
"""From weights to standard scores, and the log of the Jacobian."""


def calibrate(weights: Floats, is_link: Bools, labelled: Floats, is_match: Bools) -> Rate | None:
    """The share of the links that the mixture takes for non-matches.

    None if the labels are too few, or if the fitted mixture contradicts them.
    """
    is_link, weights = is_link[weights > 0], weights[weights > 0]
    classes = [labelled[(labelled > 0) & (is_match == side)] for side in (False, True)]
    if not is_link.any() or any(len(c) < LEAST_LABELLED or np.ptp(c) < 1e-3 for c in classes):
        return None
    counts, edges = np.histogram(weights, BINS)
    links = np.histogram(weights[is_link], edges)[0]
    middles = np.maximum((edges[1:] + edges[:-1]) / 2, weights.min())
    (score_u, jacobian_u), (score_m, jacobian_m) = (_fit_box_cox(c)(middles) for c in classes)

    def joint(parameters: Floats) -> tuple[Floats, Floats]:
        share, mean_u, mean_m, spread, ratio = parameters
        u = jacobian_u - spread - ((score_u - mean_u) / np.exp(spread)) ** 2 / 2
        m = jacobian_m - spread - ratio - ((score_m - mean_m) / np.exp(spread + ratio)) ** 2 / 2
        return u + log_expit(-share), m + log_expit(share)

    def fmr_log_odds(parameters: Floats) -> Floats:
        share = links @ expit(np.subtract(*joint(parameters))) / links.sum()
        return np.atleast_1d(logit(np.clip(share, 1e-12, 1 - 1e-12)))

    def log_density(parameters: Floats) -> Floats:
        return np.logaddexp(*joint(parameters))

    def loss(parameters: Floats) -> float:
        return float(-counts @ log_density(parameters) / len(weights))

    start = np.array([logit(np.clip(is_link.mean(), 0.05, 0.95)), 0, 0, 0, 0])
    bounds = [(-15, 15), (-5, 5), (-5, 5), (-2, 2), (-RATIO_LEEWAY, RATIO_LEEWAY)]
    best = minimize(loss, start, bounds=bounds).x
    as_match = -np.subtract(*joint(best))
    if not _fits(*(np.interp(labelled_class, middles, as_match) for labelled_class in classes)):
        return None
    # The delta method on the observed information, which is what the paper's SEM approximates.
    scores, slope = _slopes(log_density, best), _slopes(fmr_log_odds, best)[:, 0]
    covariance = np.linalg.inv((scores * counts) @ scores.T + 1e-6 * np.eye(len(best)))
    margin = 1.96 * np.sqrt(max(float(slope @ covariance @ slope), 0))
    estimate, low, high = expit(fmr_log_odds(best) + np.array([0, -margin, margin])).tolist()
    total = int(links.sum())
    return Rate(estimate, low, high, estimate * total, total, sum(map(len, classes)))


def _fits(of_non_matches: Floats, of_matches: Floats) -> bool:
    """Whether the mixture's log-odds predict the labels at least as well as a coin does.

    Reviewed pairs crowd around the threshold, and can give transformations that suit nothing else.
    """
    return bool(log_expit(np.append(-of_non_matches, of_matches)).mean() > np.log(0.5))


def _fit_box_cox(sample: Floats) -> Transformation:
    """The likeliest power (8.4), with the sample's own mean and spread as the unit."""
    unit = np.exp(np.log(sample).mean())
    power = POWERS[boxcox(sample[:, None] / unit, POWERS).std(axis=0).argmin()]
    transformed = boxcox(sample / unit, power)
    mean, spread = transformed.mean(), transformed.std()
    return lambda weights: (
        (boxcox(weights / unit, power) - mean) / spread,
        (power - 1) * np.log(weights / unit) - np.log(unit * spread),
    )


def _slopes(function: Callable[[Floats], Floats], at: Floats) -> Floats:
    steps = 1e-5 * np.eye(len(at))
    return np.array([(function(at + step) - function(at - step)) / 2e-5 for step in steps])
