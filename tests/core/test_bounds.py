import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA, JaroWinkler

from linkage_core.cleaning import Field
from linkage_core.comparing.levels import Comparison
from linkage_core.spec import ComparisonSpec, FieldSpec

LEVELS = ("edits <= 1", "jaro_winkler >= 0.88", "edits <= 3", "jaro_winkler >= 0.7")


def plain_level(one, other):
    edits, similarity = OSA.distance(one, other), JaroWinkler.similarity(one, other) + 1e-6
    holds = [edits <= 1, similarity >= 0.88, edits <= 3, similarity >= 0.7, True]
    return [*LEVELS, "different"][holds.index(True)]


@given(st.lists(st.text("abcdeя王&", min_size=1, max_size=9), min_size=2, max_size=12, unique=True))
def test_the_shortcuts_give_the_levels_of_plain_rapidfuzz(values):
    codes = np.arange(len(values), dtype=np.int32)
    field = Field(FieldSpec("x", "name", ("x",)), pd.Series(values, dtype="str"), codes)
    comparison = Comparison(ComparisonSpec("x", "x", LEVELS), {"x": field})
    left, right = np.triu_indices(len(values), 1)
    found = [comparison.labels[level] for level in comparison.levels(left, right)]
    assert found == [plain_level(values[x], values[y]) for x, y in zip(left, right, strict=True)]
