"""The comparison space: all the pairs among which matches are sought, which is Scanu's A×B."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from linkage_core.base.arrays import Ints, split_keys
from linkage_core.reading.sources import Sources, count_all_pairs, count_possible_matches


@dataclass(frozen=True, eq=False)
class PairSpace:
    """Records lie in consecutive groups. Each pairs with all those of the later groups, and with
    the later ones of its own group if that has pairs `within`.

    In a first fit the groups are the sources, and a record's position is its number.
    """

    sizes: tuple[int, ...]
    within: tuple[bool, ...]
    batch: tuple[Ints, Sources] | None = None
    """For the pairs that a batch brings: the record at each position, and all the sources."""

    @classmethod
    def of(cls, sources: Sources) -> Self:
        """Of sources that have no batches."""
        return cls(sources.sizes, sources.within)

    @classmethod
    def of_batch(cls, sources: Sources) -> Self:
        """The latest batch is one group, and the stored records that it may match are the other."""
        source, size = sources.deliveries[-1]
        first, within = sources.records - size, sources.within[source]
        may_match = ((sources.source_of != source) | within) & sources.is_live
        stored = np.flatnonzero(may_match[:first])
        records = np.append(np.arange(first, sources.records), stored)
        return cls((size, len(stored)), (within, False), (records, sources))

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @property
    def records(self) -> int:
        """The length of an array that has an entry for each record, in the space or not."""
        return self.batch[1].records if self.batch else self.size

    @property
    def all_pairs(self) -> int:
        return count_all_pairs(self.sizes, self.within)

    @property
    def possible_matches(self) -> int:
        return count_possible_matches(self.sizes)

    @property
    def groups(self) -> list[range]:
        edges = np.cumsum([0, *self.sizes]).tolist()
        return list(map(range, edges, edges[1:]))

    @property
    def leading(self) -> range:
        """The positions that can come first in a pair."""
        return range(self.size - self.sizes[-1] * (not self.within[-1]))

    def by_position(self, of_records: Ints) -> Ints:
        return of_records if self.batch is None else of_records[self.batch[0]]

    def records_at(self, positions: Ints) -> Ints:
        return positions if self.batch is None else self.batch[0][positions]

    def record_keys(self, of_positions: Ints) -> Ints:
        """From keys that pair positions to keys that pair records."""
        if self.batch is None:
            return of_positions
        return self.batch[1].keys(*map(self.records_at, split_keys(of_positions)))
