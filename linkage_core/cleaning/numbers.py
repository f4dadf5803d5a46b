"""Amounts and measurements."""

import pandas as pd

NUMBER = r"[$€£¥]?\s?-?\d[\d,. ]*\s?[$€£¥%]?"


def clean_numbers(values: pd.Series) -> pd.Series:
    """Plain decimals. The column as a whole shows whether its decimal mark is a comma."""
    values = values.str.strip()
    digits = values.str.replace(r"[^\d,.\-]", "", regex=True)
    if digits.str.contains(r",\d{1,2}$").sum() > digits.str.contains(r"\.\d{1,2}$").sum():
        digits = digits.str.replace(".", "", regex=False).str.replace(",", ".", regex=False)
    numbers = pd.to_numeric(digits.str.replace(",", "", regex=False), errors="coerce")
    plain = numbers.astype("float64").astype("str").str.removesuffix(".0")
    return plain.where(values.str.fullmatch(NUMBER) & numbers.notna(), values.str.lower())
