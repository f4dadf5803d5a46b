import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkage_core import ReviewRules, link, read_dataset, synthetic
from linkage_core.explaining import thresholds
from linkage_core.explaining.finding import LinkedClusters
from linkage_core.explaining.waterfall import explain_pair, key_of_rows
from linkage_core.linkage.pipeline import plan_linkage
from linkage_core.review.catalogue import open_catalogue, write_catalogue
from tests.support.scoring import answered


@pytest.fixture(scope="module")
def files():
    return synthetic.two_files(600, noise=4)


@pytest.fixture(scope="module")
def datasets(files):
    return [read_dataset(files.a), read_dataset(files.b)]


@pytest.fixture(scope="module")
def run(datasets):
    return link(*datasets)


@pytest.fixture(scope="module")
def curve(run):
    return thresholds.trace_curve(run, run.quality())


def test_the_explorer_foretells_the_work_that_applying_gives(run, curve):
    band = run.decisions.band
    assert thresholds.at_thresholds(curve, band.low, band.high).tasks == run.decisions.work_left
    outcome = thresholds.at_thresholds(curve, 0.002, 0.999)
    rules = ReviewRules(1, 1, outcome.low, outcome.high)
    assert run.refit(run.links().assign(verdict="")[:0], rules).decisions.work_left == outcome.tasks
    probability = run.links()["probability"]
    assert outcome.false_links == pytest.approx((1 - probability[probability > outcome.high]).sum())


def test_the_explorer_follows_the_audit(run):
    links = run.links()
    quality = run.quality(answered(run.audit_sample(700), links[links.index % 4 > 0]))
    at_even = thresholds.at_thresholds(thresholds.trace_curve(run, quality), 0.5, 0.5)
    assert at_even.false_links == pytest.approx(quality.fmr.count, rel=0.01)
    assert at_even.fmr == pytest.approx(0.25, abs=0.08)


@given(st.floats(0, 0.5), st.floats(0.5, 1))
def test_the_levels_of_a_band_give_back_a_band_no_wider(curve, low, high):
    outcome = thresholds.at_thresholds(curve, low, high)
    again = thresholds.at_error_levels(curve, outcome.mu, outcome.lambda_)
    assert again.tasks <= outcome.tasks
    assert again.false_links <= outcome.false_links + 1e-6
    assert again.missed <= outcome.missed + 1e-6


def test_false_links_equal_misses_at_the_balance_point():
    curve = thresholds.Curve([-2, 0, 2], [9, 4, 0], [0, 2, 6], [0, 0, 0], 10, 10)
    assert thresholds.balance_point(curve) == pytest.approx(1 / (1 + np.exp(-0.5)))


def test_a_waterfall_ends_at_the_links_probability(run):
    levels = run.model.levels(run.evidence)
    for pair in run.links(rows=True).nsmallest(5, "probability").itertuples():
        fall = explain_pair(run, key_of_rows(run, pair.row_a, pair.row_b), levels, list)
        assert fall.is_link
        assert fall.found_by
        assert fall.probability == pytest.approx(pair.probability)


def test_a_pair_that_blocking_left_out_is_compared_as_the_others_were(run, datasets):
    evidence, unblocked = run.evidence, run.evidence.unblocked
    work = plan_linkage(*datasets, spec=run.spec)
    fall = explain_pair(run, unblocked.keys[0], run.model.levels(evidence), lambda: work)
    log_odds = run.scores.prior + run.scores.weights[unblocked.pattern_of[0]]
    assert fall.steps[-1].total == pytest.approx(log_odds / np.log(2))
    assert not fall.found_by


def test_links_are_found_by_any_words_of_a_record(run, datasets, files):
    links = run.links(rows=True)
    write_catalogue(datasets, run.spec.fields, file := io.BytesIO())
    search, wanted = LinkedClusters(open_catalogue(file.getvalue()), links).search, links.iloc[7]
    text = f"{files.b['surname'][wanted.row_b].upper()} {wanted.id_b}"
    count, [found] = search(slice(5), text=text)
    assert (count, [record.id for record in found.records]) == (1, [wanted.id_a, wanted.id_b])
    assert search(slice(5), text=".*")[0] == 0
    count, [first] = search(slice(1))
    assert (count, first.links[0].probability) == (len(links), links["probability"].min())
