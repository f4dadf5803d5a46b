"""The cells that calamine would misread, since it sees neither number formats nor formulas.

They are numbers formatted like 00000, dates before 1900, and formulas with no saved result.
A sheet is parsed a second time only if it may have some.
"""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring, iterparse

from linkage_core.reading.limits import MOST_COLUMNS

Shown = dict[int, dict[int, str]]
"""Texts by row and column, both counted from 0."""

UNSAVED = "\ufffc"
"""Stands for the result of a formula that was never calculated."""
BUILT_IN_DATES = dict.fromkeys(["14", "15", "16", "17", "22"], "yyyy-mm-dd")
LAST_ROW = 2**20


def in_xlsx(path: Path, title: str) -> Shown:
    with zipfile.ZipFile(path) as archive:
        parts = {part.lower(): part for part in archive.namelist()}
        book = fromstring(archive.read("xl/workbook.xml"))
        [key] = (_own(x)["id"] for x in book.iterfind(".//{*}sheet") if x.get("name") == title)
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        [target] = (link.attrib["Target"].lower() for link in links if link.get("Id") == key)
        xml = archive.read(parts["xl/" + target.lstrip("/").removeprefix("xl/")])
        styles = fromstring(
            archive.read(parts["xl/styles.xml"]) if "xl/styles.xml" in parts else "<x/>"
        )
    codes = BUILT_IN_DATES | {
        x.get("numFmtId", ""): x.get("formatCode", "") for x in styles.iterfind("{*}numFmts/*")
    }
    formats = {
        str(at): codes.get(x.get("numFmtId", ""), "")
        for at, x in enumerate(styles.iterfind("{*}cellXfs/*"))
    }
    shown: Shown = defaultdict(dict)
    if not any(map(_zeros, formats.values())) and b"v>-" not in xml and b"f>" not in xml:
        return shown
    flags = {key for x in book for key, value in x.items() if value in ("1", "true")}
    results, is_from_1904 = {}, "date1904" in flags
    for row, column, cell in _xlsx_cells(xml):
        parts_of_cell = {child.tag.rpartition("}")[2]: child.text for child in cell}
        value, is_number = parts_of_cell.get("v"), cell.get("t", "n") == "n"
        if "f" in parts_of_cell:
            results[row, column] = value
            if not value and "is" not in parts_of_cell and (is_number or "v" not in parts_of_cell):
                shown[row][column] = UNSAVED
        code = formats.get(cell.get("s", "0"))
        if code and value and is_number and (text := _formatted(float(value), code, is_from_1904)):
            shown[row][column] = text
    # Some programs save 0 for every result, and ask the spreadsheet to calculate on opening.
    if "fullCalcOnLoad" in flags and set(results.values()) == {"0"}:
        for row, column in results:
            shown[row][column] = UNSAVED
    return shown


def _xlsx_cells(xml: bytes) -> Iterator[tuple[int, int, Element]]:
    """Those with a style or a formula. One that does not state its place follows the last."""
    row = -1
    for _, element in iterparse(io.BytesIO(xml)):
        if element.tag.endswith("}row"):
            row, column = min(int(element.get("r", row + 2)), LAST_ROW) - 1, -1
            formula = element.tag.removesuffix("row") + "f"
            for cell in element:
                letters = cell.get("r", "").rstrip("0123456789")
                column = _column(letters) if letters else column + 1
                if column < MOST_COLUMNS and (cell.get("s") or cell.find(formula) is not None):
                    yield row, column, cell
            element.clear()


def in_xls(path: Path, title: str) -> Shown:
    import xlrd

    shown: Shown = defaultdict(dict)
    with xlrd.open_workbook(
        path, io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
    ) as book:
        sheet = book.sheet_by_name(title)
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                    style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
                    code = (style and style.format_str) or ""
                    if text := _formatted(cell.value, code, book.datemode == 1):
                        shown[row][column] = text
    return shown


def in_ods(path: Path, title: str) -> Shown:
    """Here each cell is stored with the text that it shows."""
    with zipfile.ZipFile(path) as archive:
        xml = archive.read("content.xml")
    shown: Shown = defaultdict(dict)
    if b":formula=" not in xml and not re.search(rb'"float"[^>]*>\s*<[\w:]+>(0\d|\d+[ -]\d)', xml):
        return shown
    row, is_wanted = 0, False
    for event, element in iterparse(io.BytesIO(xml), ("start", "end")):
        if event == "start" and element.tag.endswith("}table"):
            row, is_wanted = 0, _own(element).get("name") == title
        elif event == "end" and element.tag.endswith("}table-row"):
            end = min(row + int(_own(element).get("number-rows-repeated", 1)), LAST_ROW)
            if is_wanted and (texts := dict(_ods_texts(element))):
                shown |= dict.fromkeys(range(row, end), texts)
            row = end
            element.clear()
    return shown


def _ods_texts(row: Element) -> Iterator[tuple[int, str]]:
    column = 0
    for cell in row:
        about, text = _own(cell), cell.findtext("{*}p")
        end = min(column + int(about.get("number-columns-repeated", 1)), MOST_COLUMNS)
        if "formula" in about and "value-type" not in about and text is None:
            yield from ((at, UNSAVED) for at in range(column, end))
        elif text and "value" in about and re.fullmatch(r"0[\d -]*\d|\d+(-\d+)+", text):
            is_exact = float(about["value"]) == float(re.sub(r"\D", "", text))
            yield from ((at, text) for at in range(column, end) if is_exact)
        column = end


def _formatted(number: float, code: str, is_from_1904: bool) -> str | None:
    if number < 0:
        if number < -690_000 or not re.search("yy|dd", _bare(code).lower()):
            return None
        origin = datetime(1904, 1, 1) if is_from_1904 else datetime(1899, 12, 30)
        return str(origin + timedelta(seconds=round(number * 86_400))).removesuffix(" 00:00:00")
    if not (zeros := _zeros(code)) or number % 1 or number >= 2**53:
        return None
    digits = str(int(number)).zfill(zeros.count("0"))
    return zeros.replace("0", "{}").format(*digits) if len(digits) == zeros.count("0") else digits


@lru_cache
def _zeros(code: str) -> str:
    """The format, if it is one like 00000 or 000-00-0000, by which a code keeps its zeros."""
    return _bare(code) if re.fullmatch(r"0[0 \-]*0", _bare(code)) else ""


def _bare(code: str) -> str:
    return re.sub(r"\[.*?\]|[\\\"]", "", code.split(";")[0])


@lru_cache(MOST_COLUMNS)
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(letters[::-1])) - 1


def _own(element: Element) -> dict[str, str]:
    """Its attributes without their namespaces, which differ between the dialects."""
    return {key.rpartition("}")[2]: value for key, value in element.items()}
