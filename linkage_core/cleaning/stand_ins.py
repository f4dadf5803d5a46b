"""Records whose name only stands in for one, such as John Doe."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from linkage_core.base.arrays import looked_up
from linkage_core.cleaning.columns import column_values
from linkage_core.cleaning.patterns import has
from linkage_core.cleaning.text import drop_titles, normalise
from linkage_core.reading import Dataset


def find_stand_ins(dataset: Dataset, columns: Sequence[str], names: Sequence[str]) -> pd.Series:
    """For each record that has one of the names, which one. The index holds the records.

    The words may stand in any order, in any of the columns, and may be followed by a number.
    """
    known = {_sorted_words(words): name for words, name in zip(_words(names), names, strict=True)}
    last_words = "|".join(re.escape(name.split()[-1]) for name in names if name.strip())
    written = [column_values(dataset, column) for column in columns]
    is_suspect = np.zeros(len(dataset), bool)
    for each in written:
        is_suspect |= looked_up(has(each.values, f"(?i){last_words}"), each.codes)
    records = np.flatnonzero(is_suspect)
    whole = [" ".join(parts) for parts in zip(*(x.at(records) for x in written), strict=True)]
    found = [known.get(_sorted_words(words)) for words in _words(whole)]
    return pd.Series(found, records, dtype="str").dropna()


def _words(names: Sequence[str]) -> pd.Series:
    return drop_titles(normalise(pd.Series(names, dtype="str")))


def _sorted_words(name: str) -> str:
    return " ".join(sorted(re.sub("[0-9]+", " ", name).split()))
