"""Identifiers of which only some digits are left.

One that was masked is cleaned to its visible ends around a star, as XXX-XX-1234 is to *1234. One
that a spreadsheet rounded keeps the six digits that are shown, and its exponent: 400123e+12.
"""

import pandas as pd

from linkage_core.cleaning.patterns import fits, has

MASKED = r"^([0-9]*)[xX*#•]{3,}([0-9]*)$"
ROUNDED = r"[1-9](?:[.,][0-9]{1,5})?[eE]\+(?:1[0-9]|2[0-9])"
PARTIAL = r"[*+]"
"""It is found in the cleaned form of either."""


def partial_identifiers(values: pd.Series) -> pd.Series:
    """The cleaned form of each value that is partial, under the same index."""
    suspects = values[has(values, r"[xX*#•]{2}|[eE]\+")]
    if suspects.empty:
        return suspects
    tight = suspects.str.replace(r"[ ()./-]", "", regex=True)
    masked = tight[tight.str.contains(MASKED.replace("(", "(?:"))]
    masked = masked.str.replace(MASKED, r"\1*\2", regex=True)
    numbers = suspects[fits(suspects, ROUNDED)].str.replace(",", ".", regex=False)
    return pd.concat([masked.mask(masked == "*", ""), rounded(numbers)])


def rounded(numbers: pd.Series) -> pd.Series:
    """To six digits, with a half rounded up as spreadsheets do."""
    return pd.Series(
        [f"{float(x) + 0.25:.5e}".replace(".", "") for x in numbers.tolist()], numbers.index, "str"
    )
