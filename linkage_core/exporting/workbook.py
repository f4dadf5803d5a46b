"""An Excel workbook. XlsxWriter makes it with empty sheets, and Arrow fills those by column.

Cell by cell, the rows of a large export would take ten times as long.
"""

import io
import re
import tempfile
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linkage_core.base.errors import refusal
from linkage_core.base.texts import as_arrow, text_bytes
from linkage_core.exporting.csv_text import joined

SHEET_ROWS = 1_048_575
"""What Excel takes under a header. Further rows go on to further sheets."""
SLICE_ROWS = 10_000
LONGEST_CELL = 32_767
UNWRITABLE = "[\x00-\x08\x0b-\x1f\ufffe\uffff]|_x[0-9a-fA-F]{4}_"
"""Characters that XML cannot hold, and text that looks like the escape for one (ECMA-376)."""


def write_workbook(tables: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    """Text goes into text cells, which keep leading zeros and are never run as formulas."""
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as book:
        frame = _frame(pd.Index([]), 1)
        for number, slices in groupby(_slices(tables), lambda each: each[0] // SHEET_ROWS + 1):
            name, end = f"xl/worksheets/sheet{number}.xml", None
            # Its size must be known, since some programs refuse the ZIP format for large files.
            with tempfile.TemporaryDirectory() as folder:
                with (path := Path(folder, "sheet")).open("wb") as sheet:
                    for before, table in slices:
                        if end is None:
                            frame = _frame(table.columns, number)
                            start, end = _around_rows(frame.read(name), table.columns)
                            sheet.write(start)
                        sheet.write(_rows(table, before % SHEET_ROWS + 2))
                    sheet.write(end or b"")
                book.write(path, name)
        for name in [name for name in frame.namelist() if name not in book.namelist()]:
            book.writestr(name, frame.read(name))


def _around_rows(sheet: bytes, header: pd.Index) -> tuple[bytes, bytes]:
    """What stands before and after the rows of an empty sheet. Its size is left unsaid."""
    start, end = re.split(b"<sheetData>.*</sheetData>", re.sub(b"<dimension [^>]*>", b"", sheet))
    titles = _rows(pd.DataFrame([[*map(str, header)]]), 1, ' s="1"')
    return start + b"<sheetData>" + titles, b"</sheetData>" + end


def _slices(tables: Iterable[pd.DataFrame]) -> Iterator[tuple[int, pd.DataFrame]]:
    """Each lies within one sheet, and comes with the number of rows before it."""
    before = 0
    for table in tables:
        if not before:
            yield 0, table[:0]
        while len(table):
            size = min(SLICE_ROWS, SHEET_ROWS - before % SHEET_ROWS, len(table))
            yield before, table[:size]
            before, table = before + size, table[size:]


def _frame(header: pd.Index, sheets: int) -> ZipFile:
    """A workbook of empty sheets, whose style number 1 is bold."""
    import xlsxwriter

    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for _ in range(sheets):
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            sheet.set_row(0, None, bold)
            sheet.set_column(0, max(len(header) - 1, 0), 16)
    return ZipFile(file)


def _rows(table: pd.DataFrame, first: int, style: str = "") -> bytes:
    from xlsxwriter.utility import xl_col_to_name

    if table.empty:
        return b""
    rows = pa.array(np.arange(first, first + len(table))).cast(pa.large_string())
    cells = []
    for at, (_, column) in enumerate(table.items()):
        start, values, end = _content(column, first)
        cell = joined(f'<c r="{xl_col_to_name(at)}', rows, f'"{style}{start}', values, f"{end}</c>")
        cells.append(cell.fill_null(""))
    return text_bytes(joined('<row r="', rows, '">', *cells, "</row>"))[0].tobytes()


def _content(column: pd.Series, first: int) -> tuple[str, Any, str]:
    """The values as XML, with what stands before and after each. An empty one is null."""
    kind = pd.api.types.infer_dtype(column)
    if kind == "boolean":
        flags = pa.array(column, from_pandas=True).cast(pa.int8())
        return ' t="b"><v>', flags.cast(pa.large_string()), "</v>"
    if kind in ("integer", "floating", "mixed-integer-float"):
        numbers = pa.array(column, from_pandas=True)
        numbers = pc.if_else(pc.is_finite(numbers), numbers, None)
        return "><v>", numbers.cast(pa.large_string()), "</v>"
    texts = as_arrow(column.astype("str")).fill_null("")
    lengths = pc.utf8_length(texts).to_numpy()
    if lengths.max() > LONGEST_CELL:
        row = first + int(np.argmax(lengths > LONGEST_CELL))
        raise refusal("cell_too_long", row=row, most=LONGEST_CELL)
    texts = pc.if_else(pa.array(lengths > 0), _escaped(texts), None)
    return ' t="inlineStr"><is><t xml:space="preserve">', texts, "</t></is>"


def _escaped(texts: Any) -> Any:
    content = text_bytes(texts)[0].tobytes()
    for character, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        if character.encode() in content:
            texts = pc.replace_substring(texts, character, entity)
    is_odd = pc.match_substring_regex(texts, UNWRITABLE)
    if not pc.any(is_odd).as_py():
        return texts
    # Only the first character of a match is escaped, since two matches may share an underscore.
    first = re.compile(f"(?={UNWRITABLE}).", re.DOTALL)
    mended = [first.sub(lambda x: f"_x{ord(x[0]):04X}_", x) for x in texts.filter(is_odd).tolist()]
    return pc.replace_with_mask(texts, is_odd, pa.array(mended, texts.type))
