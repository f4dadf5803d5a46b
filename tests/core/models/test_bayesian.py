"""The samplers, against posteriors worked out by listing every configuration of links."""

import io
from dataclasses import replace
from itertools import permutations, product
from math import comb, factorial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, gammaln, logit, softmax

from linkage_core import InputError, Spec, link, synthetic
from linkage_core.base.arrays import pair_keys, split_keys
from linkage_core.base.progress import silent
from linkage_core.comparing.evidence import ComparisonLevels, Evidence, UnblockedSample
from linkage_core.comparing.patterns import distinct_patterns
from linkage_core.linkage.storage import load_model, save_model
from linkage_core.models import find_method
from linkage_core.models.bayesian import betas, describe_posterior, posterior_mode
from linkage_core.models.bayesian.diagnostics import estimates
from linkage_core.models.bayesian.links import Graph, Sides
from linkage_core.models.bayesian.multinomials import by_comparison
from linkage_core.models.protocol import Labels
from linkage_core.reading.sources import Sources
from linkage_core.spec import SamplerSpec
from linkage_core.spec.cardinality import DUPLICATES


def evidence_of(left, right, agrees, sizes, region=None):
    """Pairs of records, each numbered within its file, with yes or no on each comparison."""
    patterns, pattern_of = distinct_patterns(2 - agrees.astype(np.uint8))
    names = [f"c{at}" for at in range(agrees.shape[1])]
    labels, none = ("missing", "exact", "different"), np.zeros(0, np.int64)
    return Evidence(
        sources=Sources.of(sizes),
        comparisons=tuple(
            ComparisonLevels(name, name, "category", labels, (1.0,)) for name in names
        ),
        keys=pair_keys(left, right + sizes[0]),
        found_by=np.ones(len(left), np.int64),
        pattern_of=pattern_of,
        patterns=patterns,
        unblocked=UnblockedSample(none, none, np.zeros(0)),
        codes={} if region is None else {"region": region},
    )


def tiny(a, b, region=None):
    """Each letter of a record is a field."""
    left, right = np.divmod(np.arange(len(a) * len(b)), len(b))
    agrees = np.array([[x == y for x, y in zip(*p, strict=True)] for p in product(a, b)])
    return evidence_of(left, right, agrees, (len(a), len(b)), region), agrees


def configurations(size_a, size_b, exclusive=True):
    """A row for each, which marks its links among all pairs."""
    choices = product(range(-1, size_b), repeat=size_a)
    grids = np.array([np.array(choice)[:, None] == np.arange(size_b) for choice in choices])
    allowed = (grids.sum(axis=1) <= 1).all(axis=1) | (not exclusive)
    return grids[allowed].reshape(-1, size_a * size_b)


def fit(method, evidence, cardinality="one-to-one", **options):
    spec = Spec(sampler=SamplerSpec(chains=2, burn_in=30, **options))
    return find_method(method).fit(
        evidence.with_duplicates(DUPLICATES[cardinality or "one-to-one"]), spec, 0, silent
    )


def fortini_posterior(links, agrees, size_a, size_b, xi, theta=2.0):
    """Equation (7.6) with its erratum, and the priors of 7.3.1."""
    fields, smaller, logs = agrees.shape[1], min(size_a, size_b), []
    all_patterns = np.array(list(product([False, True], repeat=fields)))
    has_pattern = (agrees[:, None] == all_patterns).all(axis=2).astype(int)
    alpha = theta ** (all_patterns.sum(axis=1) - fields / 2)
    for c in links:
        h = int(c.sum())
        prior = comb(smaller, h) * xi**h * (1 - xi) ** (smaller - h)
        prior /= comb(size_a, h) * comb(size_b, h) * factorial(h)
        shapes = c @ has_pattern + alpha, ~c @ has_pattern + 1 / alpha
        logs.append(np.log(prior) + sum(gammaln(x).sum() - gammaln(x.sum()) for x in shapes))
    return softmax(logs)


def assert_same_posterior(model, links, exact, tolerance=0.04):
    assert model.posterior.probability == pytest.approx(exact @ links, abs=tolerance)
    found = dict(model.posterior.diagnostics.match_counts)
    for matches, probability in enumerate(np.bincount(links.sum(axis=1), exact)):
        assert found.get(matches, 0) == pytest.approx(probability, abs=tolerance)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (["aaaa", "bbbb", "ccca"], ["aaaa", "bbbb", "ccdd"]),
        (["aaaa", "bbbb", "cccc", "dadb"], ["aaaa", "bbbb", "cccc", "deea"]),
        (["aaaa", "aaab", "cccc", "dddd"], ["aaaa", "cccc", "eded"]),
    ],
)
def test_fortini_agrees_with_the_papers_formula(a, b):
    evidence, agrees = tiny(a, b)
    links = configurations(len(a), len(b))
    exact = fortini_posterior(links, agrees, len(a), len(b), xi=0.6)
    model = fit("bayes", evidence, draws=1_500, match_share=0.6, patterns="joint")
    assert_same_posterior(model, links, exact)
    assert model.posterior.mode.tolist() == np.flatnonzero(links[exact.argmax()]).tolist()


def test_verdicts_condition_the_posterior():
    evidence, agrees = tiny(["aaa", "aab", "ccc"], ["aaa", "aab", "cdc"])
    links = configurations(3, 3)
    links = links[links[:, 1] & ~links[:, 8]]
    first = fit("bayes", evidence, draws=1_500, match_share=0.6, patterns="joint")
    model = first.refit(evidence, Labels(np.array([1, 8]), np.array([True, False]), np.ones(2)))
    assert_same_posterior(model, links, fortini_posterior(links, agrees, 3, 3, xi=0.6))
    assert all(1 in draw and 8 not in draw for draw in model.draws())


def test_the_model_by_comparison_with_a_learnt_match_share_and_repeated_persons():
    evidence, agrees = tiny(["aaa", "aab", "ccc"], ["aaa", "cdc"])
    links, design = configurations(3, 2, exclusive=False), by_comparison(evidence)
    outcomes, h = np.stack([agrees, ~agrees], axis=2).astype(int), links.sum(axis=1)
    logs = gammaln(h + 1) + gammaln(3 - h + 1) - h * np.log(2)
    for chosen, side in ((links, design.m), (~links, design.u)):
        shapes = np.tensordot(chosen, outcomes, 1) + side.prior.reshape(3, 2)
        logs += (gammaln(shapes).sum(axis=2) - gammaln(shapes.sum(axis=2))).sum(axis=1)
    assert_same_posterior(fit("bayes", evidence, "many-to-one", draws=1_500), links, softmax(logs))


def prior_rates(mean, rng, draws=60_000):
    """Of two blocks, straight from the hierarchy."""
    theta = rng.normal(logit(mean), betas.THETA_SD, draws)
    size = rng.lognormal(np.log(betas.TYPICAL_EVENTS / min(mean, 1 - mean)), betas.TAU_SD, draws)
    return rng.beta(size * expit(theta), size * expit(-theta), (2, draws)).clip(1e-12, 1 - 1e-12)


def test_the_hierarchical_model_agrees_with_enumeration_on_two_tiny_blocks():
    region = np.array([0, 0, 1, 0, 1, 1])
    evidence, agrees = tiny(["aaa", "bba", "ccc"], ["aaa", "bbb", "cdd"], region)
    links, rng = configurations(3, 3), np.random.default_rng(0)
    block, design = np.repeat(region[:3], 3), by_comparison(evidence)
    guesses = (x.reshape(3, 2) for x in (design.m.prior, design.totals + design.u.prior))
    exact = np.array([factorial(3 - h) for h in links.sum(axis=1)], float)
    for column, guess_m, guess_u in zip(agrees.T, *guesses, strict=True):
        m, u = (prior_rates(guess[0] / guess.sum(), rng) for guess in (guess_m, guess_u))
        is_ordered = (m >= u).all(axis=0)
        log_m, log_u = (np.log(np.where(column[:, None], x[block], 1 - x[block])) for x in (m, u))
        exact *= np.exp(links @ log_m + ~links @ log_u) @ is_ordered
    matched, rates = links.reshape(-1, 3, 3).any(axis=2), prior_rates(0.5, rng)[region[:3]]
    exact *= np.exp(matched @ np.log(rates) + ~matched @ np.log(1 - rates)).mean(axis=1)
    model = fit("hierarchical-bayes", evidence, draws=1_200, block_field="region")
    assert_same_posterior(model, links, exact / exact.sum(), tolerance=0.05)
    m, u = np.hsplit(model.rates, 2)
    assert (m > u).all()


@pytest.mark.parametrize("size", [2, 3])
def test_twins_are_not_stuck_with_their_first_partner(size):
    rng = np.random.default_rng(0)
    odds = 1e12 * (1 + np.eye(size))
    left, right = np.divmod(np.arange(size * size), size)
    graph = Graph(Sides(0, np.arange(size), size, True, 2 * size), pair_keys(left, right + size))
    state, chances = graph.state(np.zeros(0, int)), np.zeros(size * size)
    for _ in range(5_000):
        graph.sweep(state, odds.ravel(), chances, rng)
    weights = {p: odds[range(size), p].prod() for p in permutations(range(size))}
    exact = sum(w for p, w in weights.items() if p[0] == 0) / sum(weights.values())
    assert chances[0] / 5_000 == pytest.approx(exact, abs=0.03)


@settings(max_examples=15)
@given(st.integers(1, 4), st.integers(0, 2), st.integers(0, 999))
def test_a_sweep_keeps_the_exact_distribution(size, more, seed):
    rng, others = np.random.default_rng(seed), size + more
    left, right = np.divmod(np.arange(size * others), others)
    odds = rng.lognormal(1, 2, len(left)) * (rng.random(len(left)) < 0.8)
    sides = Sides(0, np.arange(size), others, True, size + others)
    graph, links = Graph(sides, pair_keys(left, right + size)), configurations(size, others)
    exact = np.array([odds[c].prod() * factorial(others - c.sum()) for c in links])
    exact /= exact.sum()
    state, seen = graph.state(np.zeros(0, int)), np.zeros(len(odds))
    for _ in range(4_000):
        graph.sweep(state, odds, np.zeros(len(odds)), rng)
        seen[graph.links(state)] += 1 / 4_000
    assert seen == pytest.approx(exact @ links, abs=0.05)


def test_the_hierarchical_model_recovers_each_blocks_rates():
    rng, size = np.random.default_rng(1), 450
    region, planted, match_rates = np.arange(size) % 3, [0.95, 0.8, 0.6], [0.9, 0.5, 0.7]
    left, right = np.divmod(np.arange(size * size), size)
    is_match = (left == right) & (rng.random(size) < np.take(match_rates, region))[left]
    chance = np.where(is_match, np.take(planted, region)[left], 0.02)
    agrees = rng.random((len(left), 8)) < chance[:, None]
    evidence = evidence_of(left, right, agrees, (size, size), np.tile(region, 2))
    model = fit("hierarchical-bayes", evidence, draws=60)
    assert model.options.block_field == "region"
    for block, m, match_rate in zip(model.blocks, planted, match_rates, strict=True):
        assert np.mean([rate.mean for rate in block.m.values()]) == pytest.approx(m, abs=0.04)
        assert np.mean([rate.mean for rate in block.u.values()]) == pytest.approx(0.02, abs=0.005)
        assert block.match_rate.mean == pytest.approx(match_rate, abs=0.1)


def test_rates_by_block_err_less_than_pooled_ones_where_regions_differ():
    rng, size = np.random.default_rng(0), 400
    region = np.arange(size) % 2
    left, right = np.divmod(np.arange(size * size), size)
    is_match = (left == right) & (rng.random(size) < np.take([0.3, 0.9], region))[left]
    chance = np.where(is_match[:, None], np.take([0.98, 0.6], region)[left, None], 0.03)
    agrees = rng.random((len(left), 6)) < chance
    evidence = evidence_of(left, right, agrees, (size, size), np.tile(region, 2))
    by_block, pooled = (
        ((expit(fit(method, evidence, draws=60).score(evidence).posterior) - is_match) ** 2).sum()
        for method in ("hierarchical-bayes", "bayes")
    )
    assert by_block < 0.9 * pooled


def test_chains_that_disagree_or_crawl_have_not_settled():
    noise = np.random.default_rng(0).normal(size=(4, 500))
    stuck = np.arange(4)[:, None] + 0 * noise
    samples = [noise, noise + np.arange(4)[:, None], noise.cumsum(axis=1), stuck, 0 * noise]
    mixed, *bad, constant = estimates(np.array(samples))
    assert mixed.has_settled and mixed.ess == pytest.approx(2_000, rel=0.2)
    assert not any(estimate.has_settled for estimate in bad)
    assert constant.has_settled and constant.r_hat is None


@pytest.fixture(scope="module")
def files():
    return synthetic.two_files(300, 260, noise=2)


@pytest.mark.parametrize("method", ["bayes", "hierarchical-bayes"])
def test_a_sampler_links_takes_verdicts_and_is_stored(files, method):
    spec = Spec(sampler=SamplerSpec(draws=30, burn_in=20, block_field="town"))
    run = link(files.a, files.b, method=method, spec=spec, cardinality="one-to-one")
    for links in (run.links(), posterior_mode(run)):
        assert 2 * len(links.merge(files.truth)) / (len(links) + len(files.truth)) > 0.93
    report = describe_posterior(run, files.a, files.b)
    assert report.diagnostics.matches.estimate.mean == pytest.approx(len(files.truth), rel=0.06)
    if method == "hierarchical-bayes":
        assert report.blocks[0].name == files.b["town"].mode()[0]

    doubtful = run.review_batch(4)
    verdicts = doubtful.assign(verdict=np.resize(["match", "non_match"], len(doubtful)))
    surest = run.links().nlargest(1, "probability")
    refitted = run.refit(pd.concat([verdicts, surest.assign(verdict="non_match")]))
    assert refitted.decisions.second_looks.tolist() == run.roster.keys_of(surest).tolist()
    for draw in refitted.model.draws():
        keys = run.evidence.keys[draw]
        assert all(len(set(records)) == len(keys) for records in split_keys(keys))
        assert (np.isin(run.roster.keys_of(doubtful), keys) == (verdicts.verdict == "match")).all()

    save_model(refitted.model, file := io.BytesIO())
    stored = load_model(io.BytesIO(file.getvalue()), method).score(run.evidence)
    assert (stored.posterior == refitted.scores.posterior).all()
    assert np.isfinite(stored.posterior).all()
    elsewhere = refitted.model.score(replace(run.evidence, keys=run.evidence.keys + 1))
    assert elsewhere.posterior is None and (elsewhere.weights == stored.weights).all()


@pytest.mark.parametrize("method", ["bayes", "hierarchical-bayes"])
def test_no_chain_pairs_off_the_neighbours_of_files_that_share_few_people(method):
    files = synthetic.two_files(500, overlap=0.15)
    spec = Spec(sampler=SamplerSpec(draws=30, burn_in=30, block_field="town"))
    run = link(files.a, files.b, method=method, spec=spec, cardinality="one-to-one")
    for chain in run.model.posterior.diagnostics.matches.chains:
        assert np.mean(chain) == pytest.approx(len(files.truth), rel=0.25)
    if method == "hierarchical-bayes":
        # The six towns, and one block for all their misspellings.
        assert len(run.model.blocks) == 7


@pytest.mark.parametrize("method", ["bayes", "hierarchical-bayes"])
def test_files_that_share_no_candidate_pair_have_no_links(method):
    none = np.zeros(0, np.int64)
    evidence = evidence_of(none, none, np.zeros((0, 2), bool), (3, 3))
    model = fit(method, evidence, draws=10)
    assert model.posterior.diagnostics.match_counts == [(0, 1.0)]
    assert not len(model.score(evidence).posterior)


def test_what_the_samplers_cannot_do_is_refused(files):
    evidence, _ = tiny(["a" * 17], ["a" * 17])
    with pytest.raises(InputError, match="cannot deduplicate"):
        link(files.a.head(30), method="bayes")
    with pytest.raises(InputError, match="many-to-many"):
        fit("hierarchical-bayes", evidence, "many-to-many")
    with pytest.raises(InputError, match='block_field names "county"'):
        fit("hierarchical-bayes", evidence, block_field="county")
    with pytest.raises(InputError, match="allow 16 comparisons"):
        fit("bayes", evidence, patterns="joint")
