"""Find links, and the clusters that they form, by the values of their records."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Ints, pair_keys, positions_in
from linkage_core.base.texts import as_arrow
from linkage_core.cleaning.text import normalise
from linkage_core.matching.components import connected_components
from linkage_core.reading import Dataset
from linkage_core.reading.pair_names import (
    with_sources,
)
from linkage_core.reading.record_index import sources_named, stacked_rows
from linkage_core.review.word_search import grades, typed_words
from linkage_core.spec.letters import LETTERS

MOST_LISTED = 30
"""Of a cluster's records, and of its links."""


@dataclass(frozen=True)
class Member:
    file: int
    id: str
    values: dict[str, str]


@dataclass(frozen=True)
class Link:
    id_a: str
    id_b: str
    row_a: int
    row_b: int
    probability: float
    decision: str
    rule: str = ""
    source_a: str = "a"
    source_b: str = "b"


@dataclass(frozen=True)
class Cluster:
    """Records that links join. Between two files linked one to one, it is a single link."""

    size: int
    records: list[Member]
    links: list[Link]
    """The least probable first."""


def search_clusters(
    datasets: Sequence[Dataset],
    links: pd.DataFrame,
    page: slice,
    *,
    text: str = "",
    decision: str = "",
    largest_first: bool = False,
) -> tuple[int, list[Cluster]]:
    """The number of clusters with a record that holds every word, and one page of them.

    Those with the least probable link come first.
    """
    starts = np.cumsum([0, *map(len, datasets)])
    left, right = stacked_rows(links, [*map(len, datasets)])
    cluster = connected_components(left, right, sum(map(len, datasets)))
    sizes, of_link = np.bincount(cluster), cluster[left]
    weakest = np.full(len(sizes), np.inf)
    np.minimum.at(weakest, of_link, links["probability"].to_numpy())
    holders = cluster[np.concatenate([_holds(dataset, text) for dataset in datasets])]
    found = np.intersect1d(holders, of_link[links["decision"] == decision] if decision else of_link)
    found = found[np.lexsort((weakest[found], -sizes[found] * largest_first))]

    def member(record: int) -> Member:
        file = int(np.searchsorted(starts, record, "right")) - 1
        dataset, row = datasets[file], record - starts[file]
        values = dataset.values.iloc[row].to_dict()
        shown = {str(name): value for name, value in values.items() if name != dataset.id_column}
        return Member(file, str(dataset.ids[row]), shown)

    def describe(number: int) -> Cluster:
        own = links[of_link == number].nsmallest(MOST_LISTED, "probability")
        rows = (
            with_sources(own, len(datasets)).filter(list(Link.__annotations__)).to_dict("records")
        )
        listed = [Link(**{str(name): value for name, value in row.items()}) for row in rows]
        records = np.flatnonzero(cluster == number)[:MOST_LISTED].tolist()
        return Cluster(int(sizes[number]), [*map(member, records)], listed)

    return len(found), [describe(number) for number in found[page]]


def _holds(dataset: Dataset, text: str) -> Bools:
    """The records that have every word, whatever its case, accents and punctuation."""
    words = typed_words(text)
    found = np.zeros((len(words), len(dataset)), bool)
    columns = [pd.Series(dataset.ids), *(dataset.values[name] for name in dataset.columns)]
    for column in columns if words else ():
        codes, distinct = column.factorize()
        values = as_arrow(normalise(pd.Series(distinct, dtype="str")))
        for at, word in enumerate(words):
            found[at] |= grades(values, word)[codes] > 0
    # Punctuation alone is in no record, whereas an empty search lists them all.
    return np.asarray(found.all(axis=0)) & bool(words or not text.strip())


def count_changes(before: pd.DataFrame, after: pd.DataFrame) -> tuple[int, int]:
    """The links gained and the links lost."""
    gained = int(_is_absent(after, before).sum())
    return gained, len(before) - len(after) + gained


def _is_absent(links: pd.DataFrame, others: pd.DataFrame) -> Bools:
    return positions_in(np.sort(_row_keys(others)), _row_keys(links)) < 0


def _row_keys(links: pd.DataFrame) -> Ints:
    """A number for each link, from the sources and rows of its records."""
    count = len(LETTERS) if "source_a" in links else 2
    a, b = (
        links[f"row_{side}"].to_numpy(np.int64) * len(LETTERS) + sources_named(links, side, count)
        for side in "ab"
    )
    return pair_keys(a, b)
