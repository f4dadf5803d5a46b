"""One key for each entity, which differs from study to study."""

import hmac
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from linkage_core.base.errors import refusal
from linkage_core.reading.sources import LETTERS

KEY_BYTES = 12


def anchored_records(
    ids: Sequence[pd.Index], links: pd.DataFrame, batch_starts: Sequence[Sequence[int]]
) -> pd.DataFrame:
    """`source`, `id` and `anchor` for every record. `links` is `run.links(rows=True)`.

    An entity's anchor names its earliest record, so records that join it leave its keys alone.
    """
    sizes = [len(each) for each in ids]
    total, offset = sum(sizes), sum(sizes[:-1])
    ends = links["row_a"].to_numpy(np.int64), links["row_b"].to_numpy(np.int64) + offset
    graph = coo_array((np.ones(len(links), bool), ends), shape=(total, total))
    entity = connected_components(graph, directed=False)[1]
    arrival = [
        np.searchsorted(starts, np.arange(size), side="right")
        for starts, size in zip(batch_starts, sizes, strict=True)
    ]
    order = np.argsort(np.concatenate(arrival), kind="stable")
    earliest = order[np.unique(entity[order], return_index=True)[1]]
    records = pd.concat(
        [pd.DataFrame({"source": LETTERS[at], "id": own}) for at, own in enumerate(ids)],
        ignore_index=True,
    )
    names = records["source"] + ":" + records["id"]
    return records.assign(anchor=names.array.take(earliest[entity]))


def anchored_entities(entities: pd.DataFrame) -> pd.DataFrame:
    """The same from `Entities.table()`. The keys then last as long as the entities' ids do."""
    return entities.rename(columns={"entity": "anchor"})


def in_cohort(anchored: pd.DataFrame, source: str) -> pd.DataFrame:
    """The records of those entities that have a record in this source."""
    if not (is_own := anchored["source"] == source).any():
        raise refusal("cohort_unknown", source=source[:40], letters=anchored["source"].unique())
    entity = anchored["anchor"].factorize()[0]
    return anchored[np.isin(entity, entity[is_own])]


def study_keys(tables: Iterable[pd.DataFrame], secret: bytes, study: str) -> Iterator[pd.DataFrame]:
    """`source`, `id` and `key`. Without the secret, no key leads to an id or to another study's."""
    own = hmac.digest(secret, study.encode(), "sha256")
    for table in tables:
        keys = [hmac.digest(own, x.encode(), "sha256")[:KEY_BYTES].hex() for x in table["anchor"]]
        # The letter keeps a spreadsheet from reading a key such as 12e34 as a number.
        yield table[["source", "id"]].assign(key=[f"k{key}" for key in keys])
