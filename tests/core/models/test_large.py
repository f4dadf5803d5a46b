"""What only a large linkage does, brought on at a small size and held against the whole."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csgraph

from linkage_core import link, synthetic
from linkage_core.matching.components import connected_components
from linkage_core.models import sampling, shortlist, table
from linkage_core.models.priors import initial_log_odds
from linkage_core.models.protocol import Labels


@pytest.fixture(scope="module")
def people():
    return synthetic.two_files(2_500, seed=4)


@pytest.fixture(scope="module")
def whole(people):
    run = link(people.a, people.b, cardinality="one-to-one")
    run.links()
    return run


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(table, "SAMPLED_FROM", 0)
    monkeypatch.setattr(sampling, "SAMPLED_PAIRS", 500)
    monkeypatch.setattr(shortlist, "ALL_UP_TO", 0)


def pairs_of(links):
    return set(zip(links["id_a"], links["id_b"], strict=True))


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1, max_size=25))
def test_the_connected_components_are_those_of_scipy(pairs):
    left, right = np.array(pairs, np.int32).T.copy()
    graph = sparse.coo_array((np.ones(len(left)), (left, right)), shape=(20, 20))
    expected = csgraph.connected_components(graph, directed=False)[1]
    assert (
        pd.factorize(connected_components(left, right, 20))[0] == pd.factorize(expected)[0]
    ).all()


def test_the_sample_stands_for_the_contested_pairs_and_keeps_the_labelled(whole, as_if_large):
    evidence, initial = whole.evidence, initial_log_odds(whole.evidence)
    contested = sampling.contested_pairs(evidence, initial, table.SAMPLED_FLOOR)
    labelled = np.array([np.argmin(contested), np.argmax(contested)])
    labels = Labels(np.sort(labelled), np.ones(2, bool), np.ones(2, int))
    drawn = [table.sampled_table(evidence, labels, seed) for seed in range(20)]
    assert max(len(each.pairs) for each in drawn) < 0.7 * contested.sum()
    assert all((each.weights[np.isin(each.pairs, labelled)] == [1, 1]).all() for each in drawn)
    assert np.mean([each.weights.sum() for each in drawn]) == pytest.approx(contested.sum(), 0.03)


def test_a_fit_on_a_sample_gives_nearly_the_same_links(people, whole, as_if_large):
    run = link(people.a, people.b, cardinality="one-to-one")
    assert len(run.decisions.resolution.pairs) < len(run.evidence.keys) / 5
    assert len(pairs_of(run.links()) ^ pairs_of(whole.links())) < 0.02 * len(whole.links())


def test_verdicts_reach_pairs_that_are_not_on_the_shortlist(people, whole, as_if_large):
    free = [
        side["id"][~side["id"].isin(whole.links()[name])]
        for side, name in [(people.a, "id_a"), (people.b, "id_b")]
    ]
    compared = whole.roster.pairs(whole.evidence.keys).assign(
        odds=whole.scores.log_odds(whole.evidence)
    )
    hopeless = compared[compared["id_a"].isin(free[0]) & compared["id_b"].isin(free[1])].nsmallest(
        1, "odds"
    )
    others = [
        ids[~ids.isin(hopeless[name])].iloc[0]
        for ids, name in zip(free, ["id_a", "id_b"], strict=True)
    ]
    verdicts = pd.concat(
        [hopeless[["id_a", "id_b"]], pd.DataFrame([others], columns=["id_a", "id_b"])] * 2
    )
    run = whole.refit(verdicts.assign(verdict="match"))
    assert pairs_of(run.links().query("decision == 'clerk'")) == pairs_of(verdicts)
    assert not pairs_of(run.review_batch(50)) & pairs_of(verdicts)
    assert run.audit_sample(100)["task"].nunique() == 100
