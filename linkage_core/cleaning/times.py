"""Times as YYYYMMDDHHMMSS, or as HHMMSS where there is no date. A time zone is not applied."""

import numpy as np
import pandas as pd

from linkage_core.cleaning.dates import is_plausible, written_dates
from linkage_core.cleaning.patterns import fits, has, lengths, share
from linkage_core.cleaning.reading import Reading, Readings

CLOCK = r"(?:^|[ t:])([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?(?:\.[0-9]+)? ?(?:([ap])\.?m)?"
ONLY_CLOCK = r"(?i)[0-9]{1,2}:[0-9]{2}(:[0-9]{2})? ?([ap]\.?m\.?)?"
FEWEST_TIMES = 10
"""A column with fewer holds dates, to which a program has added a time."""


def written_times(values: pd.Series, settled: Reading) -> Readings:
    """Each way to read the dates, the likeliest first. A date alone is taken as midnight."""
    clocks, has_no_date = _clocks(values), fits(values, ONLY_CLOCK)
    return {
        way: (dates + clocks).where(is_plausible(dates), clocks.where(has_no_date, ""))
        for way, dates in written_dates(values.mask(has_no_date, ""), settled).items()
    }


def _clocks(values: pd.Series) -> pd.Series:
    # SAS writes a colon between the year and the hour.
    parts = values.str.lower().str.replace("([0-9]{4}):", r"\1 ", regex=True).str.extract(CLOCK)
    hours = parts[0].fillna("0").astype(int)
    hours = hours.mask(parts[3].isin(["a", "p"]), hours % 12 + 12 * parts[3].isin(["p"]))
    hour, minute, second = (
        each.fillna("").astype("str").str.rjust(2, "0") for each in (hours, parts[1], parts[2])
    )
    return hour + minute + second


def holds_times(sample: pd.Series) -> bool:
    """`sample` holds values as they were written, none of them empty."""
    if not share(has(sample, "[0-9]:[0-9]{2}")) > 0.7 or np.median(lengths(sample)) > 40:
        return False
    times = next(iter(written_times(sample, Reading()).values()))
    return bool((times != "").mean() > 0.7 and times.str[-6:].nunique() >= FEWEST_TIMES)
