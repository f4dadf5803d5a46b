"""Links between two files: the pairs whose marginal probability of a match is above a half."""

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Floats, Ints, split_keys
from linkage_core.deciding.adoption import uncontested
from linkage_core.matching.marginals import LARGEST_LOG_ODDS, match_marginals, single_sides
from linkage_core.matching.resolution import Resolution
from linkage_core.matching.rivals import KNEE, TIE, squeezed, tied_copies
from linkage_core.spec import Exclusive

OUTVOTED = 2 * KNEE + 5
"""The log-odds of a match whose rival has more verdicts: above a model's, below the rival's."""


def link_likeliest(
    keys: Ints, log_odds: Floats, net_votes: Ints, exclusive: Exclusive
) -> Resolution:
    """A pair that clerks have matched gets log-odds above any that a model can give."""
    left, right = split_keys(keys)
    held, ruled = squeezed(log_odds), np.flatnonzero(net_votes)
    # Where clerks matched a record twice, more verdicts win, and then the model's preference.
    matched = held[ruled].clip(-10, 10) + LARGEST_LOG_ODDS - 10 - 20 / np.abs(net_votes[ruled])
    for records in single_sides(left[ruled], right[ruled], exclusive):
        most = pd.Series(net_votes[ruled]).groupby(records).transform("max").to_numpy()
        matched[net_votes[ruled] < most] = OUTVOTED
    held[ruled] = np.where(net_votes[ruled] > 0, matched, -np.inf)
    posterior = match_marginals(left, right, held, exclusive)
    is_claimed = posterior > TIE
    is_claimed[tied_copies(left, right, held, posterior, exclusive)] = True
    # Approximate probabilities can also put two rivals above a half. The likelier one stays.
    is_link = uncontested(keys, is_claimed, posterior, np.zeros_like(net_votes), exclusive)
    links, everyone = np.flatnonzero(is_link), np.arange(len(keys))
    return Resolution(
        pairs=everyone,
        log_odds=posterior,
        pair_counts=np.ones(len(keys), np.int32),
        is_link=is_link,
        link_keys=keys[links],
        link_units=links,
        unit_of=everyone,
    )
