"""Links between two files, from log-odds that have competed already."""

import numpy as np

from linkage_core.arrays import Floats, Ints, split_keys
from linkage_core.deciding.assignment import assign
from linkage_core.deciding.resolution import Resolution
from linkage_core.models.competition import single_sides
from linkage_core.spec import Cardinality


def adopt(keys: Ints, posterior: Floats, rulings: Ints, cardinality: Cardinality) -> Resolution:
    """Rivals do not compete again, but a record still gets no more links than it may have."""
    sides = single_sides(*split_keys(keys), cardinality)
    claims = np.flatnonzero((rulings > 0) | ((posterior > 0) & (rulings == 0)))
    claims = claims[np.lexsort((-posterior[claims], -rulings[claims]))]
    winners = claims
    for records in sides:
        winners = winners[np.sort(np.unique(records[winners], return_index=True)[1])]
    held, losers = posterior.copy(), np.setdiff1d(claims, winners)
    held[losers] = 0
    for records in sides:
        held[np.isin(records, records[winners[rulings[winners] > 0]]) & (rulings == 0)] = -np.inf
    rulings = rulings.copy()
    rulings[losers[rulings[losers] > 0]] = -1
    return assign(keys, held, rulings, "many-to-many")
