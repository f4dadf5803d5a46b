"""The original records, joined or grouped by their links. `links` is `run.links(rows=True)`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Ints
from linkage_core.base.texts import as_arrow
from linkage_core.linkage.cluster_names import naming_rows
from linkage_core.matching.components import connected_components
from linkage_core.reading import Dataset
from linkage_core.reading.record_index import stacked_rows
from linkage_core.spec.letters import LETTERS

CHUNK_ROWS = 50_000


def joined_records(
    a: Dataset, b: Dataset, links: pd.DataFrame | Iterable[pd.DataFrame]
) -> Iterator[pd.DataFrame]:
    """A row for each link, then one for each record of either file that has none.

    The links may come a part at a time.
    """
    sides = {"a": _columns(a, "a"), "b": _columns(b, "b")}
    is_alone = {"a": np.ones(len(a), bool), "b": np.ones(len(b), bool)}

    def joined(about: pd.DataFrame, **rows: Ints) -> pd.DataFrame:
        blank = pd.array([""], dtype="str").repeat(len(about))
        ids, values = dict[str, Any](), dict[str, Any]()
        for side, columns in sides.items():
            for name, column in columns.items():
                taken = pd.array(column.take(rows[side]), dtype="str") if side in rows else blank
                (ids if name == f"id_{side}" else values)[name] = taken
        return pd.DataFrame(ids | {str(name): x.array for name, x in about.items()} | values)

    unlinked = {"probability": np.nan, "decision": "unlinked"}
    for part in [links] if isinstance(links, pd.DataFrame) else links:
        unlinked |= {"rule": ""} if "rule" in part else {}
        for chunk in in_slices(part):
            rows = {side: chunk[f"row_{side}"].to_numpy() for side in sides}
            for side, own in rows.items():
                is_alone[side][own] = False
            yield joined(chunk.filter(list(unlinked)), **rows)
    for side, flags in is_alone.items():
        for start in range(0, len(alone := np.flatnonzero(flags)), CHUNK_ROWS):
            own = alone[start : start + CHUNK_ROWS]
            yield joined(pd.DataFrame(unlinked, range(len(own))), **{side: own})


def _columns(dataset: Dataset, side: str) -> dict[str, Any]:
    """Each in one piece, or every slice that is taken would join the pieces again."""
    values = {f"{side}_{name}": as_arrow(dataset.values[name]) for name in dataset.columns}
    return {f"id_{side}": as_arrow(dataset.ids)} | values


def clustered_records(
    dataset: Dataset, links: pd.DataFrame, starts: Sequence[int] = ()
) -> Iterator[pd.DataFrame]:
    """Every record, after its cluster and that cluster's size.

    A cluster is named by the id of its most complete record, the first if there are several.
    Records of later batches, which begin at the rows `starts`, leave its name as it was.
    """
    return in_slices(_with_clusters(dataset, naming_rows(dataset, links, starts)))


def unique_records(
    dataset: Dataset, links: pd.DataFrame, starts: Sequence[int] = ()
) -> Iterator[pd.DataFrame]:
    """The most complete record of each cluster."""
    is_kept = naming_rows(dataset, links) == np.arange(len(dataset))
    return in_slices(_with_clusters(dataset, naming_rows(dataset, links, starts))[is_kept])


def stacked_records(datasets: Sequence[Dataset], links: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Every record of three or more files, after its cluster, that cluster's size and its source.

    A cluster is named by the source and id of its first record. Each header makes one column.
    """
    starts = np.cumsum([0, *map(len, datasets)], dtype=np.int32)
    left, right = stacked_rows(links, [*map(len, datasets)])
    component = connected_components(left, right, int(starts[-1]))
    _, firsts, cluster, sizes = np.unique(
        component, return_index=True, return_inverse=True, return_counts=True
    )
    names = pd.concat([pd.Series(f"{LETTERS[at]}:" + x.ids) for at, x in enumerate(datasets)])
    headers = [*dict.fromkeys(column for dataset in datasets for column in dataset.columns)]
    for source, dataset in enumerate(datasets):
        own = cluster[starts[source] : starts[source + 1]]
        about = pd.DataFrame(
            {
                "cluster": names.array.take(firsts[own]),
                "cluster_size": sizes[own],
                "source": LETTERS[source],
                "id": dataset.ids,
            }
        )
        values = dataset.values[dataset.columns].reindex(columns=headers, fill_value="")
        values = values.rename(columns={name: f"own_{name}" for name in about.columns})
        yield from in_slices(pd.concat([about, values], axis=1))


def _with_clusters(dataset: Dataset, named_by: Ints) -> pd.DataFrame:
    about = pd.DataFrame(
        {"cluster": dataset.ids[named_by], "cluster_size": np.bincount(named_by)[named_by]}
    )
    values = dataset.values.rename(columns={name: f"a_{name}" for name in about.columns})
    return pd.concat([about, values], axis=1)


def in_slices(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (table.iloc[start : start + CHUNK_ROWS] for start in range(0, len(table), CHUNK_ROWS))
