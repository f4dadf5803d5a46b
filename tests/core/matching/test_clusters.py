from itertools import combinations, compress, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from linkage_core.base.arrays import pair_keys, split_keys
from linkage_core.deciding.likeliest import link_likeliest
from linkage_core.matching.clusters import cluster
from linkage_core.matching.rivals import among_rivals
from linkage_core.reading.sources import Sources


def arrays(pairs):
    left, right = np.array(list(pairs)).T
    log_odds, net_votes = np.array(list(pairs.values())).T
    return pair_keys(left, right), log_odds.astype(float), net_votes.astype(int)


def linked(resolution):
    return set(zip(*split_keys(resolution.link_keys), strict=True))


scored = st.tuples(st.integers(-12, 25), st.sampled_from([0, 0, 0, 1, -1]))


def test_two_clusters_do_not_chain_through_one_pair():
    within = {pair: (12, 0) for group in ([0, 1, 2], [3, 4, 5]) for pair in combinations(group, 2)}
    assert linked(cluster(*arrays(within | {(2, 3): (6, 0)}), Sources.of([6]))) == set(within)


def test_a_weak_pair_is_linked_when_both_records_belong_with_a_third():
    pairs = {(0, 1): (12, 0), (1, 2): (12, 0), (0, 2): (-3, 0)}
    assert linked(cluster(*arrays(pairs), Sources.of([3]))) == set(pairs)


@given(st.dictionaries(st.sampled_from(list(combinations(range(7), 2))), scored, min_size=1))
def test_clusters_are_transitive_and_never_hold_records_kept_apart(pairs):
    resolution = cluster(*arrays(pairs), Sources.of([7]))
    links = linked(resolution)
    assert (
        len(links) == len(resolution.link_keys) == resolution.pair_counts[resolution.is_link].sum()
    )
    for trio in combinations(range(7), 3):
        assert sum(pair in links for pair in combinations(trio, 2)) != 2
    assert not links & {pair for pair, (_, ruling) in pairs.items() if ruling < 0}
    if all(ruling >= 0 for _, ruling in pairs.values()):
        assert links >= {pair for pair, (_, ruling) in pairs.items() if ruling > 0}


@given(st.dictionaries(st.tuples(st.integers(0, 4), st.integers(5, 9)), scored, min_size=1))
def test_assignment_gives_a_record_one_link_at_most(pairs):
    links = linked(link_likeliest(*arrays(pairs), (True, True)))
    assert len({record for pair in links for record in pair}) == 2 * len(links)
    assert not links & {pair for pair, (_, ruling) in pairs.items() if ruling < 0}


def test_a_tie_between_weak_rivals_links_neither():
    assert not linked(link_likeliest(*arrays({(0, 2): (4, 0), (1, 2): (4, 0)}), (True, True)))


@pytest.mark.parametrize("copies", [2, 3, 7])
def test_one_of_several_sure_copies_is_linked_with_its_share_of_the_probability(copies):
    resolution = link_likeliest(*arrays({(at, 9): (20, 0) for at in range(copies)}), (True, True))
    assert len(linked(resolution)) == 1
    assert np.allclose(resolution.probability, 1 / copies)


def test_huge_log_odds_keep_their_order():
    assert linked(link_likeliest(*arrays({(0, 2): (120, 0), (1, 2): (300, 0)}), (True, True))) == {
        (1, 2)
    }


def test_pairs_compete_only_within_a_source_that_is_free_of_duplicates():
    sources = Sources(((0, 2), (1, 2), (2, 2)), (False, False, True))
    pairs = [x for x in combinations(range(6), 2) if x[0] // 2 != x[1] // 2 or x == (4, 5)]
    log_odds = np.random.default_rng(0).normal(0, 2, len(pairs))
    weights, total = np.zeros(len(pairs)), 0
    for chosen in map(np.array, product([False, True], repeat=len(pairs))):
        ends = [end for x in compress(pairs, chosen) for end in (x, x[::-1])]
        claimed = [(record, other // 2) for record, other in ends if other < 4]
        if len(claimed) == len(set(claimed)):
            weight = np.exp(log_odds @ chosen)
            weights, total = weights + weight * chosen, total + weight
    found = among_rivals(pair_keys(*np.array(pairs).T), log_odds, sources)
    assert expit(found) == pytest.approx(weights / total, abs=1e-3)
