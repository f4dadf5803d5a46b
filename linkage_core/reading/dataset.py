"""A table of text values whose records have unique ids."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from linkage_core.arrays import Ints
from linkage_core.errors import InputError
from linkage_core.reading.delimited import read_delimited


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    values: pd.DataFrame
    """The original values, as text, in the file's order. No value is null."""
    id_column: str | None

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def ids(self) -> pd.Index:
        """Without an id column, records are numbered from 1."""
        if self.id_column is None:
            return pd.RangeIndex(1, len(self) + 1).astype("str")
        return pd.Index(self.values[self.id_column].str.strip()).rename(None)

    @property
    def columns(self) -> list[str]:
        """The columns that describe a record."""
        return [column for column in self.values.columns if column != self.id_column]

    @cached_property
    def order(self) -> Ints:
        """The rows in an order that does not depend on how the file was sorted."""
        if self.id_column is None:
            return self.values.sort_values(self.columns, kind="stable").index.to_numpy()
        return self.ids.argsort()


Source = str | PathLike[str] | pd.DataFrame | Dataset


def read_table(path: str | PathLike[str], name: str | None = None) -> pd.DataFrame:
    """A file's values as text, indexed by row number in the file."""
    try:
        raw = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{name or path} cannot be opened: {error.strerror}.") from error
    return read_delimited(raw, name or Path(path).name)


def read_dataset(source: Source, id_column: str | None = None, name: str | None = None) -> Dataset:
    """The ids are in `id_column`, by default a column headed "id". Without one, rows are numbered.

    An empty `id_column` asks for row numbers whatever the headers are.
    """
    if isinstance(source, Dataset):
        return source
    if isinstance(source, pd.DataFrame):
        name, table = name or "The table", _as_text(source)
    else:
        name = name or Path(source).name
        table = read_table(source, name)
    if table.empty:
        raise InputError(f"{name} has no records. It needs a header row and at least one record.")
    table = table.set_axis(_distinct([str(column).strip() for column in table.columns]), axis=1)
    if id_column is None:
        id_column = next((column for column in table.columns if column.casefold() == "id"), "")
    if id_column:
        id_column = _find_column(table, id_column, name)
        _check_ids(table[id_column].str.strip(), name)
    return Dataset(name, table.reset_index(drop=True), id_column or None)


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    # convert_dtypes turns the floats of an integer column with gaps back into integers.
    text = frame.convert_dtypes().astype("str").fillna("")
    return text.set_axis(np.arange(1, len(text) + 1))


def _distinct(headers: list[str]) -> list[str]:
    names: list[str] = []
    for position, header in enumerate(headers, start=1):
        name = header or f"column {position}"
        while name in names:
            name = f"{name} ({position})"
        names.append(name)
    return names


def _find_column(table: pd.DataFrame, wanted: str, name: str) -> str:
    if wanted in table.columns:
        return wanted
    for column in table.columns:
        if column.casefold() == wanted.strip().casefold():
            return column
    raise InputError(
        f'{name} has no column "{wanted}". Choose the id column among '
        f"{', '.join(table.columns[:30])}, or none to use row numbers."
    )


def _check_ids(ids: pd.Series, name: str) -> None:
    way_out = "Choose another id column, or none to use row numbers."
    if (ids == "").any():
        raise InputError(f"{name}: row {ids.index[ids == ''][0]} has no id. {way_out}")
    if not ids.is_unique:
        repeated = ids[ids.duplicated()].iloc[0]
        first, second = ids.index[ids == repeated][:2]
        raise InputError(f'{name}: the id "{repeated}" is on rows {first} and {second}. {way_out}')
