"""Choose graded levels for each field."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from linkage_core.cleaning import Field
from linkage_core.comparing.levels import GROUP_LEVELS
from linkage_core.comparing.measures import codes_in, numbers
from linkage_core.comparing.partial import partial_share
from linkage_core.spec import ComparisonSpec, Kind


def _graded(measure: str, *thresholds: float) -> tuple[str, ...]:
    return tuple(f"{measure} {threshold}" for threshold in thresholds)


NAME_LEVELS = ("jaro_winkler >= 0.88", "sounds_alike", "bigrams >= 0.5", "jaro_winkler >= 0.75")
LEVELS: dict[Kind, tuple[str, ...]] = {
    "person_name": ("edits <= 1", "contained", "nickname", "initial", *NAME_LEVELS),
    "name": ("edits <= 1", "contained", "initial", *NAME_LEVELS),
    "date": (
        "day_month_swapped",
        "first_of_year",
        "edits <= 1",
        *_graded("days_apart <=", 1, 31),
        "edits <= 2",
        *_graded("days_apart <=", 366, 3660),
    ),
    "date_part": (*_graded("difference <=", 1, 2), "edits <= 1"),
    "address": ("edits <= 1", "contained", *_graded("tfidf >=", 0.8, 0.6, 0.4, 0.2)),
    "postcode": ("edits <= 1", "edits <= 2", "prefix >= 3"),
    "phone": ("edits <= 1", "edits <= 2", "contained"),
    "email": ("edits <= 2", *_graded("tfidf >=", 0.7, 0.5)),
    "identifier": ("edits <= 1", "edits <= 2", "contained"),
    "category": (),
    "number": ("difference <= 1", "edits <= 1", *_graded("relative_difference <=", 0.05, 0.2, 0.5)),
    "text": _graded("tfidf >=", 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1),
    "time": _graded("seconds_apart <=", 60, 300, 900, 3_600, 21_600, 86_400, 604_800),
    "coordinates": _graded("metres_apart <=", 10, 30, 100, 300, 1_000, 3_000, 10_000),
}
EXCEPTIONS: dict[Kind, tuple[str, ...]] = {
    "person_name": ("other_initial", "other_generation"),
    "address": ("other_unit",),
    "email": ("other_number",),
}
FEWEST_PARTIAL = 0.002
"""The share of the values."""
NUMBERED_ADDRESS_LEVELS = (
    "same_numbers and tfidf >= 0.7",
    "same_numbers and tfidf >= 0.35",
    "edits <= 1",
    *_graded("tfidf >=", 0.7, 0.45, 0.25),
    "shared_number",
)
SEVERAL_WORDS_LEVELS = (
    "edits <= 1",
    "edits <= 2",
    "words_alike",
    *_graded("tfidf >=", 0.8, 0.65, 0.5, 0.35, 0.2),
)
NUMBERS_LEVELS = (
    *_graded("code_rows <=", 2, 4, 10),
    "same_numbers",
    "shared_number",
    "lacks_number",
)


def plan_comparisons(fields: Mapping[str, Field]) -> tuple[ComparisonSpec, ...]:
    fields = {name: field.first for name, field in fields.items()}
    swaps = _swaps(fields)
    comparisons = []
    for name, field in fields.items():
        if (kind := field.spec.kind) == "group":
            comparisons.append(ComparisonSpec(name, name, GROUP_LEVELS, frequencies=False))
            continue
        levels, unless = LEVELS[kind], EXCEPTIONS.get(kind, ())
        # A model or house number is a small part of the text, yet one digit tells two apart.
        has_numbers = field.values.str.contains(r"\d").mean() > 0.3
        if kind == "address" and has_numbers:
            levels = NUMBERED_ADDRESS_LEVELS
        if kind in ("person_name", "name") and field.has_several_words:
            levels = SEVERAL_WORDS_LEVELS
        if kind == "category" and field.values.str.len().median() >= 5:
            levels = ("edits <= 1", "bigrams >= 0.6")
        if field.spec.nicknames and "nickname" not in levels:
            levels = ("nickname", *levels)
        if partial_share(field) > FEWEST_PARTIAL:
            # A known month says more than a known year.
            grades = ("partly_known and prefix >= 6",) * (kind == "date")
            levels, unless = (*grades, "partly_known", *levels), ("other_known_part",)
        if name in swaps:
            swapped = ("swapped",) if name < swaps[name] else ()
            levels = (*swapped, *levels[:-2], "crossed", *levels[-2:])
        comparisons.append(
            ComparisonSpec(
                name, name, ("exact", *levels), swaps_with=swaps.get(name), unless=unless
            )
        )
        if kind == "text" and has_numbers:
            comparisons.append(
                ComparisonSpec(f"numbers in {name}", name, NUMBERS_LEVELS, frequencies=False)
            )
    return tuple(comparisons)


def _swaps(fields: Mapping[str, Field]) -> dict[str, str]:
    """Fields whose values may have been written in each other's place."""
    swaps: dict[str, str] = {}
    for (first, one), (second, other) in combinations(fields.items(), 2):
        if first not in swaps and second not in swaps and _can_swap(one, other):
            swaps |= {first: second, second: first}
    return swaps


def _can_swap(one: Field, other: Field) -> bool:
    kinds = {one.spec.kind, other.spec.kind}
    if kinds == {"date_part"}:
        return all(np.nanmedian(field.derived(numbers)) <= 31 for field in (one, other))
    if not kinds <= {"person_name", "name", "address"}:
        return False
    if "person_name" in kinds and (one.has_several_words or other.has_several_words):
        return False
    return _overlap(one, other) > 0.05


def _overlap(one: Field, other: Field) -> float:
    """The smaller of the two shares of rows whose value also occurs in the other field."""
    position = codes_in(other, one.values)
    in_one = one.counts[position >= 0].sum() / max(one.counts.sum(), 1)
    return float(
        min(in_one, other.counts[position[position >= 0]].sum() / max(other.counts.sum(), 1))
    )
