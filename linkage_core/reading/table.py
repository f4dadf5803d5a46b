"""What every reader returns, and how rows of cells become that."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linkage_core.base.arrays import Ints
from linkage_core.base.errors import InputError, refusal
from linkage_core.base.messages import Message
from linkage_core.base.spilling import release, spilled
from linkage_core.base.texts import TEXT, as_series
from linkage_core.reading import limits
from linkage_core.reading.bad_rows import BadRow
from linkage_core.reading.footer import TAIL_ROWS, Row, find_footer, footer_note
from linkage_core.spec import FileSpec

BATCH_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class Table:
    values: pd.DataFrame
    """Text, never null, under distinct headers, and indexed by row number in the file."""
    settings: FileSpec
    """Those given, and those that were worked out."""
    notes: tuple[Message, ...] = ()
    bad_rows: tuple[BadRow, ...] = ()
    """Those that were left out."""

    def noted(self, *notes: Message) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def without(self, bad: Sequence[BadRow], name: str) -> Self:
        """With a note that these rows were left out."""
        if not bad:
            return self
        rows = sorted(row.number for row in bad)
        note = Message("rows_left_out", file=name, rows=rows, count=len(rows))
        return replace(self.noted(note), bad_rows=tuple(sorted(bad)))


def filled(cells: Iterable[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def gather(rows: Iterator[Row], width: int, name: str) -> tuple[pa.Table, Ints]:
    """The cells, at least `width` to a row, and the rows' numbers."""
    batches, numbers = [], list[int]()
    while batch := list(islice(rows, BATCH_ROWS)):
        own_numbers, own = zip(*batch, strict=True)
        width = max(width, *map(len, own))
        numbers += own_numbers
        limits.check_shape(len(numbers), width, name)
        padded = (x if len(x) == width else x + [""] * (width - len(x)) for x in own)
        texts = pa.array([*chain.from_iterable(padded)], TEXT)
        columns = [texts.take(np.arange(at, len(texts), width)) for at in range(width)]
        batches.append(pa.table(columns, names=positions(width)))
    batches.append(pa.schema([(at, TEXT) for at in positions(width)]).empty_table())
    return pa.concat_tables(batches, promote_options="default"), np.array(numbers, np.int64)


def positions(width: int) -> list[str]:
    return [str(at) for at in range(width)]


def make_table(
    header: Sequence[str],
    cells: pa.Table,
    numbers: Ints,
    name: str,
    settings: FileSpec,
    notes: Sequence[Message] = (),
) -> Table:
    """Empty rows go, as do empty columns with no header, repeated headers, units and a footer."""
    limits.check_shape(cells.num_rows, cells.num_columns, name)
    header = [*header, *[""] * (cells.num_columns - len(header))]
    columns, written = {}, []
    for title, own, column in zip(_distinct(header), header, cells.columns, strict=True):
        column = column.fill_null("") if column.null_count else column
        if own.strip() or not pc.all(_is_blank(column)).as_py():
            _check_length(column, numbers, name)
            columns[title] = column
            written.append(own)
        release()
    kept = pa.table(columns)
    rows = np.delete(np.arange(kept.num_rows), blank_rows(kept.columns, kept.num_rows))
    if len(columns) > 1 and len(again := _repeated_headers(kept, written, rows)):
        notes = [*notes, Message("header_repeated", file=name, rows=numbers[rows[again]])]
        rows = np.delete(rows, again)
    texts = zip(columns, taken(kept, rows).columns, strict=True)
    values = pd.DataFrame({title: as_series(column) for title, column in texts}, copy=False)
    values = values.set_axis(numbers[rows])
    if len(values) > 1 and _are_units(values.iloc[0].tolist(), values.iloc[1].tolist()):
        notes = [*notes, Message("units_left_out", file=name, row=values.index[0])]
        values = values.iloc[1:]
    tail = values.iloc[-TAIL_ROWS:]
    if footer := find_footer(
        [*zip(tail.index, tail.to_numpy().tolist(), strict=True)], len(columns)
    ):
        notes = [*notes, footer_note(footer, name)]
        values = values.iloc[: -len(footer)]
    return Table(values, settings, tuple(notes))


def taken(cells: pa.Table, rows: Ints) -> pa.Table:
    """Those rows. They are copied only if they are not the first ones, and a column at a time."""
    if not len(rows) or (rows[-1] == len(rows) - 1 and (rows[1:] > rows[:-1]).all()):
        return cells[: len(rows)]
    return pa.table([spilled(column.take(rows)) for column in cells.columns], cells.column_names)


def blank_rows(columns: Iterable[pa.ChunkedArray], rows: int) -> Ints:
    is_blank = np.ones(rows, bool)
    for column in columns:
        if is_blank.any():
            is_blank[is_blank] = _is_blank(column if is_blank.all() else column.filter(is_blank))
    return np.flatnonzero(is_blank)


def _is_blank(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.equal(pc.binary_length(column), 0), pc.utf8_is_space(column))


def _check_length(column: pa.ChunkedArray, numbers: Ints, name: str) -> None:
    if (pc.max(pc.binary_length(column)).as_py() or 0) > limits.LONGEST_VALUE:
        at = pc.index(pc.greater(pc.utf8_length(column), limits.LONGEST_VALUE), True).as_py()
        if at >= 0:
            raise limits.too_long(name, numbers[at])


def _repeated_headers(cells: pa.Table, header: Sequence[str], rows: Ints) -> Ints:
    """As where several files were joined end to end. They are positions among the `rows`."""
    is_header = pc.equal(cells.column(0), header[0]).to_numpy()
    for column, title in zip(cells.columns, header, strict=True):
        if is_header.any():
            is_header[is_header] = pc.equal(column.filter(is_header), title)
    return np.flatnonzero(is_header[rows])


def _are_units(row: list[str], below: list[str]) -> bool:
    """A row under the header that has nothing but dashes and remarks in brackets, like (kg)."""
    are_remarks = [
        all(re.fullmatch(r"\s*([(\[]\D.*[)\]]|[-–])?\s*", cell) for cell in cells)
        for cells in (row, below)
    ]
    return are_remarks == [True, False]


def _distinct(headers: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, header in enumerate(headers, start=1):
        name = " ".join(header.replace("\ufeff", "").split()) or f"column {position}"
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


def empty_file(name: str) -> InputError:
    return refusal("file_empty", file=name)
