from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from linkage_core import InputError, read_dataset
from linkage_core.base.arrays import pair_keys
from linkage_core.deciding.likeliest import link_likeliest
from linkage_core.deciding.tally import count_verdicts
from linkage_core.matching.clusters import cluster
from linkage_core.reading.pair_names import (
    PairName,
)
from linkage_core.reading.record_index import RecordIndex
from linkage_core.reading.sources import Sources
from linkage_core.review.agreement import measure_agreement
from linkage_core.review.disputes import find_disputes
from linkage_core.review.grouping import spanning_pairs


def tally(*rows):
    roster = RecordIndex.of([read_dataset(pd.DataFrame({"id": list("abcd"), "x": list("wxyz")}))])
    columns = ["id_a", "id_b", "verdict", "final", "counted"]
    return count_verdicts(pd.DataFrame(rows, columns=columns), roster)


def test_the_last_final_verdict_outweighs_any_number_of_others():
    found = tally(
        ("a", "b", "match", "True", "False"),
        ("a", "b", "non_match", "True", "False"),
        *[("a", "b", "match", "", "")] * 5,
        *[("a", "c", "match", "false", "true")] * 4,
    )
    assert found.lead.tolist() == [-5, 4]
    assert (len(found.votes), found.given) == (9, 11)
    with pytest.raises(InputError, match='"maybe" in the column "final"'):
        tally(("a", "b", "match", "maybe", ""))


def test_kappa_of_a_table_worked_by_hand():
    # 70% agree and chance gives 0.5 × 0.6 + 0.5 × 0.4, so kappa is 0.2 / 0.5.
    answers = [("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "n")] * 15
    found = measure_agreement(answers)
    assert (found.pairs, found.share, found.kappa) == pytest.approx((50, 0.7, 0.4))
    assert measure_agreement([("y", "y")]).kappa is None


def test_a_record_matched_twice_is_a_dispute_only_where_the_cardinality_forbids_it():
    said = [("a", "x", True), ("a", "y", False), ("b", "z", False)]
    verdicts = [(PairName("a", one, "b", other), "match", final) for one, other, final in said]
    assert find_disputes(verdicts, exclusive=(True, False)) == {verdicts[1][0]: "one_to_one"}
    assert find_disputes(verdicts, exclusive=(False, True)) == {}


def test_a_chain_between_two_records_of_a_duplicate_free_source_is_a_dispute():
    chain = [PairName("a", "1", "b", "1"), PairName("b", "1", "c", "1")]
    chain.append(PairName("a", "2", "c", "1"))
    verdicts = [(pair, "match", False) for pair in [*chain, PairName("b", "1", "d", "1")]]
    found = find_disputes(verdicts, transitive=True, duplicate_free="ab")
    assert found == dict.fromkeys(chain, "same_source")
    assert find_disputes(verdicts, transitive=True, duplicate_free="bcd") == {}


@given(st.dictionaries(st.sampled_from(list(combinations(range(6), 2))), st.booleans()))
def test_a_non_match_is_disputed_exactly_when_matches_join_its_records(said):
    verdicts = [
        (PairName("a", str(a), "a", str(b)), "match" if m else "non_match", False)
        for (a, b), m in said.items()
    ]
    graph = np.zeros((6, 6))
    for pair, is_match in said.items():
        graph[pair] = is_match
    _, component = connected_components(graph, directed=False)
    broken = {(a, b) for (a, b), m in said.items() if not m and component[a] == component[b]}
    disputed = {(int(a), int(b)) for _, a, _, b in find_disputes(verdicts, transitive=True)}
    assert {pair for pair in disputed if not said[pair]} == broken
    assert bool(disputed - broken) == bool(broken)


@given(st.lists(st.integers(0, 2), min_size=3, max_size=7), st.data())
def test_the_verdicts_on_a_cluster_give_the_clerks_groups_whatever_the_model_says(groups, data):
    pairs = list(combinations(range(len(groups)), 2))
    likeness, log_odds = (
        data.draw(st.lists(st.floats(-20, 20), min_size=len(pairs), max_size=len(pairs)))
        for _ in range(2)
    )
    asked = data.draw(st.sampled_from(pairs))
    judged = spanning_pairs(groups, [asked], lambda *pair: likeness[pairs.index(pair)])
    assert judged[0] == asked
    kinds = len(set(groups))
    assert len(judged) == len(groups) - kinds + kinds * (kinds - 1) // 2
    net_votes = [(1 if groups[i] == groups[j] else -1) * ((i, j) in judged) for i, j in pairs]
    keys = np.array([i << 32 | j for i, j in pairs])
    links = cluster(
        keys, np.array(log_odds), np.array(net_votes), Sources.of([len(groups)])
    ).link_keys
    assert set(links.tolist()) == {i << 32 | j for i, j in pairs if groups[i] == groups[j]}


@pytest.mark.parametrize("leads", [(2, 1), (3, 1), (3, 2), (9, 8)])
def test_more_verdicts_win_a_record_whatever_the_model_prefers(leads):
    keys = pair_keys(np.array([0, 0]), np.array([1, 2]))
    found = link_likeliest(keys, np.array([-30.0, 300.0]), np.array(leads), (True, True))
    assert found.is_link.tolist() == [True, False]
