"""Error rates by the values of a column, which is where linkage bias shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Ints, split_keys
from linkage_core.base.errors import refusal
from linkage_core.quality.basis import AuditedRun
from linkage_core.quality.findings import interpret
from linkage_core.quality.rates import Rate

MOST_GROUPS = 12
BANDS = 5
MISSING, OTHERS = "(missing)", "(all others)"


@dataclass(frozen=True)
class Subgroup:
    """The pairs with a record in this group. In a deduplication a pair may be in two groups."""

    name: str
    records: int
    linked_share: float
    """Of its records, those that have a link. It is counted, not estimated."""
    fmr: Rate
    fnr: Rate
    missed_match_rate: Rate


def by_subgroup(
    run: AuditedRun, audit: pd.DataFrame | None, values: Sequence[str] | pd.Series, file: int = 0
) -> list[Subgroup]:
    """`values` is a column of the source `file`, counted from 0, in that file's order."""
    basis = run.basis_of(audit)
    sources = basis.evidence.sources
    if len(values) != (size := len(own := sources.members(file))):
        raise refusal("subgroup_column_length", count=len(values), size=size)
    groups = group_values(pd.Series(values))
    group = np.full(sources.records, -1, np.int8)
    group[own] = groups.codes[basis.roster.rows[own]]
    linked, findings = group[np.unique(split_keys(basis.links))], interpret(basis, audit)

    def has_member(code: int, keys: Ints) -> Bools:
        return np.logical_or(*(group[side] == code for side in split_keys(keys)))

    subgroups = []
    for code, name in enumerate(groups.categories):
        records = len(members := np.flatnonzero(group == code))
        pairs = sources.all_pairs - sources.without(members).all_pairs
        rates = findings.rates(partial(has_member, code), pairs)
        share = int(np.count_nonzero(linked == code)) / records
        subgroups.append(
            Subgroup(name, records, share, rates.fmr, rates.fnr, rates.missed_match_rate)
        )
    return subgroups


def group_values(values: pd.Series) -> pd.Categorical:
    """Few values stand as they are. Many numbers or dates go in bands, and of other values the
    commonest are kept."""
    text = values.astype("str").fillna("").str.strip().reset_index(drop=True)
    counts = text[text != ""].value_counts()
    names, order = text.where(text != "", MISSING), sorted(counts.index[:MOST_GROUPS])
    if len(counts) > MOST_GROUPS:
        years = text.str.replace(
            r"^(?:(\d{4})[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}))$", r"\1\2", regex=True
        )
        numbers = pd.to_numeric(years, errors="coerce").replace([np.inf, -np.inf], np.nan)
        if numbers.count() > 0.9 * counts.sum() and numbers.nunique() > 1:
            bands = numbers.groupby(pd.qcut(numbers, BANDS, labels=False, duplicates="drop"))
            labels = {at: f"{band.min():.10g} to {band.max():.10g}" for at, band in bands}
            names = bands.ngroup().map(dict(enumerate(labels.values()))).fillna(names)
            order = list(labels.values())
        names = names.where(names.isin([*order, MISSING]), OTHERS)
    return pd.Categorical(
        names, list(dict.fromkeys([*order, OTHERS, MISSING]))
    ).remove_unused_categories()
