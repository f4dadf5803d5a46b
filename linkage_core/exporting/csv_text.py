"""CSV that a spreadsheet opens without running any of it."""

from collections.abc import Iterable, Iterator

import pandas as pd

FORMULA_START = r"'*[ \t\r\n]*[=+\-@]"
"""A value that only looks guarded is guarded too, so that the guard can be taken off again."""
HARMLESS = r" *[+\-][0-9 .,()/\-]*"
"""Signed numbers and phone numbers are left as they are."""


def csv_chunks(tables: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """The tables as one CSV file in UTF-8. What would be a formula gets a leading apostrophe."""
    for position, table in enumerate(tables):
        safe = table.apply(_guarded) if len(table) else table
        header = _guarded(pd.Series(table.columns, dtype="str")).tolist() if not position else False
        yield safe.to_csv(index=False, header=header, lineterminator="\r\n").encode()


def _guarded(values: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(values):
        return values
    values = values.astype("str")
    is_formula = values.str.match(FORMULA_START) & ~values.str.fullmatch(HARMLESS)
    return values.mask(is_formula, "'" + values) if is_formula.any() else values


def unguarded(values: pd.Series) -> pd.Series:
    """Exported values as they were."""
    return values.str.replace(rf"^'({FORMULA_START})", r"\1", regex=True)
