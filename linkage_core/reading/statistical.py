"""Stata, SPSS and SAS files, in which a number may stand for a label or a date."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from linkage_core.base.messages import Message
from linkage_core.reading import limits
from linkage_core.reading.date_formats import written_dates
from linkage_core.reading.table import Table
from linkage_core.reading.typed import as_text, typed_table
from linkage_core.spec import FileSpec


def read_statistical(path: Path, name: str, given: FileSpec, function: str) -> Table:
    """`function` is pyreadstat's for the format."""
    import pyreadstat

    reader = getattr(pyreadstat, function)
    _, about = reader(str(path), metadataonly=True, encoding=given.encoding)
    limits.check_shape(about.number_rows or 0, about.number_columns, name)
    limits.check_memory(limits.WHOLE_BYTES * path.stat().st_size, name)
    frame, about = reader(str(path), encoding=given.encoding, disable_datetime_conversion=True)
    columns, labelled = [], []
    for title, column in frame.items():
        stored_as = about.readstat_variable_types[title]
        if stored_as != "string":
            column = column.astype("float32" if stored_as == "float" else "float64")
        texts = pd.Series(as_text(column), dtype="str")
        labels = _labels(column, about.variable_value_labels.get(title, {}))
        is_id = title.casefold() == (given.id_column or "id").casefold()
        if labels is not None and not (is_id and labels.dropna().duplicated().any()):
            labelled.append(title)
            texts = texts if given.value_labels is False else labels.fillna(texts)
        elif stored_as != "string":
            dates = written_dates(column, about.original_variable_types[title] or "", function)
            texts = texts if dates is None else dates.fillna(texts)
        columns.append(texts)
    table = typed_table(list(frame.columns), columns, name, given)
    uses_labels = given.value_labels is not False
    if labelled:
        code = "labels_read" if uses_labels else "codes_read"
        table = table.noted(Message(code, file=name, columns=labelled))
    return replace(table, settings=given.changed(value_labels=uses_labels))


def _labels(column: pd.Series, labels: dict[Any, str]) -> pd.Series | None:
    """Each value's label, if most have one. An age of which only 999 has a label stays a number."""
    if not labels:
        return None
    counts = column[column != ""].value_counts()
    covered = counts[counts.index.isin([code for code in labels if labels[code].strip()])]
    if 2 * len(covered) <= len(counts) or 2 * covered.sum() <= counts.sum():
        return None
    return column.map(labels).astype("str")
