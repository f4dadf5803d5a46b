"""A field: each record's cleaned value, coded as a position among the distinct values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from linkage_core.arrays import Ints, Texts
from linkage_core.cleaning import text
from linkage_core.cleaning.dates import clean_dates
from linkage_core.cleaning.numbers import clean_numbers
from linkage_core.errors import InputError
from linkage_core.reading import Dataset
from linkage_core.spec import FieldSpec

Derived = TypeVar("Derived")


@dataclass(frozen=True, eq=False)
class Field:
    spec: FieldSpec
    values: pd.Series
    """The distinct cleaned values of both files, sorted."""
    codes: Ints
    """For each record, the position of its value, or -1 where it has none."""
    _derived: dict[Callable[..., Any], Any] = field(default_factory=dict, repr=False)

    @cached_property
    def texts(self) -> Texts:
        return self.values.to_numpy(dtype=object)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))

    def derived(self, compute: Callable[["Field"], Derived]) -> Derived:
        """Something worked out once for all distinct values, such as their phonetic codes."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        result: Derived = self._derived[compute]
        return result


def raw_values(dataset: Dataset, columns: Sequence[str]) -> pd.Series:
    for column in columns:
        if column not in dataset.values.columns:
            raise InputError(
                f'The spec names the column "{column}", which {dataset.name} lacks. '
                f"Its columns are {', '.join(dataset.columns)}."
            )
    joined = dataset.values[columns[0]]
    for column in columns[1:]:
        joined = joined + " " + dataset.values[column]
    return joined


def clean_field(spec: FieldSpec, datasets: Sequence[Dataset]) -> Field:
    positions, cleaned, offset = [], [], 0
    for dataset, columns in zip(datasets, (spec.a, spec.b or spec.a), strict=False):
        codes, distinct = raw_values(dataset, columns).factorize()
        positions.append(codes[dataset.order] + offset)
        cleaned.append(clean_values(pd.Series(distinct, dtype="str"), spec))
        offset += len(distinct)
    everything = pd.concat(cleaned, ignore_index=True)
    absent = everything.isin(["", *clean_values(pd.Series(spec.missing, dtype="str"), spec)])
    codes, values = everything.mask(absent).factorize(sort=True)
    record_codes = codes[np.concatenate(positions)].astype(np.int32)
    return Field(spec, pd.Series(values, dtype="str"), record_codes)


def clean_values(values: pd.Series, spec: FieldSpec) -> pd.Series:
    if spec.kind == "date":
        return clean_dates(values)
    if spec.kind in ("number", "date_part"):
        return clean_numbers(values)
    words = text.normalise(values, transliterate=spec.transliterate)
    match spec.kind:
        case "person_name":
            return text.drop_titles(words)
        case "name" | "text":
            return text.drop_company_suffixes(words)
        case "address":
            return text.shorten_street_words(words)
        case "postcode" | "identifier":
            return text.without_spaces(words)
        case "phone":
            # The last nine digits leave out a country code or a trunk prefix.
            return words.str.replace(r"\D", "", regex=True).str[-9:]
        case _:
            return words
