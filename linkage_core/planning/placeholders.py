"""Values that stand for no value."""

import pandas as pd

from linkage_core.cleaning.text import normalise

WORDS = (
    r"unknown|unk|not known|not stated|not given|not available|not applicable|missing|n a|n k"
    r"|x{3,}|sconosciuto|non noto|unbekannt|inconnu|desconocido|未知|不详|无"
)
ALSO_NAMES = r"null|na|nan|none|nil"
SENTINELS = (
    r"0{4,}|9{3,}|1{7,}|123456789|(1800|1900|0001|0000) ?0[01] ?0[01]|0?1 0?1 1900|9999 \d\d \d\d"
)


def find_placeholders(values: pd.Series) -> dict[str, int]:
    """Each placeholder among the values, with the number of rows that hold it.

    A sentinel number, or a word that is also a surname, must be far commoner than chance.
    """
    counts = values[values != ""].value_counts()
    counts = counts[counts >= 3].iloc[:200]
    if counts.empty:
        return {}
    words = normalise(pd.Series(counts.index, dtype="str"))
    doubtful = words.str.fullmatch(f"{ALSO_NAMES}|{SENTINELS}").to_numpy()
    ordinary = counts[~doubtful]
    usual = ordinary.iloc[min(4, len(ordinary) - 1)] if len(ordinary) else 1
    stands_out = (counts >= max(5, 2 * usual)).to_numpy()
    found = counts[words.str.fullmatch(WORDS).to_numpy() | (doubtful & stands_out)]
    return {str(value): int(count) for value, count in sorted(found.items())}
