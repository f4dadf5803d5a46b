"""What is done to a whole column at once, against the same done to one value at a time."""

import datetime
import unicodedata

import ftfy
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkage_core.base.texts import as_arrow
from linkage_core.cleaning.columns import Written
from linkage_core.cleaning.dates import is_real
from linkage_core.cleaning.respelling import respelled
from linkage_core.cleaning.text import compatible, decoded_again, normalise

WORDS = [
    "Suárez",
    "Peña",
    "Müller",
    "Ødegård",
    "voilà",
    "Łódź",
    "O’Neil",
    "Иванов",
    "Γιώργος",
    "王伟",
]


def series(values):
    return pd.Series(values, dtype="str")


def spelling(character):
    return {"-": " ", "x": "", "ß": "ss", "王": " wang ", "😀": "😀😀"}.get(character, character)


@given(st.lists(st.text("ab -xßé王😀", max_size=12), max_size=20))
def test_characters_are_respelled_as_a_loop_would(values):
    found = respelled(as_arrow(series(["cut off", *values]))[1:], spelling)
    assert found.to_pylist() == [" ".join("".join(map(spelling, x)).split()) for x in values]


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "cp1251", "cp1250", "macroman", "cp437"])
def test_whatever_ftfy_would_mend_is_mended(encoding):
    values = WORDS + [word.encode().decode(encoding, "replace") for word in WORDS]
    assert decoded_again(series(values)).tolist() == [*map(ftfy.fix_encoding, values)]


@pytest.mark.parametrize(
    ("clean", "odd", "meant"),
    [
        (normalise, unicodedata.normalize("NFD", "한국"), "한국"),
        (normalise, "R&amp;D", "r d"),
        (normalise, "王 伟", "王伟"),
        (compatible, "٤٢", "42"),
        (decoded_again, "SuÃ¡rez", "Suárez"),
    ],
)
def test_one_odd_value_among_many_is_still_cleaned(clean, odd, meant):
    values = [f"иванов {n}" for n in range(30_000)]
    found = clean(series([*values[:-1], odd, values[-1]])).tolist()
    assert found == [*values[:-1], meant, values[-1]]


def test_a_sample_is_spread_over_the_records_that_have_a_value():
    codes = np.random.default_rng(0).integers(5, size=1_000).astype(np.int32)
    values = ["", "a", "", "b", "c"]
    filled = [values[code] for code in codes if values[code]]
    spread = np.linspace(0, len(filled) - 1, 100, dtype=int)
    assert Written(codes, series(values)).sample(100).tolist() == [filled[at] for at in spread]


def test_real_dates_are_those_of_the_calendar():
    years = (1900, 1999, 2000, 2024)
    dates = [f"{y}{m:02}{d:02}" for y in years for m in range(14) for d in range(33)]
    days = (datetime.date(y, 1, 1) + datetime.timedelta(n) for y in years for n in range(366))
    real = {f"{day:%Y%m%d}" for day in days}
    assert is_real(series(dates)).tolist() == [date in real for date in dates]
