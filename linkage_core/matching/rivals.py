"""Competition among more than two sources.

A record has at most one match in each source that is free of duplicates. So its pairs compete only
with its other pairs in the same source, and each two sources are a matching problem of their own.
"""

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Floats, Ints, split_keys
from linkage_core.matching.marginals import NEGLIGIBLE, match_marginals
from linkage_core.reading.sources import Sources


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
    if not sources.is_clustered or all(sources.has_duplicates):
        return match_marginals(*split_keys(keys), log_odds, sources.exclusive, exact=exact)
    posterior, live = np.array(log_odds, float), np.flatnonzero(log_odds > NEGLIGIBLE)
    posterior[live] = match_marginals(
        *claims(keys[live], sources), log_odds[live], (True, True), exact=exact
    )
    return posterior
