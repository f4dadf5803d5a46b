"""CSV, TSV and their kin."""

import csv
import io
from collections import Counter
from itertools import islice

import chardet
import clevercsv
import pandas as pd

from linkage_core.errors import InputError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030"]
SEPARATORS = [",", ";", "\t", "|"]
HEAD_CHARACTERS = 20_000
HEAD_ROWS = 50


def read_delimited(raw: bytes, name: str) -> pd.DataFrame:
    """Every value as text, indexed by the line on which its row starts."""
    encoding = chardet.detect(raw, max_bytes=len(raw), include_encodings=ENCODINGS)["encoding"]
    try:
        text = raw.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not a text file. Save it as CSV in UTF-8.") from error
    dialect = text.strip() and clevercsv.Detector().detect(text[:HEAD_CHARACTERS], SEPARATORS)
    rows = _rows(text, dialect.delimiter if dialect and dialect.delimiter else ",", name)
    if not rows:
        raise InputError(f"{name} is empty. It needs a header row and at least one record.")
    lines = list(rows)
    header_at = _header_position(list(islice(rows.values(), HEAD_ROWS)))
    header, lines = rows[lines[header_at]], lines[header_at + 1 :]
    for line in lines:
        if len(rows[line]) != len(header):
            raise InputError(
                f"{name}: row {line} has {len(rows[line])} values but the header has "
                f"{len(header)}. Mend that row; a value that holds the separator needs quotes."
            )
    return pd.DataFrame([rows[line] for line in lines], index=lines, columns=header, dtype="str")


def _rows(text: str, separator: str, name: str) -> dict[int, list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    rows, line = {}, 1
    try:
        for row in reader:
            if any(value.strip() for value in row):
                rows[line] = row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}: row {line} cannot be read ({error}). Check its quotes."
        ) from error
    return rows


def _header_position(head: list[list[str]]) -> int:
    """Titles above the header fill one cell, or few, where the table fills many."""
    filled = [sum(bool(value.strip()) for value in row) for row in head]
    usual = Counter(filled).most_common(1)[0][0]
    return next(at for at, count in enumerate(filled) if count > usual / 2)
