"""What the verdicts say about each pair."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Ints, positions_in, split_keys
from linkage_core.base.errors import refusal
from linkage_core.models.protocol import Labels
from linkage_core.reading.record_index import RecordIndex
from linkage_core.reading.sources import Sources

VOTES = {"match": 1, "non_match": -1, "unsure": 0}
COLUMNS = ["id_a", "id_b", "verdict"]
FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
FINAL_LEAD = 3
"""A final verdict weighs as this many, or more if that is needed to outweigh every other pair."""


@dataclass(frozen=True, eq=False)
class Tally:
    votes: Ints
    """The verdicts that count towards the budget and the stop rule, in the order given:
    1 for match, -1 for non-match, 0 for unsure."""
    keys: Ints
    """The pairs that have a verdict, sorted."""
    lead: Ints
    """For each pair, its match verdicts less its non-match verdicts."""
    decided: Ints
    """For each pair, its verdicts other than unsure."""
    looks: Ints
    given: int = 0
    """All the verdicts, counted or not."""
    finals: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The pairs that have a final verdict, sorted."""
    overrides: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """Those of them that review never asked about: their first verdict is final and not counted.

    They were picked for being wrong, so a model that learnt from them would get worse.
    """

    def among(self, kept: Bools) -> "Tally":
        """With the verdicts on some of its pairs. The budget that was spent stays spent."""
        by_pair = {x: getattr(self, x)[kept] for x in ("keys", "lead", "decided", "looks")}
        lists = {
            x: np.intersect1d(getattr(self, x), by_pair["keys"]) for x in ("finals", "overrides")
        }
        return replace(self, **by_pair, **lists)  # type: ignore[arg-type]

    def joined(self, later: "Tally") -> "Tally":
        """With an audit's verdicts, which wait for no second look.

        A final verdict outranks the others on its pair, and a tie leaves the pair as it was.
        """
        later = later.among(later.lead != 0)
        keys = np.union1d(self.keys, later.keys)
        own, new = (positions_in(keys, each.keys) for each in (self, later))
        lead, decided, looks = np.zeros((3, len(keys)), np.int64)
        lead[own], decided[own], looks[own] = self.lead, self.decided, self.looks
        together = np.where(np.isin(later.keys, self.finals), 0, lead[new] + later.lead)
        last_word = np.sign(later.lead) * (np.abs(np.append(lead, later.lead)).max(initial=0) + 1)
        together = np.where(np.isin(later.keys, later.finals), last_word, together)
        lead[new] = np.where(together == 0, lead[new], together)
        decided[new] += later.decided
        looks[new] += FINAL_LEAD
        finals = np.union1d(self.finals, later.finals)
        return replace(self, keys=keys, lead=lead, decided=decided, looks=looks, finals=finals)

    def labels(self, candidates: Ints) -> Labels:
        pairs = positions_in(candidates, self.keys)
        usable = (pairs >= 0) & (self.lead != 0) & ~np.isin(self.keys, self.overrides)
        return Labels(pairs[usable], self.lead[usable] > 0, np.abs(self.lead[usable]))

    def renumbered(self, numbers: Ints, sources: Sources) -> "Tally":
        """With each record's new number. The verdicts on one that has -1 are passed over."""
        left, right = (numbers[side] for side in split_keys(self.keys))
        kept = np.flatnonzero((left >= 0) & (right >= 0))
        keys = sources.keys(left[kept], right[kept])
        kept, keys = kept[np.argsort(keys)], np.sort(keys)
        by_pair = {x: getattr(self, x)[kept] for x in ("lead", "decided", "looks")}
        lists = {
            x: keys[np.isin(self.keys[kept], getattr(self, x))] for x in ("finals", "overrides")
        }
        return replace(self, keys=keys, **by_pair, **lists)  # type: ignore[arg-type]


def answered_rows(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["verdict"].astype("str").fillna("").str.strip() != ""]


def read_votes(verdicts: pd.DataFrame) -> Ints:
    if lacking := [column for column in COLUMNS if column not in verdicts.columns]:
        raise refusal("verdicts_lack_column", column=lacking[0], columns=COLUMNS)
    words = verdicts["verdict"].astype("str").str.strip().str.lower()
    votes = words.str.replace(r"[- ]", "_", regex=True).map(VOTES)
    if votes.isna().any():
        raise refusal("unknown_verdict", value=words[votes.isna()].iloc[0], known=VOTES)
    return votes.to_numpy(dtype=np.int64)


def read_flags(verdicts: pd.DataFrame, column: str, default: bool) -> Bools:
    """An optional column of true and false."""
    if column not in verdicts.columns:
        return np.full(len(verdicts), default)
    words = verdicts[column].astype("str").fillna("").str.strip().str.lower()
    # A column of 0 and 1 that has gaps holds 0.0 and 1.0.
    flags = words.str.removesuffix(".0").map(FLAGS | {"": default})
    if flags.isna().any():
        raise refusal("verdict_flag_invalid", value=words[flags.isna()].iloc[0], column=column)
    return flags.to_numpy(dtype=bool)


def count_verdicts(verdicts: pd.DataFrame | None, roster: RecordIndex) -> Tally:
    """A pair's last `final` verdict outranks its others. One not `counted` spends no budget.

    One that is `outdated`, or on a deleted record, has spent its budget but decides nothing.
    """
    if verdicts is None or verdicts.empty:
        none = np.zeros(0, np.int64)
        return Tally(none, none, none, none, none)
    given, counted = read_votes(verdicts), read_flags(verdicts, "counted", True)
    stands = ~(read_flags(verdicts, "outdated", False) | roster.names_deleted(verdicts))
    verdicts, votes = verdicts[stands], given[stands]
    keys, firsts, pair = np.unique(roster.keys_of(verdicts), return_index=True, return_inverse=True)
    lead, decided = (np.bincount(pair, x).astype(np.int64) for x in (votes, np.abs(votes)))
    looks = np.bincount(pair)

    finals = np.flatnonzero(read_flags(verdicts, "final", False))[::-1]
    settled, last = np.unique(pair[finals], return_index=True)
    weight = max(FINAL_LEAD, np.abs(np.delete(lead, settled)).max(initial=0) + 1)
    lead[settled] = weight * votes[finals[last]]
    decided[settled], looks[settled] = np.abs(lead[settled]), weight
    overrides = keys[np.isin(firsts, finals) & ~counted[stands][firsts]]
    return Tally(given[counted], keys, lead, decided, looks, len(given), keys[settled], overrides)
