"""One record for each entity, made of the best value that its records have in each column."""

from collections.abc import Container, Iterator, Sequence
from typing import Literal, get_args

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Ints, pair_keys
from linkage_core.base.errors import refusal
from linkage_core.cleaning.dates import clean_dates, is_real
from linkage_core.exporting.records import CHUNK_ROWS
from linkage_core.linkage.entities.table import Entities
from linkage_core.linkage.run import Run
from linkage_core.reading import Dataset
from linkage_core.reading.sources import LETTERS
from linkage_core.spec import FieldSpec

BestRule = Literal["commonest", "latest", "source"]


def best_records(
    run: Run,
    datasets: Sequence[Dataset],
    entities: Entities,
    rule: BestRule = "commonest",
    *,
    prefer: str | None = None,
    dated_by: str | None = None,
) -> Iterator[pd.DataFrame]:
    """entity, records, and each column's best value. An empty value never beats another.

    The rule `source` takes the values of the source `prefer`. The latest record is the last to
    have arrived, or the last by the dates in the column `dated_by`. Ties go to the commonest value,
    then to the latest, then to the earlier source.
    """
    roster, letters = run.roster, list(LETTERS[: len(datasets)])
    if rule not in get_args(BestRule):
        raise refusal("best_rule_unknown", rule=rule, known=get_args(BestRule))
    if rule == "source" and prefer not in letters:
        raise refusal("best_needs_source", letters=letters)
    source = np.repeat(np.arange(len(datasets)), [*map(len, datasets)])
    rows = np.split(roster.rows[roster.numbers], np.cumsum([*map(len, datasets)])[:-1])
    columns = paired_columns(run.spec.fields, [dataset.columns for dataset in datasets])
    lateness = run.history.arrival[roster.numbers] if run.history else 0 * source
    if dated_by is not None:
        lateness = pair_keys(_days(datasets, rows, columns, dated_by), lateness)
    first = {"source": np.array(letters)[source] == prefer, "latest": lateness}.get(
        rule, 0 * source
    )
    entity, serials = pd.factorize(entities.serials)
    table = {"entity": entities.names(serials), "records": np.bincount(entity)}
    for name, own in columns.items():
        codes, values = pd.concat(map(_values, datasets, own, rows)).factorize()
        filled = np.flatnonzero(np.asarray(values != "")[codes])
        alike = pd.factorize(pair_keys(entity[filled], codes[filled]))[0]
        order = np.lexsort((-filled, lateness[filled], np.bincount(alike)[alike], first[filled]))
        rank = np.full(len(serials), -1)
        np.maximum.at(rank, entity[filled[order]], np.arange(len(order)))
        best = np.append(codes[filled[order]], -1)[rank]
        table[_unused(name, table)] = values.append(pd.Index([""], dtype="str"))[best]
    whole = pd.DataFrame(table)
    return (whole.iloc[at : at + CHUNK_ROWS] for at in range(0, len(whole), CHUNK_ROWS))


def paired_columns(
    fields: Sequence[FieldSpec], columns: Sequence[list[str]]
) -> dict[str, list[str | None]]:
    """For each column of the result, the column of each source that holds the same thing.

    Those are the columns that are compared whole with each other, and else those of one name.
    """
    sources = range(len(columns))
    compared = [
        [x if (x := _whole_column(field, at)) in columns[at] else None for at in sources]
        for field in fields
    ]
    namesakes = [[x if x in each else None for each in columns] for own in columns for x in own]
    groups, placed = [], set[tuple[int, str | None]]()
    for own in [*(each for each in compared if sum(map(bool, each)) > 1), *namesakes]:
        own = [None if (at, name) in placed else name for at, name in enumerate(own)]
        placed.update(enumerate(own))
        groups += [(at, columns[at].index(x), x, own) for at, x in enumerate(own) if x][:1]
    found: dict[str, list[str | None]] = {}
    for _, _, name, own in sorted(groups):
        found[_unused(name, found)] = own
    return found


def _whole_column(field: FieldSpec, source: int) -> str | None:
    own = field.of(source)
    return own.columns[0] if own.is_one_column else None


def _unused(name: str, used: Container[str]) -> str:
    return _unused(f"{name}_", used) if name in used else name


def _values(dataset: Dataset, column: str | None, rows: Ints) -> pd.Series:
    if column is None:
        return pd.Series("", range(len(rows)), dtype="str")
    return dataset.values[column].iloc[rows].str.strip()


def _days(
    datasets: Sequence[Dataset], rows: Sequence[Ints], columns: dict[str, list[str | None]], by: str
) -> Ints:
    """Each record's date as a number such as 19991231, or 0."""
    days = []
    for dataset, column, own in zip(datasets, columns.get(by, ()), rows, strict=False):
        codes, written = _values(dataset, column, own).factorize()
        dates = clean_dates(pd.Series(written), dataset.settings.date_order)
        days.append(dates.where(is_real(dates), "0").astype(np.int64).to_numpy()[codes])
    if not any(map(np.any, days)):
        raise refusal("best_needs_dates", column=by)
    return np.concatenate(days)
