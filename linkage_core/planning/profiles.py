"""A file as it was read: its first records, and what each column holds."""

from dataclasses import dataclass

import pandas as pd

from linkage_core.base.messages import Message
from linkage_core.base.progress import Progress, silent
from linkage_core.cleaning.columns import column_values
from linkage_core.planning.placeholders import find_placeholders
from linkage_core.reading import Dataset
from linkage_core.spec import FileSpec

FIRST_ROWS = 8
COMMONEST = 4
SHOWN_CHARACTERS = 80


@dataclass(frozen=True)
class ValueCount:
    value: str
    rows: int


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    missing_share: float
    """Placeholders count as missing, here and in the next two."""
    distinct: int
    commonest: list[ValueCount]
    placeholders: list[ValueCount]


@dataclass(frozen=True)
class Profile:
    settings: FileSpec
    notes: tuple[str, ...]
    header: list[str]
    first_rows: list[list[str]]
    columns: list[ColumnProfile]

    def stand_in(self, name: str) -> Dataset:
        """The first records alone: enough to check a spec against."""
        values = pd.DataFrame(self.first_rows, columns=self.header, dtype="str")
        return Dataset(name, values, self.settings.id_column or None, self.settings)


def profile_dataset(dataset: Dataset, progress: Progress = silent) -> Profile:
    columns = []
    for done, name in enumerate(dataset.columns):
        progress(Message("stage.profiling"), done / len(dataset.columns))
        columns.append(_profile_column(dataset, name))
    head = dataset.values.head(FIRST_ROWS).map(shortened)
    return Profile(
        dataset.settings, dataset.notes, list(head.columns), head.to_numpy().tolist(), columns
    )


def _profile_column(dataset: Dataset, name: str) -> ColumnProfile:
    placeholders = find_placeholders(column_values(dataset, name))
    column = column_values(dataset, name, list(placeholders))
    return ColumnProfile(
        name=name,
        missing_share=1 - column.filled_count / len(dataset),
        distinct=column.values[column.values != ""].nunique(),
        commonest=[
            ValueCount(shortened(str(value)), int(rows))
            for value, rows in column.commonest(COMMONEST).items()
        ],
        placeholders=[ValueCount(shortened(value), rows) for value, rows in placeholders.items()],
    )


def shortened(value: str) -> str:
    return value if len(value) <= SHOWN_CHARACTERS else value[: SHOWN_CHARACTERS - 1] + "…"
