import itertools
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkage_core import link
from linkage_core.blocking import neighbours
from linkage_core.blocking.space import PairSpace
from linkage_core.cleaning import Field
from linkage_core.comparing.measures import code_rows
from linkage_core.models import table
from linkage_core.spec import FieldSpec


def text_field(texts):
    codes, values = pd.Series(texts, dtype="str").factorize(sort=True)
    return Field(FieldSpec("t", "text", ("t",)), pd.Series(values, dtype="str"), codes.astype("i4"))


def test_titles_are_found_where_no_trigram_is_rare_enough_to_look_up(monkeypatch):
    monkeypatch.setattr(neighbours, "TOTAL_VISITS", 0)
    monkeypatch.setattr(neighbours, "LEAST_VISITS", 30)
    rng, size = random.Random(0), 3000
    words = ["".join(rng.choices("abcd", k=6)) for _ in range(1500)]
    things = [rng.choices(words, k=7) for _ in range(size)]
    titles = [" ".join(x for x in thing if rng.random() > 0.15) or "a" for thing in things * 2]
    space = PairSpace((size, size), (False, False))
    left, right = neighbours.nearest_pairs([text_field(titles)], space, 2)
    assert len(set(left[right == left + size])) > 0.97 * size


def test_titles_are_linked_as_well_by_the_sampled_fit_of_a_large_linkage(monkeypatch):
    """Before any fit a title alone says little, and less the larger the files are."""
    rng, size = random.Random(1), 2000
    words = ["".join(rng.choices("abcdefghijklm", k=6)) for _ in range(1500)]
    things = [rng.choices(words, k=6) for _ in range(size)]
    a, b = (
        pd.DataFrame({"title": [" ".join(rng.sample(thing, 4)) for thing in things]}) for _ in "ab"
    )
    whole = link(a, b).links()
    monkeypatch.setattr(table, "SAMPLED_FROM", 0)
    monkeypatch.setattr(table, "SAMPLED_FLOOR", 0)
    sampled = link(a, b).links()
    assert min((x["id_a"] == x["id_b"]).sum() for x in (whole, sampled)) > 0.9 * size


@given(
    st.lists(
        st.lists(
            st.sampled_from(["k", "kt", "1", "23", "kt1", "kt123", "t123"]), min_size=1, max_size=6
        ),
        min_size=2,
        max_size=8,
    )
)
def test_a_model_number_is_shared_also_where_spaces_break_it_up(rows):
    field = text_field([" ".join(row) for row in rows])
    known = {word for row in rows for word in row if len(word) >= 4}
    held = [
        known & {"".join(row[at : at + run]) for at in range(len(row)) for run in range(1, 5)}
        for row in rows
    ]
    found = code_rows(field, field.codes[:-1], field.codes[1:])
    assert (found < 1e6).tolist() == [bool(x & y) for x, y in itertools.pairwise(held)]
    assert np.all(found > 0.9)


@pytest.mark.parametrize("variants", [1, 3])
def test_titles_are_deduplicated_though_model_numbers_recur_or_are_all_that_differs(variants):
    rng, letters = random.Random(2), "abcdefghijklmnopqrstuvwxyz"
    words = ["".join(rng.choices(letters, k=7)) for _ in range(3000)]
    ranges = [rng.choices(words, k=7) for _ in range(3000 // variants)]
    things = [(own, f"kt{rng.randrange(1000, 2500)}") for own in ranges for _ in range(variants)]
    has_number = 0.7 if variants == 1 else 1
    titles = [
        " ".join([x for x in own if rng.random() > 0.15] + [code] * (rng.random() < has_number))
        for own, code in things + things[:1500]
    ]
    links = link(pd.DataFrame({"title": titles})).links()[["id_a", "id_b"]].astype(int)
    right = ((links["id_a"] - links["id_b"]).abs() == 3000).sum()
    assert 2 * right / (len(links) + 1500) > 0.9
