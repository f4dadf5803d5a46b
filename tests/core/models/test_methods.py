"""Every method and variant on made-up people, from the evidence to stored runs."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from linkage_core import InputError, ReviewRules, Spec, link, summarise, synthetic
from linkage_core.base.arrays import split_keys
from linkage_core.deciding.error_levels import error_levels
from linkage_core.linkage import storage
from linkage_core.linkage.fitting import first_fit
from linkage_core.models.classical.counts import Counts
from linkage_core.models.options import reusable_weights
from linkage_core.models.protocol import Fitted, Labels
from linkage_core.spec import ModelSpec
from tests.support.scoring import answered, f1, pair_set
from tests.support.storing import load_current, not_needed

METHODS = [
    "em",
    "moments",
    "log-linear",
    "emh",
    "frequency",
    "hit-miss",
    "fixed-weights",
    "iterated-weights",
]


@pytest.fixture(scope="module")
def two():
    files = synthetic.two_files(400, noise=2)
    return link(files.a, files.b), files.truth


@pytest.fixture(scope="module")
def one():
    records, truth = synthetic.one_file(400)
    return link(records), truth


def fitted(run, method=None, kept_pairs=None, **options):
    spec = run.spec.to_dict() | {"method": method, "kept_pairs": kept_pairs, "model": options}
    return first_fit(run.evidence, Spec.from_dict(spec), 0, run.roster, ["a", "b"])


def with_rules(run, **rules):
    return run.refit(pd.DataFrame(), ReviewRules(**rules))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("files", "least"), [("two", 0.75), ("one", 0.4)])
def test_a_method_links_learns_from_verdicts_and_is_stored(request, files, least, method):
    default, truth = request.getfixturevalue(files)
    first = with_rules(fitted(default, method), min_verdicts=60)
    assert f1(first.links(), truth) > least
    verdicts = answered(first.review_batch(60), truth)
    run = first.refit(verdicts)
    assert len(verdicts) == 60 and f1(run.links(), truth) >= f1(first.links(), truth)
    assert not np.allclose(run.scores.log_odds(run.evidence), first.scores.log_odds(run.evidence))
    storage.save_first_fit(run, file := io.BytesIO())
    loaded = load_current(io.BytesIO(file.getvalue()))
    storage.save_model(run.model, model := io.BytesIO())
    storage.save_tally(run, tally := io.BytesIO())
    stored = (io.BytesIO(each.getvalue()) for each in (model, tally))
    assert (
        storage.load_refit(loaded, *stored, run.spec.review, not_needed).links().equals(run.links())
    )
    assert loaded.refit(verdicts).links().equals(run.links())
    assert summarise(run).levels and run.quality(answered(run.audit_sample(60), truth)).fmr
    needs_labels = method in ("hit-miss", "fixed-weights")
    assert any("most certain links" in note for note in run.notes) == needs_labels


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("log-linear", {"classes": 3}),
        ("frequency", {"frequencies": "winkler"}),
        ("hit-miss", {"errors": "measurement-error"}),
        ("em", {"one_place": False}),
        ("log-linear", {"competition": False}),
        ("em", {"m_from": "labelled"}),
    ],
)
def test_an_option_changes_the_scores_and_still_links(two, method, options):
    default, truth = two
    run, plain = fitted(default, method, **options), fitted(default, method)
    assert not np.allclose(*(x.scores.log_odds(default.evidence) for x in (run, plain)))
    assert f1(run.links(), truth) > 0.75


@pytest.mark.parametrize("method", METHODS)
def test_a_method_copes_with_no_pairs_and_with_tiny_files(two, method):
    nothing = np.zeros(0, np.int64)
    evidence = replace(
        two[0].evidence, keys=nothing, found_by=nothing, pattern_of=nothing, resemblance=None
    )
    assert fitted(replace(two[0], first=Fitted(evidence, two[0].model)), method).links().empty
    files = synthetic.two_files(400)
    tiny = link(files.a.head(3), files.a.head(2).assign(id=["x", "y"]), method=method)
    assert np.isfinite(tiny.scores.log_odds(tiny.evidence)).all() and tiny.cautions


@pytest.mark.parametrize("method", ["larsen-rubin", "log-linear"])
def test_the_nearest_model_is_chosen_and_named(two, method):
    default, truth = two
    run = fitted(default, method, choice="kullback-leibler")
    [note] = [note for note in run.notes if "Kullback–Leibler" in note]
    assert " by -" not in note and f1(run.links(), truth) > 0.9
    is_the_usual = 'is "two classes of matches"' in note
    assert np.allclose(run.scores.weights, fitted(default, method).scores.weights) == is_the_usual


def test_the_values_m_and_u_add_up_to_the_fields_and_a_rare_one_weighs_more(two):
    run = fitted(two[0], "frequency")
    evidence, at = (
        run.evidence,
        [comparison.name for comparison in run.evidence.comparisons].index("surname"),
    )
    m, u = run.model.value_rates(evidence, at)
    exact = [
        x for x in run.model.levels(evidence) if x.comparison == "surname" and "exact" in x.level
    ]
    assert (m.sum(), u.sum()) == pytest.approx((sum(x.m for x in exact), sum(x.u for x in exact)))
    codes = evidence.codes["surname"]
    records, shared = np.bincount(codes[codes >= 0])[m > 0], m > 0
    weights = m[shared] / u[shared]
    assert weights[records.argmin()] > 3 * weights[records.argmax()]


def test_misses_that_go_together_count_less_against_a_pair(two):
    run = fitted(two[0], "hit-miss")
    evidence, (left, right) = run.evidence, run.evidence.records
    codes = np.array([evidence.codes[name] for name in ("given_name", "birth_date")])
    is_whole = (codes[:, left] >= 0).all(axis=0) & (codes[:, right] >= 0).all(axis=0)
    misses = (codes[:, left] != codes[:, right]).sum(axis=0)
    known = np.intersect1d(run.model.known, evidence.keys[is_whole & (misses != 1)])
    counts = Counts(evidence, Labels(), (True, True), run.model.options, 0)
    joint, apart = (
        replace(run.model, known=known, options=ModelSpec(errors=errors)).estimate(counts)
        for errors in ("correlated", "hit-miss")
    )
    gain = joint.pair_terms(evidence) - apart.pair_terms(evidence)
    assert gain[is_whole & (misses == 2)].mean() > 1 > -1 > gain[is_whole & (misses == 1)].mean()


def test_another_runs_weights_are_held_through_verdicts(two):
    default, truth = two
    given = reusable_weights(default.model.levels(default.evidence), default.spec.comparisons)
    run = fitted(default, "em", weights=[row.to_dict() for row in given])
    run = run.refit(answered(run.review_batch(20), truth))
    held = reusable_weights(run.model.levels(run.evidence), run.spec.comparisons)
    assert np.array([(x.m, x.u) for x in held]) == pytest.approx(
        np.array([(x.m, x.u) for x in given])
    )
    assert f1(run.links(), truth) > 0.85


def test_an_option_that_names_nothing_is_refused_and_one_of_another_method_is_noted(two):
    with pytest.raises(InputError, match=r'"nose".*surname'):
        fitted(two[0], "emh", bounds=[{"comparison": "nose", "least_m": 0.5}])
    with pytest.raises(InputError, match=r'"close" of "surname".*exact'):
        fitted(two[0], "em", weights=[{"comparison": "surname", "level": "close", "m": 0.5}])
    assert "no use for classes" in fitted(two[0], "moments", classes=3).notes[-1]


def test_review_around_the_cut_takes_the_pairs_nearest_to_its_rank(two):
    run = with_rules(two[0], order="around-the-cut", min_verdicts=99, band_low=0, band_high=1)
    resolution, sources = run.decisions.resolution, run.evidence.sources
    cut = min(0.8 * min(sources.sizes), resolution.probability.sum())
    ranked = run.decisions.keys[resolution.pairs[np.argsort(-resolution.log_odds, kind="stable")]]
    ranks = np.flatnonzero(np.isin(ranked, run.roster.keys_of(run.review_batch(5))))
    assert len(ranks) == 5 and np.abs(ranks - cut).max() < 10


@pytest.mark.parametrize("files", ["two", "one"])
def test_tighter_error_levels_send_more_pairs_to_clerks(request, files):
    default, truth = request.getfixturevalue(files)
    tight, loose, lax = (
        with_rules(default, rule="fellegi-sunter", mu=mu, lambda_=lambda_)
        for mu, lambda_ in ((1e-8, 1e-5), (1e-6, 1e-3), (0.1, 0.1))
    )
    assert tight.decisions.work_left > loose.decisions.work_left > lax.decisions.work_left == 0
    assert error_levels(tight).is_admissible and not error_levels(lax).is_admissible
    assert pair_set(lax.links()) == pair_set(default.links())
    strict = with_rules(default, rule="threshold", upper_weight=30)
    assert 0 < len(strict.links()) < 0.9 * len(truth)


def test_blocking_lowers_mu_and_raises_lambda_by_the_matches_that_it_loses():
    passes = [{"keys": ["birth_date"]}, {"keys": ["surname"]}]
    files = synthetic.two_files(400, noise=2)
    run = link(files.a, files.b, spec=Spec.from_dict({"passes": passes}))
    stages, evidence = error_levels(run).stages, run.evidence
    assert [x.pairs for x in stages] == [
        (evidence.found_by & 1).sum(),
        len(evidence.keys),
        len(files.a) * len(files.b),
    ]
    assert stages[0].mu <= stages[1].mu <= stages[2].mu
    true = run.roster.keys_of(files.truth)
    for stage, bits in zip(stages, (1, 3), strict=False):
        lost = 1 - np.isin(true, evidence.keys[evidence.found_by & bits > 0]).mean()
        assert stage.lambda_ == pytest.approx(lost, abs=0.06) and stage.lambda_ > stages[2].lambda_


def test_kelleys_choice_keeps_within_its_pairs_and_nearly_all_the_links(two):
    default, truth = two
    budget = len(default.evidence.keys) // 4
    run = fitted(default, kept_pairs=budget)
    assert len(run.evidence.keys) <= budget and "Kelley" in run.notes[-1]
    assert run.evidence.totals.sum() == pytest.approx(default.evidence.totals.sum())
    assert f1(run.links(), truth) > f1(default.links(), truth) - 0.03


@pytest.mark.parametrize("rules", [{"assignment": "jaro"}, {"successive_passes": True}])
def test_a_variant_of_assignment_links_one_to_one(two, rules):
    run = with_rules(two[0], **rules)
    records = np.concatenate(split_keys(run.decisions.resolution.link_keys))
    assert len(set(records)) == len(records) and f1(run.links(), two[1]) > 0.9
    assert summarise(run).links and run.quality().fmr


def test_a_method_that_links_housemates_says_so(two):
    files = synthetic.two_files(400, overlap=0.1)
    default = link(files.a, files.b)
    misled = fitted(default, "em")
    assert f1(misled.links(), files.truth) < 0.6 < f1(default.links(), files.truth)
    assert "relatives or neighbours" in misled.cautions[0]
    assert default.cautions == fitted(two[0], "em").cautions == []
