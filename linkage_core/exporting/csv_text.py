"""CSV that a spreadsheet opens without running any of it."""

from collections.abc import Iterable, Iterator

import pandas as pd

FORMULA_START = r"^\s*[=+\-@]"
HARMLESS = r"\s*[+\-][\d\s.,()/\-]*"
"""Signed numbers and phone numbers are left as they are."""


def csv_chunks(tables: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """The tables as one CSV file in UTF-8. What would be a formula gets a leading apostrophe."""
    for position, table in enumerate(tables):
        safe = table.apply(lambda column: _as_text(column) if column.dtype == "str" else column)
        header = _as_text(pd.Series(table.columns, dtype="str")).tolist() if not position else False
        yield safe.to_csv(index=False, header=header, lineterminator="\r\n").encode()


def _as_text(values: pd.Series) -> pd.Series:
    is_formula = values.str.contains(FORMULA_START) & ~values.str.fullmatch(HARMLESS)
    return values.mask(is_formula, "'" + values) if is_formula.any() else values
