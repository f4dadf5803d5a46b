import numpy as np
import pytest
from scipy.special import expit, inv_boxcox

from linkage_core.quality.belin_rubin import calibrate
from linkage_core.quality.unsure import find_tilt, kernel_log_odds, tilted


def test_belin_rubin_gives_no_figure_from_a_mixture_that_the_labels_contradict():
    rng = np.random.default_rng(0)
    weights = np.append(rng.gamma(2, 1.5, 10_000), rng.normal(25, 3, 3_000))
    labelled = rng.normal(10, 0.5, 60)
    assert calibrate(weights, weights > 10, labelled, rng.random(60) < 0.6) is None


def test_belin_rubin_recovers_the_false_match_rate_of_simulated_weights():
    rng = np.random.default_rng(0)
    is_match = rng.random(20_000) < 0.7
    weights = np.where(
        is_match,
        inv_boxcox(rng.normal(60, 14, len(is_match)), 1.5),
        inv_boxcox(rng.normal(2.0, 0.45, len(is_match)), 0),
    )
    is_link = weights > 12
    fmr = calibrate(weights, is_link, weights[:6000], is_match[:6000])
    assert fmr.estimate == pytest.approx(1 - is_match[is_link].mean(), rel=0.15)
    assert fmr.low < fmr.estimate < fmr.high < 1.3 * fmr.estimate
    assert calibrate(weights, is_link, weights[is_match], is_match[is_match]) is None


def test_tilting_recovers_labels_that_are_missing_not_at_random():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 2))
    is_match = rng.random(len(x)) < expit(x[:, 0] - x[:, 1] / 2)
    is_unsure = rng.random(len(x)) < expit(-0.5 - 1.5 * is_match)
    log_odds = kernel_log_odds(x[~is_unsure], is_match[~is_unsure], x[is_unsure])
    truth = is_match[is_unsure]
    tilt = find_tilt(log_odds[:400], truth[:400])
    assert tilt.low < -1.5 < tilt.high
    assert tilted(log_odds[400:], tilt.estimate).mean() == pytest.approx(
        truth[400:].mean(), abs=0.04
    )
    assert tilted(log_odds[400:], 0).mean() > truth[400:].mean() + 0.2


def test_the_tilt_needs_settled_pairs_of_both_kinds():
    assert find_tilt(np.zeros(4), np.array([True, False] * 2)) is None
    assert find_tilt(np.zeros(40), np.ones(40, bool)) is None
