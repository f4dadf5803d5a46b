"""Match probabilities when pairs that share a record compete for it (Scanu 2.2, 7.3)."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from linkage_core.arrays import Floats, Ints, compiled
from linkage_core.layout import Layout
from linkage_core.spec import Cardinality

NEGLIGIBLE = -12.0
"""Log-odds below which a pair takes no part in the competition."""
LARGEST_LOG_ODDS = 150.0
LARGEST_EXACT_SIDE = 10


def prior_log_odds(matches: float, layout: Layout, cardinality: Cardinality) -> float:
    """The log-odds of one more match, before looking at the pair."""
    if cardinality == "many-to-many":
        return float(np.log(matches / max(layout.all_pairs - matches, 1)))
    free_a, free_b = max(layout.size_a - matches, 0) + 1, max(layout.size_b - matches, 0) + 1
    choices_a = layout.size_a if cardinality == "one-to-many" else free_a
    choices_b = layout.size_b if cardinality == "many-to-one" else free_b
    return float(np.log(matches / (choices_a * choices_b)))


def compete(
    left: Ints, right: Ints, log_odds: Floats, cardinality: Cardinality, *, exact: bool = True
) -> Floats:
    """Each pair's posterior log-odds, given those that it would have without rivals.

    Belief propagation is overconfident on short loops, which is what twins are, so with `exact`
    small knots of rivals are enumerated.
    """
    posterior = np.array(log_odds, float)
    live = np.flatnonzero(log_odds > NEGLIGIBLE)
    if cardinality == "many-to-many" or not len(live):
        return posterior
    left, right = left[live], right[live]
    odds = np.exp(np.minimum(posterior[live], LARGEST_LOG_ODDS))
    records = int(max(left.max(), right.max())) + 1
    if cardinality != "one-to-one":
        [single] = single_sides(left, right, cardinality)
        posterior[live] = np.log(odds * _free(single, odds, records))
        return posterior
    free_right: Floats = np.ones(len(odds))
    for _ in range(30 if exact else 8):
        free_left = _free(left, odds * free_right, records)
        free_right = _free(right, odds * free_left, records)
    free_left = _free(left, odds * free_right, records)
    posterior[live] = np.log(odds * free_left * free_right)
    if exact:
        claims = odds * free_right, odds * free_left
        pairs, exact_log_odds = _enumerate_knots(left, right, odds, claims, records)
        posterior[live[pairs]] = exact_log_odds
    return posterior


def rival_shares(
    left: Ints, right: Ints, posterior: Floats, pairs: Ints, cardinality: Cardinality
) -> sparse.csr_array:
    """A row for each of `pairs`: 1 for itself, less each rival's chance of winning in its place."""
    own = sparse.csr_array(
        (np.ones(len(pairs)), (np.arange(len(pairs)), pairs)), shape=(len(pairs), len(left))
    )
    rivals, records = sparse.csr_array(own.shape), int(max(left.max(), right.max())) + 1
    likely = np.flatnonzero(posterior > NEGLIGIBLE)
    for side in single_sides(left, right, cardinality):
        claims = (expit(posterior[likely]), (side[likely], likely))
        rivals += sparse.csr_array(claims, shape=(records, len(left)))[side[pairs]]
    rivals -= rivals * own
    total = np.maximum(rivals.sum(axis=1), expit(-posterior[pairs])) + 1e-12
    return sparse.csr_array(own - rivals * (1 / total[:, None]))


def single_sides(left: Ints, right: Ints, cardinality: Cardinality) -> list[Ints]:
    """The sides whose records can have one link at most."""
    partners_of_right, partners_of_left = cardinality.split("-to-")
    return [left] * (partners_of_left == "one") + [right] * (partners_of_right == "one")


@compiled
def _free(record: Ints, claims: Floats, records: int) -> Floats:
    """For each pair, the chance that no other pair takes its record.

    The largest claim is kept apart from the sum, so that taking it away loses no digits.
    """
    largest, rest = np.zeros(records), np.ones(records)
    for pair in range(len(record)):
        at = record[pair]
        rest[at] += min(claims[pair], largest[at])
        largest[at] = max(claims[pair], largest[at])
    free = np.empty(len(record))
    for pair in range(len(record)):
        at = record[pair]
        free[pair] = 1 / (rest[at] + (largest[at] - claims[pair]))
    return free


def _enumerate_knots(
    left: Ints, right: Ints, odds: Floats, claims: tuple[Floats, Floats], records: int
) -> tuple[Ints, Floats]:
    """Exact log-odds within each small group of serious rivals that holds a loop."""
    best = np.ones(records)
    np.maximum.at(best, left, odds)
    np.maximum.at(best, right, odds)
    serious = odds > 1e-4 * np.sqrt(best[left] * best[right])
    # The other pairs enter through their messages, as a greater weight for staying unlinked.
    unlinked = np.ones(records)
    for side, claim in zip((left, right), claims, strict=True):
        unlinked += np.bincount(side[~serious], claim[~serious], records)
    pairs = np.flatnonzero(serious)
    graph = sparse.coo_array((odds[pairs], (left[pairs], right[pairs])), shape=(records, records))
    groups, group = connected_components(graph, directed=False)
    members = np.bincount(group)
    has_loop = np.bincount(group[left[pairs]], minlength=groups) >= members
    pairs = pairs[(has_loop & (members <= 4 * LARGEST_EXACT_SIDE))[group[left[pairs]]]]
    pairs = pairs[np.argsort(group[left[pairs]], kind="stable")]
    starts = np.flatnonzero(np.diff(group[left[pairs]], prepend=-1, append=-1))
    scaled = odds[pairs] / (unlinked[left[pairs]] * unlinked[right[pairs]])
    log_odds = _exact_log_odds(left[pairs], right[pairs], scaled, starts)
    return pairs[np.isfinite(log_odds)], log_odds[np.isfinite(log_odds)]


@compiled
def _exact_log_odds(left: Ints, right: Ints, odds: Floats, starts: Ints) -> Floats:
    """Sum over all matchings of each group, row by row, keeping track of the columns taken."""
    result = np.full(len(odds), np.nan)
    for group in range(len(starts) - 1):
        first, last = starts[group], starts[group + 1]
        row, rows = _numbered(left[first:last])
        column, columns = _numbered(right[first:last])
        if columns > rows:
            row, rows, column, columns = column, columns, row, rows
        if columns > LARGEST_EXACT_SIDE:
            continue
        subsets = 1 << columns
        weights = np.zeros((rows, columns))
        for pair in range(last - first):
            weights[row[pair], column[pair]] = odds[first + pair]
        before, after = np.zeros((rows + 1, subsets)), np.ones((rows + 1, subsets))
        before[0, 0] = 1
        for step in range(rows):
            back = rows - 1 - step
            for taken in range(subsets):
                before[step + 1, taken] += before[step, taken]
                after[back, taken] = after[back + 1, taken]
                for at in range(columns):
                    if not taken >> at & 1:
                        then = taken | 1 << at
                        before[step + 1, then] += before[step, taken] * weights[step, at]
                        after[back, taken] += weights[back, at] * after[back + 1, then]
        for pair in range(last - first):
            step, linked, unlinked = row[pair], 0.0, 0.0
            for taken in range(subsets):
                unlinked += before[step, taken] * after[step + 1, taken]
                for at in range(columns):
                    if not taken >> at & 1:
                        way = before[step, taken] * weights[step, at]
                        way *= after[step + 1, taken | 1 << at]
                        linked += way * (at == column[pair])
                        unlinked += way * (at != column[pair])
            result[first + pair] = np.log(linked) - np.log(unlinked)
    return result


@compiled
def _numbered(records: Ints) -> tuple[Ints, int]:
    """Number the few distinct records from 0."""
    numbers, count = np.empty(len(records), np.int64), 0
    for at in range(len(records)):
        earlier = 0
        while records[earlier] != records[at]:
            earlier += 1
        numbers[at] = numbers[earlier] if earlier < at else count
        count += earlier == at
    return numbers, count
