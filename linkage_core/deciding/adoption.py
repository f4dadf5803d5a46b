"""Links between two files, from log-odds that have competed already."""

import numpy as np

from linkage_core.base.arrays import Bools, Floats, Ints, split_keys
from linkage_core.matching.marginals import single_sides
from linkage_core.matching.resolution import Resolution
from linkage_core.spec import Exclusive

HOPELESS = -30.0


def adopt(keys: Ints, posterior: Floats, net_votes: Ints, exclusive: Exclusive) -> Resolution:
    """Rivals do not compete again, but a record still gets no more links than it may have."""
    pairs = np.flatnonzero((posterior > HOPELESS) | (net_votes != 0))
    unit_of = np.full(len(keys), -1)
    unit_of[pairs] = np.arange(len(pairs))
    keys, log_odds, net_votes = keys[pairs], posterior[pairs].astype(float), net_votes[pairs]
    is_claimed = np.where(net_votes == 0, log_odds > 0, net_votes > 0)
    is_link = uncontested(keys, is_claimed, log_odds, net_votes, exclusive)
    log_odds[is_claimed & ~is_link] = 0
    is_lost = net_votes < 0
    for records in single_sides(*split_keys(keys), exclusive):
        is_lost |= np.isin(records, records[is_link & (net_votes > 0)]) & ~is_link
    log_odds[is_lost] = -np.inf
    log_odds[is_link & (net_votes > 0)] = np.inf
    links = np.flatnonzero(is_link)
    pair_counts = np.ones(len(pairs), np.int32)
    return Resolution(pairs, log_odds, pair_counts, is_link, keys[links], links, unit_of)


def uncontested(
    keys: Ints, is_claimed: Bools, log_odds: Floats, net_votes: Ints, exclusive: Exclusive
) -> Bools:
    """Of the claims to one record, more verdicts win, and then the higher log-odds."""
    claims, sides = np.flatnonzero(is_claimed), single_sides(*split_keys(keys), exclusive)
    is_shared = np.zeros(len(claims), bool)
    for records in sides:
        is_shared |= np.bincount(claimed := records[claims])[claimed] > 1
    is_link = np.zeros(len(keys), bool)
    is_link[claims[~is_shared]] = True
    claims = claims[is_shared]
    claims = claims[np.lexsort((-log_odds[claims], -net_votes[claims]))]
    while len(claims):
        is_first, is_left = np.ones((2, len(claims)), bool)
        for records in sides:
            _, firsts, record = np.unique(records[claims], return_index=True, return_inverse=True)
            is_first &= firsts[record] == np.arange(len(claims))
        is_link[claims[is_first]] = True
        for records in sides:
            is_left &= ~np.isin(records[claims], records[claims[is_first]])
        claims = claims[is_left & ~is_first]
    return is_link
