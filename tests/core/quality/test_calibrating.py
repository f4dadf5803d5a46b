from functools import cache

import numpy as np
import pytest
from scipy.special import expit, inv_boxcox

from linkage_core import link, synthetic
from linkage_core.analysis import candidate_probabilities
from linkage_core.explaining.thresholds import balance_point, trace_curve
from linkage_core.quality.belin_rubin import calibrate
from linkage_core.quality.mixture import NormalMixture
from linkage_core.quality.unsure import find_tilt, kernel_log_odds, tilted
from tests.support.scoring import answered


@cache
def linkage():
    files = synthetic.two_files(800, noise=3)
    return link(files.a, files.b), files.truth


def simulated_weights(size):
    rng = np.random.default_rng(0)
    is_match = rng.random(size) < 0.7
    of_matches = inv_boxcox(rng.normal(60, 14, size).clip(0), 1.5)
    return np.where(is_match, of_matches, inv_boxcox(rng.normal(2.0, 0.45, size), 0)), is_match


def test_belin_rubin_gives_no_figure_without_labels_of_both_kinds():
    weights, is_match = simulated_weights(500)
    is_link = weights > 12
    assert calibrate(weights, is_link, *(x[is_match] for x in (weights, is_match, is_link))) is None


@pytest.mark.parametrize("labelled", ["at random", "mostly near the threshold"])
def test_belin_rubin_recovers_the_false_match_rate_of_simulated_weights(labelled):
    weights, is_match = simulated_weights(20_000)
    is_link, place = weights > 12, np.arange(len(weights))
    seen = place < np.where(labelled == "at random" or abs(weights - 12) < 3, 6000, 600)
    fmr = calibrate(weights, is_link, weights[seen], is_match[seen], is_link[seen])
    truth = 1 - is_match[is_link].mean()
    assert fmr.estimate == pytest.approx(truth, rel=0.15)
    assert 0.7 * truth < fmr.low < truth < fmr.high < 1.4 * truth


def test_belin_rubin_holds_the_false_match_rate_of_a_real_run():
    run, truth = linkage()
    fmr = run.quality(answered(run.audit_sample(300), truth)).belin_rubin
    false = (answered(run.links(), truth)["verdict"] == "non_match").mean()
    assert fmr.low < false < fmr.high < 4 * false


@pytest.mark.parametrize(("spread", "free"), [(1.3, 5), (3, 4)])
def test_em_finds_the_maximum_and_sem_inverts_the_observed_information(spread, free):
    from statsmodels.tools.numdiff import approx_fprime, approx_hess

    scores = np.linspace(-6, 12, 120)
    counts = 300 * np.exp(-(scores**2) / 2) + 200 * np.exp(-(((scores - 3) / spread) ** 2) / 2)
    mixture = NormalMixture(np.array([scores, scores]), *np.zeros((2, 2, 120)), counts)
    fitted = mixture.fit(np.array([0, -1, 4, 0, 0.0]))
    assert np.exp(fitted[4]) == pytest.approx(min(spread, 2), rel=1e-3)

    def log_likelihood(parameters):
        return mixture.log_likelihood(np.append(parameters, fitted[free:]))

    assert approx_fprime(fitted[:free], log_likelihood, centered=True) == pytest.approx(0, abs=0.01)
    expected = np.linalg.inv(-approx_hess(fitted[:free], log_likelihood))
    assert mixture.covariance(fitted)[:free, :free] == pytest.approx(expected, rel=0.01, abs=1e-7)


def test_mu_lambda_and_q_are_the_sums_of_scanu_8_2():
    run, _ = linkage()
    model, resolution = run.quality().model, run.decisions.resolution
    chance, is_link = resolution.probability, resolution.is_link
    is_automatic = ~run.decisions.band.holds(chance)
    assert model.q == pytest.approx((1 - run.links()["probability"]).sum())
    m, u = chance / chance.sum(), (1 - chance) / (800**2 - chance.sum())
    assert model.mu == pytest.approx(u[is_link & is_automatic].sum(), rel=0.01)
    assert model.lambda_ == pytest.approx(m[~is_link & is_automatic].sum(), rel=0.01)


def test_at_bartletts_threshold_the_true_false_links_and_misses_are_about_equal():
    run, truth = linkage()
    # The audit knows nothing of the matches that are among no record's candidates.
    truth = truth.merge(run.audit_sample(2000)[["id_a", "id_b"]])
    quality = run.quality(answered(run.audit_sample(2000), truth))
    threshold = balance_point(trace_curve(run, quality))
    pairs = answered(candidate_probabilities(run), truth)
    accepted = pairs[pairs["probability"] > threshold]
    # False links equal misses exactly when there are as many links as matches.
    assert len(accepted) == pytest.approx(len(truth), rel=0.04)
    assert abs(len(accepted) - len(truth)) < abs(len(run.links()) - len(truth)) / 2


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
