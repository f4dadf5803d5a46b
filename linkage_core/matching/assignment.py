"""Jaro's assignment: the one-to-one set of links with the greatest total weight (Scanu 5.2)."""

import numpy as np
from scipy import sparse

from linkage_core.base.arrays import Bools, Floats, Ints
from linkage_core.matching.components import connected_components
from linkage_core.matching.marginals import single_sides
from linkage_core.spec import Exclusive

STEPS = 2**16
"""Weights are rounded to this many steps a unit, since the solver can cycle on near ties."""
PAIRS_AT_ONCE = 2_000
"""The solver takes quadratic time, so it is given a few separate contests at a time."""


def heaviest_links(left: Ints, right: Ints, weights: Floats) -> Ints:
    """Their positions, in order. A record may stay unlinked, so no weight is 0 or less."""
    pairs = np.flatnonzero(weights > 0)
    rows, columns = (np.unique(side[pairs], return_inverse=True)[1] for side in (left, right))
    is_alone = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
    rivals = pairs[~is_alone]
    if not len(rivals):
        return pairs
    rows, columns, size = rows[~is_alone], columns[~is_alone] + len(pairs), 2 * len(pairs)
    contest = np.unique(connected_components(rows, columns, size)[rows], return_inverse=True)[1]
    part = (np.cumsum(np.bincount(contest)) // PAIRS_AT_ONCE)[contest]
    order = np.argsort(part, kind="stable")
    parts = np.split(rivals[order], np.flatnonzero(np.diff(part[order])) + 1)
    won = [each[_solve(left[each], right[each], weights[each])] for each in parts]
    return np.sort(np.concatenate([pairs[is_alone], *won]))


def _solve(left: Ints, right: Ints, weights: Floats) -> Bools:
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching  # Slow to import.

    rows, columns = (np.unique(side, return_inverse=True)[1] for side in (left, right))
    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    gains, own = np.ceil(weights * STEPS), np.arange(height)
    # Each row has a column of its own, which stands for no link.
    costs = sparse.csr_array(
        (
            gains.max() + 1 - np.append(gains, np.zeros(height)),
            (np.append(rows, own), np.append(columns, width + own)),
        )
    )
    partner = min_weight_full_bipartite_matching(costs)[1]
    is_link: Bools = partner[rows] == columns
    return is_link


def after_assignment(
    left: Ints, right: Ints, log_odds: Floats, net_votes: Ints, exclusive: Exclusive
) -> Floats:
    """An assigned pair keeps its log-odds. Its rivals are left with their odds against it."""
    sides = single_sides(left, right, exclusive)
    is_free = net_votes == 0
    for records in sides:
        is_free &= ~np.isin(records, records[net_votes > 0])
    # A side that may repeat its records constrains nothing: there each pair stands alone.
    apart = np.arange(len(left))
    one, other = [*sides, apart, apart][:2]
    links = heaviest_links(one, other, np.where(is_free, log_odds, 0))
    held = np.array(log_odds, float)
    for records in sides:
        best = np.zeros(int(records.max(initial=0)) + 1)
        best[records[links]] = log_odds[links]
        held -= best[records]
    held = np.minimum(held, 0)
    held[links] = log_odds[links]
    return np.where(net_votes == 0, held, log_odds)
