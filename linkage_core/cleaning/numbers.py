"""Amounts and measurements."""

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Floats
from linkage_core.cleaning.patterns import fits, has, replaced, without
from linkage_core.cleaning.reading import Reading, Readings, likeliest

NUMBER = r"[$€£¥]? ?-?[0-9][0-9,. ]*(?:[eE][+-][0-9][0-9]?)? ?[$€£¥%]?"


def clean_numbers(values: pd.Series) -> pd.Series:
    """Plain decimals. The column as a whole shows whether its decimal mark is a comma."""
    return likeliest(written_numbers(values))


def written_numbers(values: pd.Series, settled: Reading | None = None) -> Readings:
    """Each way to read the column that its values allow, the likeliest first."""
    values = replaced(values.str.strip(), "−", "-")
    digits = replaced(values, r"[^0-9,.\-+eE]", "")
    # Three digits after a mark may be thousands. Any other number of them are decimals.
    comma, point = (
        has(
            digits,
            rf"{mark}(?:[0-9]{{1,2}}|[0-9]{{4,}})$|{mark}[0-9]*[eE]|^-?0{mark}"
            rf"|{other}[0-9]{{3}}[,.][0-9]",
        ).sum()
        for mark, other in ((",", r"\."), (r"\.", ","))
    )
    if settled and settled.decimal_mark:
        ways = [settled]
    elif comma != point:
        ways = [Reading(decimal_mark="," if comma > point else ".")]
    elif has(digits, r"[,.][0-9]{3}$").any():
        ways = [Reading(decimal_mark="."), Reading(decimal_mark=",")]
    else:
        ways = [Reading()]
    return {way: _read(values, digits, way.decimal_mark or ".") for way in ways}


def _read(values: pd.Series, digits: pd.Series, mark: str) -> pd.Series:
    if fits(values, "0|[1-9][0-9]{0,14}|").all():
        return values
    digits = replaced(without(digits, "." if mark == "," else ","), ",", ".")
    is_number = fits(values, NUMBER) & fits(digits, r"-?[0-9]+\.?[0-9]*(?:[eE][+-][0-9]+)?")
    numbers = digits.where(is_number, "0").astype("float64[pyarrow]").astype("float64")
    words = values.str.lower().where(has(values, r"[\pL\pN]"), "")
    return _plain(numbers).where(is_number, words)


def as_numbers(cleaned: pd.Series) -> Floats:
    """NaN for what is no finite number."""
    parsed = pd.to_numeric(cleaned, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(parsed), parsed, np.nan)


def shifted(cleaned: pd.Series, shift: int) -> pd.Series:
    numbers = pd.to_numeric(cleaned, errors="coerce").astype("float64")
    return _plain((numbers + shift).round(9)).where(numbers.notna(), cleaned)


def _plain(numbers: pd.Series) -> pd.Series:
    return numbers.astype("str").str.removesuffix(".0")
