"""What a batch would change in the records of its source. Nothing is linked to find that out."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Ints
from linkage_core.base.messages import Message
from linkage_core.deciding.tally import read_flags
from linkage_core.reading import Dataset
from linkage_core.reading.record_index import among_ids, sources_named

Mode = Literal["add", "update", "replace", "delete"]


@dataclass(frozen=True)
class RecordCounts:
    new: int
    changed: int
    deleted: int
    unchanged: int
    """Records that were sent again with the same id and values."""
    withheld: int
    """Records that were sent and left out, because they have been erased."""
    absent: int
    """Ids to delete that the source does not have."""
    by_column: dict[str, int]
    """The changed records that have another value in each column."""


@dataclass(frozen=True, eq=False)
class ChangedRecords:
    """The ids of the records that a batch touches. It holds none of their values."""

    source: int
    sources: int
    new: pd.Index
    deleted: pd.Index
    columns: pd.DataFrame
    """A row for each changed record, under its id, that says which of its columns changed."""

    def changed_in(self, columns: Collection[str] | None) -> Bools:
        """For each changed record. None stands for all the columns."""
        table = self.columns if columns is None else self.columns.filter(list(columns))
        return table.any(axis=1).to_numpy(bool)

    def outdating(self, shown: Collection[str] | None) -> pd.Index:
        """The ids of the records that are deleted, or changed in a column that is shown."""
        return self.deleted.append(self.columns.index[self.changed_in(shown)])

    def outdate(self, verdicts: pd.DataFrame, shown: Collection[str] | None = None) -> pd.DataFrame:
        """The verdicts, with `outdated` set where a record is deleted or a shown value changed.

        `shown` holds the columns of this source that clerks see. A refit passes over such verdicts.
        """
        ids, is_outdated = self.outdating(shown), read_flags(verdicts, "outdated", False)
        for side in "ab" if len(verdicts) else "":
            is_own = sources_named(verdicts, side, self.sources) == self.source
            is_outdated = is_outdated | is_own & among_ids(verdicts[f"id_{side}"], ids)
        return verdicts.assign(outdated=is_outdated)


@dataclass(frozen=True, eq=False, repr=False)
class Difference:
    name: str
    stored: Dataset
    records: ChangedRecords
    values: pd.DataFrame
    """The changed records and then the new ones, with the stored file's columns in its order."""
    changed_rows: Ints
    deleted_rows: Ints
    unchanged: int = 0
    withheld: int = 0
    absent: int = 0
    erased: pd.Index | None = None
    """In an erasure, all the ids that may not come back."""
    notes: list[Message] = field(default_factory=list)

    @property
    def counts(self) -> RecordCounts:
        records = self.records
        return RecordCounts(
            len(records.new),
            len(records.columns),
            len(records.deleted),
            self.unchanged,
            self.withheld,
            self.absent,
            {str(name): int(count) for name, count in records.columns.sum().items() if count},
        )

    def changed_values(self, most: int | None = None) -> pd.DataFrame:
        """id, column, before and after, for each value that changes in the first `most` records."""
        columns = self.records.columns.iloc[:most]
        at, column = np.nonzero(columns.to_numpy(bool))
        before, after = (
            table[list(columns.columns)].iloc[rows[:most]].to_numpy()[at, column]
            for table, rows in (
                (self.stored.values, self.changed_rows),
                (self.values, np.arange(len(self.changed_rows))),
            )
        )
        table = {"id": columns.index[at], "column": columns.columns[column]}
        return pd.DataFrame(table | {"before": before, "after": after}, dtype="str")

    def table(self) -> pd.DataFrame:
        """`changed_values`, then the deleted and the new ids, with a first column `change`."""
        parts = {
            "changed": self.changed_values(),
            "deleted": pd.DataFrame({"id": self.records.deleted}),
            "new": pd.DataFrame({"id": self.records.new}),
        }
        table = pd.concat([x.assign(change=name) for name, x in parts.items()], ignore_index=True)
        return table[["change", *parts["changed"].columns]].fillna("").astype("str")

    @property
    def rows(self) -> Ints:
        """For each stored row, its row afterwards, or -1. Only deleting moves a row."""
        is_kept = np.ones(len(self.stored), bool)
        is_kept[self.deleted_rows] = False
        return np.where(is_kept, np.cumsum(is_kept, dtype=np.int32) - 1, -1)

    def applied(self) -> Dataset:
        """A changed record stays in its place, and the new ones come last."""
        stored, changed = self.stored, len(self.changed_rows)
        values = pd.concat([stored.values, self.values], ignore_index=True)
        if changed or len(self.deleted_rows):
            taken = np.r_[: len(stored), len(stored) + changed : len(values)]
            taken[self.changed_rows] = len(stored) + np.arange(changed)
            values = values.take(np.delete(taken, self.deleted_rows)).reset_index(drop=True)
        removed = stored.removed.with_ids(
            self.records.deleted, erased=False, are_row_numbers=stored.id_column is None
        )
        if self.erased is not None:
            removed = removed.with_ids(self.erased, erased=True, are_row_numbers=False)
        return replace(stored, values=values, removed=removed)
