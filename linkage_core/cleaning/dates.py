"""Dates in any usual spelling, as YYYYMMDD. An impossible date keeps its digits."""

import re

import numpy as np
import pandas as pd

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
TIME_OF_DAY = re.compile(r"[ t]\d{1,2}:\d\d.*$")
LATEST_TWO_DIGIT_YEAR = 29
"""29 is 2029 and 30 is 1930. The rule is fixed so that a rerun gives the same links."""

Parts = tuple[str, str, str]


def clean_dates(values: pd.Series) -> pd.Series:
    """The column as a whole shows whether the day or the month comes first."""
    texts = [TIME_OF_DAY.sub("", value.strip().lower()) for value in values.tolist()]
    parts = [_split(text) for text in texts]
    year_last = np.array(
        [(int(p[0]), int(p[1])) for p in parts if p and len(p[0]) <= 2] or [(0, 0)]
    )
    first_too_big, second_too_big = (year_last > 12).sum(axis=0)
    month_first = bool(second_too_big > first_too_big)
    dates = [
        _join(found, month_first) if found else re.sub(r"\W", "", text)
        for text, found in zip(texts, parts, strict=True)
    ]
    return pd.Series(dates, values.index, dtype="str")


def is_plausible(dates: pd.Series) -> pd.Series:
    return dates.str.fullmatch(r"(1[0-9]|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")


def _split(text: str) -> Parts | None:
    numbers: list[str] = re.findall(r"\d+", text)
    month = next(
        (MONTHS.index(w[:3]) + 1 for w in re.findall("[a-z]+", text) if w[:3] in MONTHS), 0
    )
    if month and len(numbers) == 2:
        year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
        return _full_year(year), str(month), day
    if len(numbers) == 1 and len(text) == 8:
        if text[4:6] in ("18", "19", "20") and text[:2] <= "31" and text[2:4] <= "31":
            return text[:2], text[2:4], text[4:]
        return (text[:4], text[4:6], text[6:]) if text.isdecimal() else None
    if len(numbers) == 3 and sorted(map(len, numbers))[1] <= 2 and len(text) <= 12:
        return numbers[0], numbers[1], numbers[2]
    return None


def _full_year(year: str) -> str:
    if len(year) > 2:
        return year
    return str(int(year) + (2000 if int(year) <= LATEST_TWO_DIGIT_YEAR else 1900))


def _join(parts: Parts, month_first: bool) -> str:
    if len(parts[0]) > 2:
        year, month, day = parts
    elif month_first:
        month, day, year = parts
    else:
        day, month, year = parts
    return f"{_full_year(year):0>4}{month:0>2}{day:0>2}"
