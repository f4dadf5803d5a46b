"""Competition between the pairs of a record, among any number of sources.

A record has at most one match in each source that is free of duplicates. So its pairs compete only
with its other pairs in the same source, and each two sources are a matching problem of their own.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from linkage_core.base.arrays import Bools, Floats, Ints, split_keys
from linkage_core.matching.marginals import (
    LARGEST_LOG_ODDS,
    NEGLIGIBLE,
    match_marginals,
    single_sides,
)
from linkage_core.reading.sources import Sources
from linkage_core.spec import Exclusive

TIE = 1e-6
KNEE = 50.0
"""Log-odds beyond this are squeezed, in their order, into as much again."""
SURE_ALONE = 10.0
"""The log-odds that rivals must have on their own to be taken for copies of one record."""


def squeezed(log_odds: Floats) -> Floats:
    """So that products of odds stay finite, and every verdict outweighs them."""
    result, large = np.array(log_odds, float), np.flatnonzero(log_odds > KNEE)
    result[large] = 2 * KNEE - KNEE**2 / log_odds[large]
    return result


def has_claims(sources: Sources) -> bool:
    """Whether there are many sources, of which some are free of duplicates."""
    return sources.is_clustered and not all(sources.has_duplicates)


def claims(keys: Ints, sources: Sources) -> tuple[Ints, Ints]:
    """Two numbers for each pair, of which it shares one with each of its rivals."""
    records = np.array(split_keys(keys), np.int64)
    own = sources.source_of[records]
    has_rivals = ~np.array(sources.has_duplicates)[own[::-1]] & (own[0] != own[1])
    apart = -1 - np.arange(records.size).reshape(records.shape)
    claimed = np.where(has_rivals, records * len(sources) + own[::-1], apart)
    left, right = np.split(pd.factorize(claimed.ravel())[0].astype(np.int32), 2)
    return left, right


def among_rivals(keys: Ints, log_odds: Floats, sources: Sources, *, exact: bool = True) -> Floats:
    """Each pair's marginal log-odds, for any number of sources."""
    if not has_claims(sources):
        return match_marginals(*split_keys(keys), log_odds, sources.exclusive, exact=exact)
    posterior, live = np.array(log_odds, float), np.flatnonzero(log_odds > NEGLIGIBLE)
    posterior[live] = match_marginals(
        *claims(keys[live], sources), log_odds[live], (True, True), exact=exact
    )
    return posterior


def is_taken(keys: Ints, links: Ints, sources: Sources) -> list[Bools]:
    """For each side on which pairs compete, those that have one of these links as a rival."""
    both = np.append(keys, links)
    if has_claims(sources):
        sides = list(claims(both, sources))
    else:
        sides = list(single_sides(*split_keys(both), sources.exclusive))
    return [np.isin(side[: len(keys)], side[len(keys) :]) for side in sides]


def before_clustering(keys: Ints, log_odds: Floats, net_votes: Ints, sources: Sources) -> Floats:
    """The same, where clerks' matches outweigh their rivals. Tied copies are just above even odds,
    which leaves the choice of one to the clustering."""
    held = np.select(
        [net_votes > 0, net_votes < 0], [LARGEST_LOG_ODDS, -np.inf], squeezed(log_odds)
    )
    posterior, sure = among_rivals(keys, held, sources), np.flatnonzero(held > SURE_ALONE)
    tied = tied_copies(*claims(keys[sure], sources), held[sure], posterior[sure], (True, True))
    posterior[sure[tied]] = TIE
    return np.where(net_votes == 0, posterior, log_odds)


def tied_copies(
    left: Ints, right: Ints, own: Floats, posterior: Floats, exclusive: Exclusive
) -> Ints:
    """The pairs of a record whose match is in the other file several times, with equal odds.

    None of them is likelier than not, but together they are, and one is as good as another.
    """
    pairs = np.flatnonzero((own > SURE_ALONE) & (posterior <= TIE) & (posterior > -SURE_ALONE))
    is_tied = np.zeros(len(pairs), bool)
    for records in single_sides(left[pairs], right[pairs], exclusive):
        tie = np.unique([records, own[pairs]], axis=1, return_inverse=True)[1].ravel()
        is_tied |= np.bincount(tie, expit(posterior[pairs]))[tie] > 0.75
    return pairs[is_tied]
