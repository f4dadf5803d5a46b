"""Dates and identifiers of which only a part is known. They agree as far as they go, or not."""

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Ints
from linkage_core.cleaning import Field
from linkage_core.cleaning.dates import is_partial
from linkage_core.cleaning.identifiers import PARTIAL, rounded

MOST_FORMS = 8
WHOLE = "[0-9]{7,}"
"""In a field of such identifiers, four digits alone are the last four."""
ROUNDED = (-1, -1)


def partial_values(field: Field) -> Bools:
    if field.spec.kind == "date":
        return is_partial(field.values)
    found = field.values.str.contains(PARTIAL)
    if field.values.str.fullmatch(WHOLE).any() and field.values.str.isdigit().mean() > 0.9:
        found |= field.values.str.fullmatch("[0-9]{4}")
    return found.to_numpy(bool)


def partial_share(field: Field) -> float:
    """Of the records that have a value."""
    if field.spec.kind not in ("date", "identifier", "phone"):
        return 0
    return float(field.counts[field.derived(partial_values)].sum() / max(field.counts.sum(), 1))


def _forms(field: Field) -> tuple[Ints, Ints]:
    """For each value, the number of its form, or -1 if it is whole. And a row for each form, with
    a code for what that form would leave of each value.

    A form keeps so many characters of the start and of the end, or is a rounded number.
    """
    values, partial = field.values, np.flatnonzero(field.derived(partial_values))
    forms = pd.Series([_form(value, field) for value in values.iloc[partial].tolist()], partial)
    commonest = forms.value_counts().index[:MOST_FORMS]
    number, left = np.full(len(values), -1), np.zeros((len(commonest), len(values)), np.int32)
    for at, form in enumerate(commonest):
        number[partial[[each == form for each in forms]]] = at
        if form == ROUNDED:
            kept = values.mask(is_number := values.str.isdigit(), rounded(values[is_number]))
        else:
            kept = values.str[: form[0]] + (values.str[-form[1] :] if form[1] else "")
        left[at] = kept.factorize()[0]
    return number, left


def _form(value: str, field: Field) -> tuple[int, int]:
    if field.spec.kind == "date":
        return (4 if value[4:6] == "00" else 6), 0
    head, _, tail = value.rpartition("*")
    return ROUNDED if "+" in value else (len(head), len(tail))


def partly_known(field: Field, x: Ints, y: Ints) -> Bools:
    """One of the two is partial, and the other has all that is known of it."""
    result = np.zeros(len(x), bool)
    if not field.derived(partial_values).any():
        return result
    number, left = field.derived(_forms)
    for form in (number[x], number[y]):
        at = np.flatnonzero(form >= 0)
        result[at] |= left[form[at], x[at]] == left[form[at], y[at]]
    return result


def other_known_part(field: Field, x: Ints, y: Ints) -> Bools:
    """One of the two is partial, and the other contradicts what is known of it."""
    is_partly = field.derived(partial_values)
    return (is_partly[x] | is_partly[y]) & ~partly_known(field, x, y)
