"""How many pairs fit under the memory limit. The figures are measured, and rounded up."""

from collections.abc import Sequence

from linkage_core.errors import InputError
from linkage_core.reading import Dataset
from linkage_core.resources import granted

BASE_BYTES = 400e6
THREAD_BYTES = 60e6
RECORD_BYTES = 150
TEXT_BYTES = 4
"""For each byte of the files' columns in memory."""
PAIR_BYTES = 45


def pairs_that_fit(datasets: Sequence[Dataset]) -> int | None:
    """None without a limit. Files that leave no room for a pair a record are refused."""
    if (limit := granted().memory_gb) is None:
        return None
    records = sum(map(len, datasets))
    text = sum(int(dataset.values.memory_usage().sum()) for dataset in datasets)
    fixed = BASE_BYTES + THREAD_BYTES * granted().threads + RECORD_BYTES * records
    fixed += TEXT_BYTES * text
    if (least := fixed + PAIR_BYTES * records) > limit * 1e9:
        raise InputError(
            f"These {records:,} records need about {least / 1e9 + 0.05:.1f} GB, and the memory "
            f"limit is {limit:g} GB. Raise it, or leave out the columns that are not needed."
        )
    return int((limit * 1e9 - fixed) / PAIR_BYTES)
