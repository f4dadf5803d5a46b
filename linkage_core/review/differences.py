"""Where two values differ, for a clerk to see at a glance."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

LONGEST_ALIGNED = 1_000


@dataclass(frozen=True)
class Segment:
    text: str
    differs: bool


@dataclass(frozen=True)
class Difference:
    status: Literal["same", "similar", "different", "missing"]
    a: list[Segment]
    b: list[Segment]


def difference(a: str, b: str) -> Difference:
    """Each value in segments. Letter case and surrounding spaces are no difference."""
    a, b = a.strip(), b.strip()
    if not a or not b:
        return Difference("missing", _whole(a, False), _whole(b, False))
    if a.casefold() == b.casefold():
        return Difference("same", _whole(a, False), _whole(b, False))
    of_a, of_b = ([letter.casefold() for letter in text[:LONGEST_ALIGNED]] for text in (a, b))
    matcher = SequenceMatcher(None, of_a, of_b, autojunk=False)
    if matcher.ratio() < 0.6:
        return Difference("different", _whole(a, True), _whole(b, True))
    steps = matcher.get_opcodes()
    in_a = [Segment(a[start:end], tag != "equal") for tag, start, end, _, _ in steps if end > start]
    in_b = [Segment(b[start:end], tag != "equal") for tag, _, _, start, end in steps if end > start]
    tails = _whole(a[LONGEST_ALIGNED:], True), _whole(b[LONGEST_ALIGNED:], True)
    return Difference("similar", in_a + tails[0], in_b + tails[1])


def _whole(text: str, differs: bool) -> list[Segment]:
    return [Segment(text, differs)] if text else []
