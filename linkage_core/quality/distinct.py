"""A column as its distinct values, on which grouping takes far less time than on the records."""

import re

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Ints


def distinct_texts(values: pd.Series) -> tuple[pd.Series, Ints, pd.Series]:
    """The texts without outer spaces, each record's position among them, and their counts."""
    codes, distinct = values.astype("str").fillna("").factorize()
    texts = pd.Series(distinct, dtype="str")
    if not (stripped := texts.str.strip()).equals(texts):
        merged, distinct = stripped.factorize()
        texts, codes = pd.Series(distinct, dtype="str"), merged[codes]
    return texts, codes, pd.Series(np.bincount(codes))


def numbers_of(texts: pd.Series, date: str) -> pd.Series:
    """Each text as a number or NaN. The groups of the pattern `date` hold a date's year."""
    numeric = texts[texts.str.match(rf"^[0-9eE+\-/.]+$|{date}")]
    years = "".join(f"\\{at + 1}" for at in range(re.compile(date).groups))
    numbers = pd.to_numeric(numeric.str.replace(date, years, regex=True), errors="coerce")
    return numbers.astype(float).replace([np.inf, -np.inf], np.nan).reindex(texts.index)
