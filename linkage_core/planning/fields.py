"""Choose the fields, and say what was left out and why."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec.structs import replace

from linkage_core.cleaning import raw_values
from linkage_core.errors import InputError
from linkage_core.planning.columns import pair_columns
from linkage_core.planning.kinds import detect_kind
from linkage_core.planning.placeholders import find_placeholders
from linkage_core.reading import Dataset
from linkage_core.spec import FieldSpec

SAMPLE_ROWS = 2_000
FEWEST_VALUES = 3


def plan_fields(datasets: Sequence[Dataset]) -> tuple[tuple[FieldSpec, ...], list[str]]:
    pairs = pair_columns(datasets)
    notes = [
        f'"{column}" of {dataset.name} is left out: the other file has no such column.'
        for side, dataset in enumerate(datasets)
        for column in dataset.columns
        if not any(column in pair[side] for pair in pairs)
    ]
    fields = []
    for pair in pairs:
        name = " ".join(pair[0])
        columns = [
            raw_values(dataset, names).iloc[dataset.order].str.strip()
            for dataset, names in zip(datasets, pair, strict=False)
        ]
        placeholders = find_placeholders(pd.concat(columns))
        columns = [values[~values.isin(["", *placeholders])] for values in columns]
        if reason := _why_useless(columns, datasets):
            notes.append(f'"{name}" is left out: {reason}.')
            continue
        notes += [
            f'"{value}" in "{name}" is taken as missing ({count:,} rows).'
            for value, count in placeholders.items()
        ]
        samples = [_sample(values) for values in columns]
        latin = [sample.str.contains("[A-Za-z]").mean() for sample in samples]
        fields.append(
            FieldSpec(
                name=name,
                kind=detect_kind(pd.concat(samples, ignore_index=True)),
                a=pair[0],
                b=pair[1] if pair[1] != pair[0] else (),
                missing=tuple(placeholders),
                transliterate=bool(max(latin) - min(latin) > 0.5),
            )
        )
    if not fields:
        raise InputError(" ".join(["No column can be compared.", *notes[:6], _WAY_OUT]))
    return _with_surnames(fields), notes


_WAY_OUT = "Give columns that hold the same thing the same header, or pair them in a spec."


def _sample(values: pd.Series) -> pd.Series:
    return values.iloc[np.linspace(0, len(values) - 1, min(len(values), SAMPLE_ROWS), dtype=int)]


def _why_useless(columns: list[pd.Series], datasets: Sequence[Dataset]) -> str | None:
    for values, dataset in zip(columns, datasets, strict=True):
        if values.empty:
            return f"it is empty in {dataset.name}"
        if len(values) < min(FEWEST_VALUES, len(dataset)):
            return f"it is filled on only {len(values)} rows of {dataset.name}"
    if max(map(len, columns)) > 1 and all((v == v.iloc[0]).all() for v in columns):
        return "it has a single value"
    return None


def _with_surnames(fields: list[FieldSpec]) -> tuple[FieldSpec, ...]:
    """No list holds the world's surnames, but they stand beside the given names."""
    for at in [at for at, field in enumerate(fields) if field.kind == "person_name"]:
        beside = [other for other in (at + 1, at - 1) if 0 <= other < len(fields)]
        names = [other for other in beside if fields[other].kind == "name"]
        if names and not any(fields[other].kind == "person_name" for other in beside):
            fields[names[0]] = replace(fields[names[0]], kind="person_name")
    return tuple(fields)
