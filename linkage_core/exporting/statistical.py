"""Stata and SPSS files. Text stays text, so ids keep their leading zeros."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from linkage_core.base.errors import refusal
from linkage_core.base.texts import as_arrow

LONGEST_STATA_STRING = 2_045
"""In bytes. A column with a longer value is a strL."""
LONGEST_SPSS_STRING = 32_767
LONGEST_STATA_LABEL = 80
LONGEST_SPSS_LABEL = 120
"""In bytes, as much as every release of SPSS takes."""


@dataclass(frozen=True)
class Naming:
    """A program's rules for the names of variables."""

    cut: Callable[[str, int], str]
    longest: int
    reserved: Callable[[str], object]
    fold: Callable[[str], str]
    """Two names clash if this makes them equal."""

    def names(self, headers: Sequence[str]) -> list[str]:
        """A header that is a valid name keeps it. The others are mended, and numbered if taken."""
        names, taken = [*map(self._mended, headers)], set[str]()
        for at in sorted(range(len(names)), key=lambda at: names[at] != headers[at]):
            stem, endings = names[at], (f"_{number}" for number in count(2))
            while self.fold(names[at]) in taken:
                ending = next(endings)
                names[at] = self.cut(stem, self.longest - len(ending)) + ending
            taken.add(self.fold(names[at]))
        return names

    def _mended(self, header: str) -> str:
        # Neither program takes the letters ª, µ and º.
        kept = (x if x.isdecimal() or (x.isalpha() and x not in "ªµº") else "_" for x in header)
        name = "".join(kept)
        if not name[:1].isalpha() or self.reserved(name):
            name = f"v_{name}"
        return self.cut(name, self.longest)


def _cut_to_bytes(text: str, most: int) -> str:
    return text.encode()[:most].decode(errors="ignore")


def _is_stata_word(name: str) -> bool:
    from pandas.io.stata import StataParser

    words = StataParser().RESERVED_WORDS  # type: ignore[attr-defined]
    return name in words or bool(re.fullmatch(r"str(\d+|L)", name))


STATA = Naming(lambda text, most: text[:most], 32, _is_stata_word, str)
SPSS = Naming(
    _cut_to_bytes,
    64,
    re.compile("(?i)all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with").fullmatch,
    str.casefold,
)


def write_stata(tables: Iterable[pd.DataFrame], path: Path) -> None:
    """For Stata 14 and later. Each header is its variable's label."""
    table, headers = _variables(tables, STATA)
    table.to_stata(
        path,
        write_index=False,
        version=118,
        variable_labels={name: header[:LONGEST_STATA_LABEL] for name, header in headers.items()},
        convert_strl=[name for name in headers if _width(table[name]) > LONGEST_STATA_STRING],
    )


def write_spss(tables: Iterable[pd.DataFrame], path: Path) -> None:
    import pyreadstat

    table, headers = _variables(tables, SPSS)
    for name, header in headers.items():
        if _width(table[name]) > LONGEST_SPSS_STRING:
            raise refusal("too_long_for_spss", column=header, most=LONGEST_SPSS_STRING)
    pyreadstat.write_sav(
        table,
        str(path),
        column_labels=[_cut_to_bytes(header, LONGEST_SPSS_LABEL) for header in headers.values()],
        # SPSS would show a probability of 0.996 as 1.00.
        variable_format={name: "F12.6" for name in headers if table[name].dtype.kind == "f"},
        row_compress=True,
    )


def _variables(
    tables: Iterable[pd.DataFrame], naming: Naming
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The whole table, since both formats begin with its widths, and each name's header."""
    parts = list(tables)
    whole = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    headers = [str(header) for header in whole.columns]
    names = naming.names(headers)
    columns = {name: _storable(x) for name, (_, x) in zip(names, whole.items(), strict=True)}
    return pd.DataFrame(columns), dict(zip(names, headers, strict=True))


def _storable(column: pd.Series) -> pd.Series:
    """Numbers, or text. Neither program has an infinity, or an integer beyond a double's."""
    kind = pd.api.types.infer_dtype(column)
    if kind in ("boolean", "integer", "floating", "mixed-integer-float"):
        numbers = column.astype("Float64").astype("float64")
        if kind in ("boolean", "integer") and (numbers.abs() < 2**30).all():
            return numbers.astype("int32")
        if kind != "integer" or not (numbers.abs() >= 2**53).any():
            return numbers.where(np.isfinite(numbers))
    return column.astype("str").fillna("")


def _width(column: pd.Series) -> int:
    """Of the longest text, in bytes."""
    if column.dtype.kind in "if":
        return 0
    return pc.max(pc.binary_length(as_arrow(column))).as_py() or 0
