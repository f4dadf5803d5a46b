"""Regular expressions on a column, in the syntax of RE2.

Choosing the fields tests dozens of patterns on a sample of each column. There, pandas takes
several times as long to study a pattern as Arrow takes to run it.
"""

import re
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linkage_core.base.arrays import Bools, Ints
from linkage_core.base.texts import as_arrow, as_series, text_bytes

ASCII = 128
SPACES = "\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
"""For use within brackets. RE2's own class lacks most of them."""
IN_ASCII = {r"\pL": "A-Za-z", r"\pN": "0-9", r"\p{Nd}": "0-9"}


def has(values: pd.Series, pattern: str) -> Bools:
    """Whether the pattern is found in each value."""
    return np.asarray(_found(as_arrow(values), pattern))


def fits(values: pd.Series, pattern: str) -> Bools:
    """Whether each value is the pattern and no more."""
    return has(values, f"^(?:{pattern})$")


def lengths(values: pd.Series) -> Ints:
    return np.asarray(pc.utf8_length(as_arrow(values)))


def share(flags: Bools) -> float:
    """NaN if there are none, so that no comparison holds."""
    return int(np.count_nonzero(flags)) / len(flags) if len(flags) else np.nan


def replaced(values: pd.Series, pattern: str, replacement: str) -> pd.Series:
    """Only in the values that have the pattern, as a match costs far less than a replacement."""
    where = _found(texts := as_arrow(values), pattern)
    if not where.true_count:
        return values
    mended = pc.replace_substring_regex(texts.filter(where), pattern, replacement)
    return as_series(pc.replace_with_mask(texts, where, mended), values.index)


def without(values: pd.Series, character: str) -> pd.Series:
    if not has_byte(texts := as_arrow(values), character):
        return values
    return as_series(pc.replace_substring(texts, character, ""), values.index)


def has_byte(texts: pa.LargeStringArray, character: str) -> bool:
    """Whether any text has this ASCII character. It is far quicker than asking which do."""
    return ord(character) in text_bytes(texts)[0]


def is_ascii(texts: pa.LargeStringArray) -> bool:
    return bool(text_bytes(texts)[0].max(initial=0) < ASCII)


def _found(texts: pa.LargeStringArray, pattern: str) -> pa.BooleanArray:
    if r"\p" in pattern and is_ascii(texts):
        pattern = _for_ascii(pattern)
    return pc.match_substring_regex(texts, pattern)


@cache
def _for_ascii(pattern: str) -> str:
    """A class of all the world's letters takes a millisecond to compile."""

    def narrowed(found: re.Match[str]) -> str:
        text = found[0]
        for wide, narrow in IN_ASCII.items():
            text = text.replace(wide, narrow if text.startswith("[") else f"[{narrow}]")
        return text

    return re.sub(r"\[(?:\\.|[^]])+\]|\\p\{\w+\}|\\p.|\\.", narrowed, pattern)
