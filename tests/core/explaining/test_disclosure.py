import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkage_core.explaining.balance import balance, standardised_difference
from linkage_core.explaining.categories import categorise
from linkage_core.explaining.disclosure import commonest, published_part, suppressed_rows
from linkage_core.explaining.report import published_overlap
from linkage_core.quality.by_source import Overlap


def column(**counts):
    return pd.Series([name.strip("_") for name, count in counts.items() for _ in range(count)])


def sizes(values):
    return categorise(values).value_counts().to_dict()


def test_a_standardised_difference_by_hand():
    # 0.2 / sqrt((0.24 + 0.24) / 2), and -0.4 / sqrt((0.09 + 0.25) / 2)
    assert standardised_difference(0.6, 0.4) == pytest.approx(0.408248, abs=1e-6)
    assert standardised_difference(0.1, 0.5) == pytest.approx(-0.970143, abs=1e-6)
    assert standardised_difference(1, 1) == 0 and standardised_difference(1, 0) is None


def test_the_table_is_worked_out_from_rounded_counts():
    is_linked = np.repeat([True, False, True, False], [61, 19, 39, 31])
    women, men = balance(categorise(column(f=80, m=70)), is_linked)
    assert (women.linked, women.unlinked, men.linked, men.unlinked) == (60, 20, 40, 30)
    assert (women.share_of_linked, women.share_of_unlinked) == (0.6, 0.4)
    assert women.difference == pytest.approx(0.408248, abs=1e-6) and women.is_notable


@pytest.mark.parametrize(
    ("cells", "hidden"),
    [
        ([[50, 10], [40, 0]], []),
        ([[50, 3], [90, 20], [30, 12]], [0, 2]),
        ([[50, 3], [60, 4], [20, 0], [90, 20], [99, 30]], [0, 1, 3]),
        ([[50, 3], [60, 0], [70, 0]], [0, 1, 2]),
    ],
)
def test_further_rows_are_suppressed_to_prevent_subtraction(cells, hidden):
    assert np.flatnonzero(suppressed_rows(np.array(cells))).tolist() == hidden


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1, max_size=8))
def test_no_small_count_is_shown_or_left_over(rows):
    cells = np.array(rows)
    hidden = suppressed_rows(cells)
    assert not any(0 < count < 10 for count in cells[~hidden].ravel())
    if not hidden.all():
        assert hidden.sum() != 1
        assert not any(0 < rest < 10 for rest in cells.sum(axis=0) - cells[~hidden].sum(axis=0))


def test_a_part_is_withheld_if_it_or_the_remainder_is_small():
    assert [published_part(n, 101) for n in (0, 9, 12, 95, 101)] == [0, None, 10, None, 101]
    assert commonest(np.array([12, 50, 3, 30]), 8).tolist() == [1, 3]


def test_rare_values_are_pooled_until_the_pool_is_not_small():
    assert sizes(column(north=50, south=12, isle=2, _=1)) == {"north": 50, "(all others)": 15}
    assert sizes(column(north=50, isle=6, cape=5, _=10)) == {
        "north": 50,
        "(all others)": 11,
        "(missing)": 10,
    }


def test_names_are_reduced_to_whether_there_is_one():
    names = column(smith=30, _=20, **{f"name{n}": 2 for n in range(100)})
    assert sizes(names) == {"(has a value)": 230, "(missing)": 20}


@pytest.mark.parametrize("form", ["{}-03-14", "14/03/{}", "{}0314"])
def test_bands_have_round_edges_and_open_ends(form):
    assert sizes(pd.Series([form.format(year) for year in range(1903, 2003)])) == {
        "under 1920": 17,
        "1920 to under 1940": 20,
        "1940 to under 1960": 20,
        "1960 to under 1980": 20,
        "1980 or more": 23,
    }


def test_small_combinations_of_sources_are_pooled_until_the_pool_is_not_small():
    counts = {"abc": 412, "a": 98, "ab": 31, "bc": 4, "c": 2}
    published = published_overlap([Overlap(*row) for row in counts.items()])
    assert published == [Overlap("abc", 410), Overlap("a", 100), Overlap("", 35)]
    assert published_overlap([Overlap("ab", 3), Overlap("c", 2)]) == []
