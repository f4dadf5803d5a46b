"""Find links, and the clusters that they form, by the values of their records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from linkage_core.matching.components import connected_components
from linkage_core.reading.pair_names import (
    implied_sources,
)
from linkage_core.reading.record_index import stacked_rows
from linkage_core.review.catalogue import Catalogue, holding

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


class LinkedClusters:
    """The clusters of some links. `catalogues` hold the records of each source."""

    def __init__(self, catalogues: Sequence[Catalogue], links: pd.DataFrame) -> None:
        self._catalogues, self._links = catalogues, links
        self._starts = np.cumsum([0, *map(len, catalogues)])
        left, right = stacked_rows(links, [*map(len, catalogues)])
        self._cluster = connected_components(left, right, int(self._starts[-1]))
        self._sizes, self._of_link = np.bincount(self._cluster), self._cluster[left]
        self._weakest = np.full(len(self._sizes), np.inf)
        np.minimum.at(self._weakest, self._of_link, links["probability"].to_numpy())

    def search(
        self, page: slice, *, text: str = "", decision: str = "", largest_first: bool = False
    ) -> tuple[int, list[Cluster]]:
        """The number of clusters with a record that holds every word, and one page of them.

        Those with the least probable link come first.
        """
        is_held, is_decided = np.zeros((2, len(self._sizes)), bool)
        is_held[self._cluster[holding(self._catalogues, text)]] = True
        links = (self._links["decision"] == decision).to_numpy() if decision else slice(None)
        is_decided[self._of_link[links]] = True
        found = np.flatnonzero(is_held & is_decided)
        found = found[np.lexsort((self._weakest[found], -self._sizes[found] * largest_first))]
        return len(found), [*map(self._describe, found[page])]

    def _describe(self, number: int) -> Cluster:
        at = np.flatnonzero(self._of_link == number)
        at = at[np.argsort(self._links["probability"].to_numpy()[at], stable=True)[:MOST_LISTED]]
        named: dict[str, Any] = implied_sources(len(self._catalogues))
        columns = {x: self._links[x].array for x in Link.__annotations__ if x in self._links}
        listed = [Link(**named | {x: _plain(y[row]) for x, y in columns.items()}) for row in at]
        records = np.flatnonzero(self._cluster == number)[:MOST_LISTED].tolist()
        return Cluster(int(self._sizes[number]), [*map(self._member, records)], listed)

    def _member(self, record: int) -> Member:
        file = int(np.searchsorted(self._starts, record, "right")) - 1
        entry = self._catalogues[file].entry(int(record - self._starts[file]))
        return Member(file, entry.id, entry.values)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
