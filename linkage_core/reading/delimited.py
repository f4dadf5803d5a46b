"""CSV, TSV and their kin. Arrow parses a regular file; any other is taken row by row."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from linkage_core.arrays import Ints
from linkage_core.errors import InputError
from linkage_core.reading import limits
from linkage_core.reading.dialect import as_utf8, find_separator
from linkage_core.reading.header import Headed, split_header
from linkage_core.reading.table import Row, Table, gather, make_table, positions
from linkage_core.spec import FileSpec
from linkage_core.texts import from_bytes

NAMED_SEPARATORS = {"tab": "\t", "space": " "}
LONGEST_MATCH = 2**31


def read_delimited(raw: bytes, name: str, given: FileSpec) -> Table:
    data, encoding, notes = as_utf8(raw, name, given.encoding)
    separator = given.separator or find_separator(data)
    separator = NAMED_SEPARATORS.get(separator, separator)
    headed = split_header(_rows(data, separator, name), given.header_row, name)
    notes += headed.notes
    width = len(headed.header)
    cells, numbers = _parse_regular(data, separator, headed) or gather(
        _checked(headed, name, given.pad_rows, notes), width, name
    )
    if b'"' in data and len(numbers) and _lines(data) > numbers[-1]:
        notes += _swallowed_rows(cells, numbers, separator, name)
    settings = given.changed(
        encoding=encoding,
        separator={v: k for k, v in NAMED_SEPARATORS.items()}.get(separator, separator),
        header_row=headed.number,
    )
    return make_table(headed.header, cells, numbers, name, settings, notes)


def _quoting(separator: str, padding: str = "") -> str:
    """A pattern for text in which every quote that opens a value also ends it."""
    ends = rf"\x{{{ord(separator):x}}}\r\n"
    value = rf'(?:{padding}"(?:[^"]|"")*"{padding}| *(?:[^" {ends}][^{ends}]*)?)'
    return rf"\A(?:{value}[{ends}])*{value}\z"


def _matches(text: bytes, pattern: str) -> bool:
    whole = from_bytes(np.frombuffer(text, np.uint8), np.array([0, len(text)], np.int64))
    return bool(pc.match_substring_regex(whole, pattern)[0].as_py())


def _rows(data: bytes, separator: str, name: str) -> Iterator[Row]:
    lines: list[str] = []

    def recorded() -> Iterator[str]:
        for line in io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""):
            lines.append(line)
            yield line

    is_padded = separator != " " and f'{separator} "'.encode() in data
    number = 0
    try:
        reader = csv.reader(recorded(), delimiter=separator, skipinitialspace=is_padded)
        for number, cells in enumerate(reader, start=1):
            if len(lines) > 1 and not _matches("".join(lines).encode(), _quoting(separator, " *")):
                raise InputError(
                    f"{name}: row {number} opens a quote that it does not close, which would "
                    "swallow the rows after it. Close that quote or remove it."
                )
            lines.clear()
            if "".join(cells).strip() and (number > 1 or not cells[0].lower().startswith("sep=")):
                yield number, cells
    except csv.Error as error:
        raise limits.too_long(name, number + 1) from error


def _parse_regular(data: bytes, separator: str, headed: Headed) -> tuple[pa.Table, Ints] | None:
    """None unless every row is as wide as the header and quoted by the book."""
    has_quotes = b'"' in data
    if separator == " " or not separator.isascii():
        return None
    if has_quotes and not (len(data) < LONGEST_MATCH and _matches(data, _quoting(separator))):
        return None
    # The rows down to the header may have any width, so they are stepped over here.
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator)
    for _ in range(headed.number):
        next(reader)
    lines.seek(0)
    start = len("".join(islice(lines, reader.line_num)).encode())
    names = positions(len(headed.header))
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(data)[start:],
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    return cells, np.arange(cells.num_rows) + headed.number + 1


def _checked(headed: Headed, name: str, pad: bool, notes: list[str]) -> Iterator[Row]:
    """Refuses a row that might have shifted. Lines of prose may follow the last record."""
    width = len(headed.header)
    named = max((at + 1 for at, cell in enumerate(headed.header) if cell.strip()), default=width)
    footer: list[Row] = []
    widths = Counter[int]()
    longer: dict[int, Row] = {}
    for row in headed.body:
        cells = row[1]
        if len(cells) == 1 < named and " " in cells[0].strip() and not pad and len(footer) < 5:
            footer.append(row)
        elif footer or (len(cells) < named and not pad) or "".join(cells[width:]).strip():
            raise _ragged(footer[0] if footer else row, width, name)
        else:
            widths[len(cells)] += 1
            if len(cells) > width:
                longer.setdefault(len(cells), row)
            yield row[0], cells[:width]
    # Empty cells past the last column are harmless if they are the rule. In a single row they
    # are what a stray separator leaves when the last value is empty.
    for length, row in longer.items():
        if length != widths.most_common(1)[0][0]:
            raise _ragged(row, width, name)
    if footer and not widths:
        raise _ragged(footer[0], width, name)
    notes += [
        f'{name}: row {number}, "{cells[0][:60]}", is taken as a footnote and left out.'
        for number, cells in footer
    ]


def _ragged(row: Row, width: int, name: str) -> InputError:
    number, cells = row
    mend = (
        "Mend that row: a value that holds the separator needs quotes."
        if len(cells) > width
        else "Mend that row or, if it only lacks its last values, set short rows to be padded."
    )
    return InputError(
        f"{name}: row {number} has {len(cells)} value{'s' * (len(cells) > 1)} but the header has "
        f"{width}. {mend} If many rows are like it, set the separator or the header row."
    )


def _lines(data: bytes) -> int:
    return data.count(b"\n" if b"\n" in data else b"\r", 0, -1) + 1


def _swallowed_rows(cells: pa.Table, numbers: Ints, separator: str, name: str) -> list[str]:
    """Two stray quotes make one valid value of all that lies between them."""
    for column in cells.columns if cells.num_columns > 1 else []:
        broken = pc.indices_nonzero(pc.match_substring_regex(column, r"[\r\n]")).to_numpy()
        values = column.take(broken)
        lines = pc.count_substring_regex(values, r"\r\n|\r|\n").to_numpy()
        separators = pc.count_substring(values, separator).to_numpy()
        for at in broken[separators == lines * (cells.num_columns - 1)][:1]:
            return [
                f"{name}: a quoted value in row {numbers[at]} runs over lines that look like "
                "records. If they are, remove its quotes."
            ]
    return []
