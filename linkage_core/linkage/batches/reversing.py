"""What it does to a source's records to take its batches back."""

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Ints
from linkage_core.base.texts import text_positions
from linkage_core.linkage.batches.difference import ChangedRecords
from linkage_core.reading import Dataset
from linkage_core.reading.record_index import RecordIndex


def reversal(
    now: Dataset, earlier: Dataset, source: int, sources: int
) -> tuple[ChangedRecords, Ints]:
    """The records that come, go and change, and for each present row its earlier one, or -1."""
    rows = text_positions(earlier.ids, now.ids)
    kept = np.flatnonzero(rows >= 0)
    differs = pd.DataFrame(
        {x: now.values[x].array[kept] != earlier.values[x].array[rows[kept]] for x in now.columns},
        now.ids[kept],
        dtype=bool,
    )
    returning, changed = earlier.ids.delete(rows[kept]), differs[differs.any(axis=1)]
    return ChangedRecords(source, sources, returning, now.ids[rows < 0], changed), rows


def numbers_after(now: RecordIndex, earlier: RecordIndex, source: int, rows: Ints) -> Ints:
    """For each present record, its number in the earlier index, or -1. `rows` is as above."""
    numbers = np.full(len(now.rows), -1, np.int32)
    for at, ids in enumerate(now.ids):
        moved = rows if at == source else np.arange(len(ids))
        kept = np.flatnonzero(moved >= 0)
        numbers[now.records_at(at, kept)] = earlier.records_at(at, moved[kept])
    return numbers
