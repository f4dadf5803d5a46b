"""Workbooks (xlsx, xls and ods), with each value as the sheet shows it where that matters."""

from collections.abc import Callable, Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from linkage_core.base.errors import refusal
from linkage_core.base.messages import Message
from linkage_core.base.texts import as_arrow
from linkage_core.reading import limits
from linkage_core.reading.cell_formats import UNSAVED, Shown
from linkage_core.reading.header import HEAD_ROWS, split_header
from linkage_core.reading.table import Row, Table, empty_file, filled, gather, make_table
from linkage_core.spec import FileSpec

CLEARLY_LARGER = 5
ROUNDED = r"^[0-9]\.[0-9]{8,}E\+[0-9]{2}$"


def read_workbook(
    path: Path, name: str, given: FileSpec, formatted: Callable[[Path, str], Shown]
) -> Table:
    """Calamine gives the values, and `formatted` those cells of a sheet that it would misread."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet, notes = _choose_sheet(book, given.sheet, name)
    except PasswordError as error:
        raise refusal("workbook_locked", file=name) from error
    except CalamineError as error:
        if "limit exceeded" in str(error):
            raise refusal("sheet_too_large", file=name) from error
        raise
    limits.check_shape(0, sheet.width, name)
    headed = split_header(_rows(sheet, formatted(path, sheet.name)), given.header_row, name)
    cells, numbers = gather(headed.body, len(headed.header), name)
    settings = given.changed(sheet=sheet.name, header_row=headed.number)
    table = make_table(headed.header, cells, numbers, name, settings, notes + headed.notes)
    for title, values in table.values.items():
        if UNSAVED in str(title):
            raise refusal("formula_unsaved", file=name, row=headed.number)
        if (at := pc.index(texts := as_arrow(values), UNSAVED).as_py()) >= 0:
            raise refusal("formula_unsaved", file=name, row=values.index[at])
        if len(rounded := values.index[np.asarray(pc.match_substring_regex(texts, ROUNDED))]):
            table = table.noted(Message("digits_lost", file=name, column=title, row=rounded[0]))
    return table


def _choose_sheet(
    book: CalamineWorkbook, wanted: str | None, name: str
) -> tuple[CalamineSheet, list[Message]]:
    listed = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    titles = ", ".join(f'"{about.name}"' for about in listed)
    if wanted:
        for about in listed:
            if about.name.strip().casefold() == wanted.strip().casefold():
                return book.get_sheet_by_name(about.name, load_merged_cells=False), []
        raise refusal("unknown_sheet", file=name, wanted=wanted, titles=titles)
    visible = (
        book.get_sheet_by_name(about.name, load_merged_cells=False)
        for about in listed
        if about.visible == SheetVisibleEnum.Visible
    )
    sizes = {
        sheet: size
        for sheet in visible
        if (size := sum(filled(cells) for _, cells in islice(_rows(sheet, {}), 5 * HEAD_ROWS)))
    }
    if not sizes:
        raise empty_file(name)
    largest, *others = sorted(sizes, key=lambda sheet: -sizes[sheet])
    if not others:
        return largest, []
    if sizes[largest] < CLEARLY_LARGER * sizes[others[0]]:
        raise refusal("several_sheets", file=name, titles=titles)
    return largest, [Message("largest_sheet_read", file=name, sheet=largest.name, titles=titles)]


def _rows(sheet: CalamineSheet, shown: Shown) -> Iterator[Row]:
    """Those that hold something."""
    # Calamine starts at the first row, but at the first column that holds a value.
    margin = [""] * sheet.start[1] if sheet.start else []
    rows = sheet.iter_rows(preserve_errors=True) if sheet.start else iter([])
    for at in range(max([sheet.end[0] if sheet.end else 0, *shown]) + 1):
        row: list[Any] = next(rows, [])
        try:
            has_text, cells = "".join(row).strip(), margin + row
        except TypeError:
            cells = margin + [value if type(value) is str else _as_text(value) for value in row]
            has_text = "".join(cells).strip()
        if at in shown:
            for column, text in shown[at].items():
                cells += [""] * (column + 1 - len(cells))
                cells[column] = text
            has_text = "".join(cells).strip()
        if has_text:
            while not cells[-1]:
                cells.pop()
            yield at + 1, cells


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        # Beyond 2^53 a number's last digits are an accident of its storage.
        return str(int(value)) if value % 1 == 0 and abs(value) < 2**53 else f"{value:.15G}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return value.value if isinstance(value, CellError) else str(value)
