"""From a file's columns to the values of a field, still as they were written."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Self

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Ints, count_codes, looked_up
from linkage_core.base.spilling import spilled
from linkage_core.base.texts import as_arrow, as_series, text_bytes
from linkage_core.cleaning.dates import (
    clean_dates,
    holds_months,
    is_partial,
    is_plausible,
    month_numbers,
    written_dates,
)
from linkage_core.cleaning.patterns import fits, has, share
from linkage_core.cleaning.reading import Reading
from linkage_core.cleaning.text import TITLES, compatible, decoded_again
from linkage_core.reading import Dataset
from linkage_core.spec import FieldSpec, Part

WORD_PARTS: dict[Part, str] = {
    "before the comma": r",.*",
    "after the comma": r"^[^,]*,?",
    "first word": r" .*",
    "last word": r".* ",
    "all but the last word": r"(^| )\S*$",
    "all but the first word": r"^\S*( |$)",
    "middle words": r"^\S*( |$)| ?\S*$",
}
"""For each part, what to take away. Of two rules that fit alike, the earlier is the safer."""
DATE_PARTS: dict[Part, slice] = {"year": slice(4), "month": slice(4, 6), "day": slice(6, 8)}


@dataclass(frozen=True)
class Extraction:
    """How a field's values are taken from one source's columns."""

    decimals: tuple[str, ...] = ()
    """The columns whose whole numbers passed through a program as decimals."""
    months: tuple[str, ...] = ()
    """Those that hold months by name."""
    dates: Reading = Reading()  # noqa: RUF009 (it is frozen)
    """For a field that is a part of a date."""


@dataclass(frozen=True, eq=False)
class Written:
    """One file's side of a field. Work on a value is done once for all records that have it."""

    codes: Ints
    """For each record, in the dataset's `order`, the position of its value."""
    values: pd.Series
    """Empty where there is none. Two may be equal."""
    extraction: Extraction = Extraction()
    garbled: int = 0
    """Of one column: the records whose text had been decoded wrongly, and is mended here."""

    @cached_property
    def counts(self) -> Ints:
        return spilled(count_codes(self.codes, len(self.values)).astype(np.int32))

    @cached_property
    def is_empty(self) -> Bools:
        """For each value."""
        return np.diff(text_bytes(as_arrow(self.values))[1]) == 0

    @property
    def filled(self) -> Ints:
        """The records that have a value."""
        return np.flatnonzero(~self.is_empty[self.codes])

    @property
    def filled_count(self) -> int:
        return len(self.codes) - len(self._gaps)

    @cached_property
    def _gaps(self) -> Ints:
        """For each record that has no value, how many before it have one."""
        empty = np.flatnonzero(looked_up(self.is_empty, self.codes) if self.is_empty.any() else [])
        return spilled((empty - np.arange(len(empty))).astype(np.int32))

    def at(self, records: Ints) -> pd.Series:
        return as_series(as_arrow(self.values).take(self.codes[records]))

    def sample(self, size: int) -> pd.Series:
        """Values from all through the file, none of them empty."""
        spread = np.linspace(0, self.filled_count - 1, min(self.filled_count, size), dtype=np.int32)
        return self.at(spread + np.searchsorted(self._gaps, spread, "right"))

    def commonest(self, size: int) -> pd.Series:
        """The number of rows with each of the commonest values, the empty one left out."""
        counts = np.where(self.is_empty, 0, self.counts)
        least = np.partition(counts, -size)[-size] if len(counts) > size else 0
        chosen = np.flatnonzero(counts >= max(least, 2))
        if len(chosen) < size:
            chosen = np.append(chosen, self._singles(counts, size))
        found, texts = Counter[str](), as_arrow(self.values).take(chosen).to_pylist()
        for text, count in sorted(zip(texts, counts[chosen].tolist(), strict=True)):
            found[text] += count
        kept = dict(found.most_common(size))
        return pd.Series([*kept.values()], pd.Index([*kept], dtype="str"), np.int64)

    def _singles(self, counts: Ints, size: int) -> Ints:
        return self.codes[counts[self.codes] == 1][:size]

    def joined(self, other: Self, joint: str = " ", *, needs_both: bool = False) -> "Written":
        codes, pairs = pd.factorize(self.codes.astype(np.int64) << 32 | other.codes)
        one = self.values.iloc[pairs >> 32].reset_index(drop=True)
        two = other.values.iloc[pairs & 0xFFFFFFFF].reset_index(drop=True)
        both = (one + joint + two).str.strip()
        own, others = self.extraction, other.extraction
        return Written(
            codes,
            both.mask((one == "") | (two == ""), "") if needs_both else both,
            Extraction(own.decimals + others.decimals, own.months + others.months),
        )


def column_values(
    dataset: Dataset, column: str, missing: Sequence[str] = (), known: Extraction | None = None
) -> Written:
    def mended() -> Written:
        codes, as_read = dataset.coded(column)
        values = decoded_again(as_read)
        garbled = 0 if values is as_read else int((values != as_read).to_numpy()[codes].sum())
        values = compatible(values)
        return Written(codes, values if values is as_read else spilled(values), garbled=garbled)

    def extracted() -> Written:
        written, given = dataset.memo.get((column,), mended), known or Extraction()
        values = written.values
        if missing and (is_missing := values.isin(missing)).any():
            values = values.mask(is_missing, "")
        if has_decimals := column in given.decimals or _has_idle_decimals(values):
            values = values.str.removesuffix(".0")
        if has_months := column in given.months or holds_months(values):
            values = values.replace(month_numbers(values))
        if values is written.values:
            return written
        extraction = Extraction((column,) * has_decimals, (column,) * has_months)
        return Written(written.codes, spilled(values), extraction, written.garbled)

    return dataset.memo.get((column, known, *missing), extracted)


def _has_idle_decimals(values: pd.Series) -> bool:
    has_any = has(values.iloc[:100], r"\.0$").any()
    return bool(has_any and share(fits(values, r"(-?[0-9]+\.0)?")) > 0.9)


def field_values(
    spec: FieldSpec, dataset: Dataset, source: int, known: Extraction | None = None
) -> Written:
    """`known` is how they were taken from the source's earlier records."""
    own = spec.of(source)
    if not own.columns:
        return Written(np.zeros(len(dataset), np.int32), pd.Series([""], dtype="str"))
    columns = (column_values(dataset, name, spec.missing, known) for name in own.columns)
    written = reduce(partial(Written.joined, needs_both=spec.kind == "date"), columns)
    values, extraction = written.values, written.extraction
    if (part := own.part) in DATE_PARTS:
        settled = known.dates if known else Reading(dataset.settings.date_order)
        [(reading, values), *_] = written_dates(values, settled).items()
        extraction = replace(extraction, dates=reading)
    values = take_part(values, part) if part else values
    if own.recode:
        values = values.replace(dict(own.recode))
    return written if values is written.values else Written(written.codes, values, extraction)


def take_part(values: pd.Series, part: Part) -> pd.Series:
    if part in DATE_PARTS:
        dates = clean_dates(values)
        is_date = is_plausible(dates) | is_partial(dates)
        return dates.str[DATE_PARTS[part]].str.lstrip("0").where(is_date, "")
    words = values.str.replace(r"\s+", " ", regex=True)
    words = words.str.replace(rf"(?i)^(?:(?:{TITLES})\.? )+", "", regex=True)
    return words.str.replace(WORD_PARTS[part], "", regex=True).str.strip()
