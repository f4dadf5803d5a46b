from hypothesis import given
from hypothesis import strategies as st

from linkage_core.review.differences import difference


def test_only_the_differing_letters_are_marked():
    found = difference("Simpson", "SIMPSUN")
    assert [[s.text for s in side if s.differs] for side in (found.a, found.b)] == [["o"], ["U"]]


@given(st.text(), st.text())
def test_the_segments_spell_the_values(a, b):
    found = difference(a, b)
    assert ["".join(s.text for s in side) for side in (found.a, found.b)] == [a.strip(), b.strip()]
