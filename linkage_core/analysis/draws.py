"""Sets of links drawn from the posterior, for multiple imputation."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from linkage_core.analysis.chances import Chances, chances_of
from linkage_core.base.arrays import Bools, Floats, Ints, compiled, split_keys, stable_order
from linkage_core.base.errors import refusal
from linkage_core.linkage.run import Run

DRAWS, MOST_DRAWS = 20, 200
WHOLE = 2**30
"""A probability of 1. Whole numbers keep each record's sum exact."""


def link_draws(run: Run, draws: int = DRAWS, seed: int = 0) -> pd.DataFrame:
    """draw (from 1), id_a and id_b: a row for each link of each draw."""
    return pd.concat(draw_tables(run, draws, seed), ignore_index=True)


def draw_tables(run: Run, draws: int, seed: int) -> Iterator[pd.DataFrame]:
    for number, keys in enumerate(drawn_keys(run, draws, seed), 1):
        yield run.roster.pairs(keys).assign(draw=number)[["draw", "id_a", "id_b"]]


def drawn_keys(run: Run, draws: int, seed: int) -> Iterator[Ints]:
    """A sampler's own draws, evenly spaced. For other methods they are drawn here."""
    if not 2 <= draws <= MOST_DRAWS or seed < 0:
        raise refusal("draws_out_of_range", most=MOST_DRAWS)
    chances = chances_of(run)
    if run.imported or not hasattr(run.model, "draws"):
        return (np.sort(chances.keys[kept]) for kept in draw_matchings(chances, draws, seed))
    own = run.model.draws()
    if draws > len(own):
        raise refusal("too_few_draws_kept", count=len(own))
    spaced = np.linspace(0, len(own) - 1, draws).round().astype(int)
    ruled = chances.keys[
        chances.is_link & np.isin(chances.keys, run.tally.keys[run.tally.lead > 0])
    ]
    return (_with_ruled(run.evidence.keys[own[at]], ruled, chances) for at in spaced)


def _with_ruled(keys: Ints, ruled: Ints, chances: Chances) -> Ints:
    """A sampler knows nothing of the matches that clerks found outside the compared pairs."""
    is_free = np.ones(len(keys), bool)
    for records, taken, exclusive in zip(
        split_keys(keys), split_keys(ruled), chances.is_exclusive, strict=True
    ):
        if exclusive:
            is_free &= ~np.isin(records, taken)
    return np.union1d(keys[is_free], ruled)


def draw_matchings(chances: Chances, draws: int, seed: int) -> Iterator[Bools]:
    """Independent draws that keep the cardinality, each pair in with exactly its probability."""
    pairs = np.arange(len(chances.keys))
    # A record that may have many matches counts as a new record in each of its pairs.
    left, right = (
        np.unique(records, return_inverse=True)[1] if exclusive else pairs
        for records, exclusive in zip(split_keys(chances.keys), chances.is_exclusive, strict=True)
    )
    ends = np.append(left, right + left.max(initial=-1) + 1)
    mass = (chances.probability * WHOLE).astype(np.int64)
    spare = np.maximum(WHOLE - np.bincount(ends, np.tile(mass, 2)), 0).astype(np.int64)
    pairs_of, counts = np.tile(pairs, 2)[stable_order(ends)].astype(np.int64), np.bincount(ends)
    starts, both_ends = np.cumsum(counts) - counts, ends.reshape(2, -1).sum(axis=0)
    rng = np.random.default_rng(seed)
    for _ in range(draws):
        rounded, coins = mass.copy(), rng.random(len(mass) + len(spare))
        _round(rounded, spare.copy(), both_ends, pairs_of.copy(), starts, counts.copy(), coins)
        yield rounded == WHOLE


@compiled
def _round(
    mass: Ints, spare: Ints, ends: Ints, pairs_of: Ints, starts: Ints, counts: Ints, coins: Floats
) -> None:
    """Dependent rounding on a bipartite graph. `spare` is a record's chance of no match.

    Walk along undecided pairs, round a loop or between two records with something to spare. Shift
    mass between the odd and the even steps until one of them is decided, in the direction that a
    coin picks. The coin's bias leaves every expectation as it was.
    """
    steps, place = np.zeros(len(spare) + 1, np.int64), np.full(len(spare), -1)
    visited, tossed = np.zeros(len(spare) + 1, np.int64), 0
    for origin in range(len(spare)):
        first = origin
        while True:
            record, length, loop = first, 0, -1
            while loop < 0:
                visited[length], place[record] = record, length
                if length and 0 < spare[record] < WHOLE:
                    break
                found, at = -1, counts[record] - 1
                while at >= 0 and found < 0:
                    pair = pairs_of[starts[record] + at]
                    if not 0 < mass[pair] < WHOLE:
                        counts[record] -= 1
                        pairs_of[starts[record] + at] = pairs_of[starts[record] + counts[record]]
                    elif not length or pair != steps[length - 1]:
                        found = pair
                    at -= 1
                if found < 0:
                    break
                steps[length], record = found, ends[found] - record
                length, loop = length + 1, place[record]
            for at in range(length + (loop < 0)):
                place[visited[at]] = -1
            if not length:
                break
            if loop < 0 and first == origin and not 0 < spare[first] < WHOLE:
                first = record
                continue
            begin, up, down = max(loop, 0), WHOLE, WHOLE
            for at in range(begin, length):
                room = mass[steps[at]] if (at - begin) % 2 else WHOLE - mass[steps[at]]
                up, down = min(up, room), min(down, WHOLE - room)
            if loop < 0:
                for room in (spare[first], spare[record] if length % 2 else WHOLE - spare[record]):
                    up, down = min(up, room), min(down, WHOLE - room)
            shift = up if coins[tossed] * (up + down) < down else -down
            for at in range(begin, length):
                mass[steps[at]] += -shift if (at - begin) % 2 else shift
            if loop < 0:
                spare[first] -= shift
                spare[record] -= shift if length % 2 else -shift
            first, tossed = origin, tossed + 1
