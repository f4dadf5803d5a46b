"""What the verdicts say about each pair."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkage_core.arrays import Ints, positions_in
from linkage_core.errors import InputError
from linkage_core.models.protocol import Labels
from linkage_core.roster import Roster

VOTES = {"match": 1, "non_match": -1, "unsure": 0}
COLUMNS = ["id_a", "id_b", "verdict"]


@dataclass(frozen=True, eq=False)
class Tally:
    votes: Ints
    """Every verdict in the order given: 1 for match, -1 for non-match, 0 for unsure."""
    keys: Ints
    """The pairs that have a verdict, sorted."""
    lead: Ints
    """For each pair, its match verdicts less its non-match verdicts."""
    decided: Ints
    """For each pair, its verdicts other than unsure."""
    looks: Ints

    def labels(self, candidates: Ints) -> Labels:
        pairs = positions_in(candidates, self.keys)
        usable = (pairs >= 0) & (self.lead != 0)
        return Labels(pairs[usable], self.lead[usable] > 0, np.abs(self.lead[usable]))


def read_votes(verdicts: pd.DataFrame) -> Ints:
    if lacking := [column for column in COLUMNS if column not in verdicts.columns]:
        raise InputError(
            f'The verdicts have no column "{lacking[0]}". They need {", ".join(COLUMNS)}.'
        )
    words = verdicts["verdict"].astype("str").str.strip().str.lower()
    votes = words.str.replace(r"[- ]", "_", regex=True).map(VOTES)
    if votes.isna().any():
        raise InputError(f'"{words[votes.isna()].iloc[0]}" is no verdict. Use {", ".join(VOTES)}.')
    return votes.to_numpy(dtype=np.int64)


def count_verdicts(verdicts: pd.DataFrame | None, roster: Roster) -> Tally:
    if verdicts is None or verdicts.empty:
        return Tally(*np.zeros((5, 0), np.int64))
    votes = read_votes(verdicts)
    keys, pair = np.unique(roster.keys_of(verdicts), return_inverse=True)
    lead, decided = (np.bincount(pair, x).astype(np.int64) for x in (votes, np.abs(votes)))
    return Tally(votes, keys, lead, decided, np.bincount(pair))
