"""How two values differ, marked and named, for a clerk to see at a glance."""

import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Literal

import jellyfish
from rapidfuzz.distance import OSA
from rapidfuzz.fuzz import ratio

from linkage_core.cleaning.cells import JOINT, separator_pattern
from linkage_core.cleaning.nicknames import nickname_pairs
from linkage_core.review.alignment import (
    LONGEST_ALIGNED,
    Segment,
    align,
    excuse,
    one_slip,
    segments,
    whole,
    words,
)
from linkage_core.review.kinds import KindNote, is_alike, kind_note
from linkage_core.spec import FieldSpec

Status = Literal["same", "similar", "different", "missing"]
Note = Literal[
    "written_differently",
    "day_month_swapped",
    "day_differs",
    "month_differs",
    "year_differs",
    "spacing",
    "word_order",
    "nickname",
    "initial",
    "letters_swapped",
    "digits_swapped",
    "one_letter",
    "one_digit",
    "letter_missing",
    "digit_missing",
    "words_missing",
    "cut_short",
    "sounds_alike",
    "number_differs",
    "fields_swapped",
    "alternative",
    "same_but_for_gap",
    "same_consonants",
]

MOST_MARKED = 0.35
"""Values with a larger share of their letters marked are different, not similar."""
SHORTEST_TYPO = 3
"""One wrong letter in a shorter value, such as M and F, is no typing error."""


@dataclass(frozen=True)
class Difference:
    status: Status
    a: list[Segment]
    b: list[Segment]
    note: Note | KindNote | None = None
    amount: float | None = None
    """The distance that the note is about."""


def field_difference(a: str, b: str, spec: FieldSpec, cleaned: tuple[str, str]) -> Difference:
    """Of several alternatives, the two that agree best are compared, and the others follow them."""
    if not spec.has_alternatives:
        return difference(a, b, spec.kind, cleaned, spec)
    sides = [_alternatives(text, own, spec) for text, own in zip((a, b), cleaned, strict=True)]
    (x, one), (y, other) = max(product(*sides), key=lambda two: ratio(two[0][1], two[1][1]))
    found = difference(x, y, spec.kind, (one, other), spec)
    in_a, in_b = (
        whole(f" ({'; '.join(rest)})" if (rest := [t for t, _ in side if t != chosen]) else "")
        for side, chosen in zip(sides, (x, y), strict=True)
    )
    is_shared = found.status == "same" and (x, y) != (sides[0][0][0], sides[1][0][0])
    note = "alternative" if is_shared else found.note
    return replace(found, a=found.a + in_a, b=found.b + in_b, note=note)


def _alternatives(text: str, cleaned: str, spec: FieldSpec) -> list[tuple[str, str]]:
    """Each one as it was written, with the cleaned value that is most like it."""
    written = [part.strip() for part in re.split(separator_pattern(spec), text) if part.strip()]
    values = cleaned.split(JOINT)
    if len(written) == len(values):
        return list(zip(written, values, strict=True))
    # Cleaning has dropped a placeholder or a repeat.
    return [
        (part, "" if part in spec.missing else max(values, key=partial(ratio, part.casefold())))
        for part in written or [""]
    ]


def difference(
    a: str,
    b: str,
    kind: str = "text",
    cleaned: tuple[str, str] | None = None,
    spec: FieldSpec | None = None,
) -> Difference:
    """`cleaned` are the values as the model compares them, empty for a placeholder."""
    a, b = a.strip(), b.strip()
    one, other = cleaned or (" ".join(words(a)) or a, " ".join(words(b)) or b)
    if not one or not other:
        return Difference("missing", whole(a), whole(b))
    if one == other:
        note: Note | None = None if a.casefold() == b.casefold() else "written_differently"
        note = "same_consonants" if note and spec and spec.consonants else note
        note = "same_but_for_gap" if spec and spec.is_shifted else note
        return Difference("same", whole(a), whole(b), note)
    if spec and (special := kind_note(spec, one, other)):
        if is_alike(*special):
            return Difference("similar", whole(a), whole(b), *special)
        in_a, in_b = one_slip(a, b) or align(a, b)
        return Difference("different", segments(a, in_a), segments(b, in_b), *special)
    if kind == "date" and re.fullmatch(r"\d{8} \d{8}", f"{one} {other}"):
        return _dates(a, b, one, other)
    named = _name(
        one[:LONGEST_ALIGNED], other[:LONGEST_ALIGNED], kind, spec.nicknames if spec else ()
    )
    in_a, in_b = align(a, b)
    marks = one_slip(a, b) or (excuse(a, in_a, one, other), excuse(b, in_b, other, one))
    if named is None and sum(map(sum, marks)) > MOST_MARKED * (len(a) + len(b)):
        return Difference("different", whole(a, True), whole(b, True))
    if named == "spacing":
        return Difference("similar", whole(a), whole(b), named)
    return Difference("similar", segments(a, marks[0]), segments(b, marks[1]), named)


def _dates(a: str, b: str, one: str, other: str) -> Difference:
    """Dates that are written in two ways are aligned in a third, with the originals after."""
    parts = [(date[:4], date[4:6], date[6:]) for date in (one, other)]
    notes: tuple[Note, ...] = ("year_differs", "month_differs", "day_differs")
    differing = [note for note, x, y in zip(notes, *parts, strict=True) if x != y]
    note = differing[0] if len(differing) == 1 else None
    if one == other[:4] + other[6:] + other[4:6]:
        note = "day_month_swapped"
    is_one_format = re.sub(r"\d", "0", a) == re.sub(r"\d", "0", b)
    shown = (a, b) if is_one_format else ("-".join(parts[0]), "-".join(parts[1]))
    marks = [x != y for x, y in zip(*shown, strict=True)]
    if note is None:
        marks = [True] * len(marks)
    in_a, in_b = (
        segments(text, marks) + whole("" if text == written else f" ({written})")
        for text, written in zip(shown, (a, b), strict=True)
    )
    return Difference("similar" if note else "different", in_a, in_b, note)


def _name(one: str, other: str, kind: str, nicknames: tuple[tuple[str, ...], ...]) -> Note | None:
    short, long = sorted((one, other), key=len)
    few, many = short.split(), long.split()
    if kind in ("number", "date_part"):
        return None
    if "".join(few) == "".join(many):
        return "spacing"
    if sorted(few) == sorted(many):
        return "word_order"
    if nicknames and (one, other) in nickname_pairs(nicknames):
        return "nickname"
    if kind == "person_name" and len(few) == len(many):
        unlike = [sorted(p, key=len) for p in zip(few, many, strict=True) if p[0] != p[1]]
        if all((x, y) in nickname_pairs() for x, y in unlike):
            return "nickname"
        if all(len(x) == 1 and x.isascii() and y.startswith(x) for x, y in unlike):
            return "initial"
    if kind == "address" and re.sub(r"\d+", "0", one) == re.sub(r"\d+", "0", other):
        return "number_differs"
    if len(long) >= (SHORTEST_TYPO if long.isascii() else 2) and OSA.distance(one, other) == 1:
        return _slip(short, long)
    if set(few) < set(many):
        return "words_missing"
    if len(short) >= SHORTEST_TYPO and long.startswith(short):
        return "cut_short"
    if kind == "person_name" and (one + other).isascii():
        sound = jellyfish.metaphone(one)
        return "sounds_alike" if len(sound) > 1 and sound == jellyfish.metaphone(other) else None
    return None


def _slip(short: str, long: str) -> Note:
    at = next((n for n, letter in enumerate(short) if letter != long[n]), len(short))
    is_digit = long[at].isdigit()
    if len(short) < len(long):
        return "digit_missing" if is_digit else "letter_missing"
    if sorted(short) == sorted(long):
        return "digits_swapped" if is_digit else "letters_swapped"
    return "one_digit" if is_digit else "one_letter"
