"""The original records, joined or grouped by their links. `links` is `run.links(rows=True)`."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Ints
from linkage_core.linkage.cluster_names import naming_rows
from linkage_core.matching.components import connected_components
from linkage_core.reading import Dataset
from linkage_core.reading.record_index import stacked_rows
from linkage_core.spec.letters import LETTERS

CHUNK_ROWS = 50_000


def joined_records(a: Dataset, b: Dataset, links: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """A row for each link, then one for each record of either file that has none."""
    alone = [
        pd.DataFrame({side: np.setdiff1d(np.arange(len(dataset)), links[side])})
        for dataset, side in ((a, "row_a"), (b, "row_b"))
    ]
    unlinked = {"decision": "unlinked"} | ({"rule": ""} if "rule" in links else {})
    rows = pd.concat([links, *(part.assign(**unlinked) for part in alone)])
    for chunk in _chunks(rows):
        sides = [_side(a, chunk["row_a"], "a"), _side(b, chunk["row_b"], "b")]
        about = chunk.filter(["probability", "decision", "rule"]).reset_index(drop=True)
        yield pd.concat([sides[0][0], sides[1][0], about, sides[0][1], sides[1][1]], axis=1)


def _side(dataset: Dataset, rows: pd.Series, side: str) -> tuple[pd.Series, pd.DataFrame]:
    positions = rows.fillna(-1).to_numpy(dtype=int)
    ids = pd.Series(dataset.ids[positions], name=f"id_{side}").where(positions >= 0, "")
    values = dataset.values[dataset.columns].reindex(positions, fill_value="")
    return ids, values.add_prefix(f"{side}_").reset_index(drop=True)


def clustered_records(
    dataset: Dataset, links: pd.DataFrame, starts: Sequence[int] = ()
) -> Iterator[pd.DataFrame]:
    """Every record, after its cluster and that cluster's size.

    A cluster is named by the id of its most complete record, the first if there are several.
    Records of later batches, which begin at the rows `starts`, leave its name as it was.
    """
    return _chunks(_with_clusters(dataset, naming_rows(dataset, links, starts)))


def unique_records(
    dataset: Dataset, links: pd.DataFrame, starts: Sequence[int] = ()
) -> Iterator[pd.DataFrame]:
    """The most complete record of each cluster."""
    is_kept = naming_rows(dataset, links) == np.arange(len(dataset))
    return _chunks(_with_clusters(dataset, naming_rows(dataset, links, starts))[is_kept])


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
        yield from _chunks(pd.concat([about, values], axis=1))


def _with_clusters(dataset: Dataset, named_by: Ints) -> pd.DataFrame:
    about = pd.DataFrame(
        {"cluster": dataset.ids[named_by], "cluster_size": np.bincount(named_by)[named_by]}
    )
    values = dataset.values.rename(columns={name: f"a_{name}" for name in about.columns})
    return pd.concat([about, values], axis=1)


def _chunks(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (table.iloc[start : start + CHUNK_ROWS] for start in range(0, len(table), CHUNK_ROWS))
