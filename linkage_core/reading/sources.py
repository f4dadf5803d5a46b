"""The files of a linkage, and the numbers of their records.

Records are numbered as they arrive: those of each file in turn, then those of each batch. A number
never changes, and that of a deleted record is not used again. A corrected record counts as deleted
and arrives anew. A pair of records is one 64-bit key, with the record of the earlier source on the
left, or within one source the record with the lower number.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, combinations_with_replacement
from typing import Self

import numpy as np

from linkage_core.base.arrays import Bools, Ints, has_either, pair_keys, split_keys
from linkage_core.spec import UNCONSTRAINED, Cardinality, Exclusive
from linkage_core.spec.cardinality import DUPLICATES
from linkage_core.spec.letters import LETTERS as LETTERS


@dataclass(frozen=True)
class Sources:
    deliveries: tuple[tuple[int, int], ...]
    """For each file and each batch, its source and its number of records."""
    has_duplicates: tuple[bool, ...]
    """For each source, whether it may hold an entity more than once."""
    deleted: tuple[int, ...] = ()
    """The numbers of the records that are gone, sorted. They have no id, row, value or pair."""

    @classmethod
    def of(cls, sizes: Sequence[int], cardinality: Cardinality | None = None) -> Self:
        return cls(tuple(enumerate(sizes)), (True,) * len(sizes)).assuming(cardinality)

    def assuming(self, cardinality: Cardinality | None) -> Self:
        """By default two sources have no duplicates, and any other number of them may have."""
        first, others = DUPLICATES[
            cardinality or ("one-to-one" if len(self) == 2 else "many-to-many")
        ]
        return replace(self, has_duplicates=(first, *[others] * (len(self) - 1)))

    def with_batch(self, source: int, size: int, deleted: Sequence[int] = ()) -> Self:
        deliveries = (*self.deliveries, (source, size))
        return replace(
            self, deliveries=deliveries, deleted=tuple(sorted([*self.deleted, *deleted]))
        )

    def without(self, records: Ints) -> Self:
        """Only its sizes mean anything."""
        records = records[self.is_live[records]]
        fewer = self.sizes - np.bincount(self.source_of[records], minlength=len(self))
        return replace(self, deliveries=tuple(enumerate(fewer.tolist())), deleted=())

    def __len__(self) -> int:
        return len(self.has_duplicates)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The records that each source has now."""
        sizes = [sum(n for s, n in self.deliveries if s == at) for at in range(len(self))]
        if self.deleted:
            gone = np.bincount(self.source_of[~self.is_live], minlength=len(self))
            return tuple((sizes - gone).tolist())
        return tuple(sizes)

    @cached_property
    def records(self) -> int:
        """All the record numbers, and so the length of an array that has an entry for each."""
        return sum(size for _, size in self.deliveries)

    @cached_property
    def is_live(self) -> Bools:
        """For each record number, whether its record is still there."""
        is_live = np.ones(self.records, bool)
        is_live[list(self.deleted)] = False
        return is_live

    def has_deleted(self, keys: Ints) -> Bools:
        """For each of these pairs."""
        if not self.deleted:
            return np.zeros(len(keys), bool)
        return has_either(~self.is_live, keys)

    @property
    def smallest(self) -> int:
        return min(self.sizes)

    @property
    def possible_matches(self) -> int:
        return count_possible_matches(self.sizes)

    @cached_property
    def source_of(self) -> Ints:
        """For each record."""
        sources, sizes = zip(*self.deliveries, strict=True)
        return np.repeat(np.array(sources, np.int8), sizes)

    def members(self, source: int) -> Ints:
        return np.flatnonzero((self.source_of == source) & self.is_live)

    @property
    def is_clustered(self) -> bool:
        """Two sources are linked pair by pair. Any other number of them give clusters."""
        return len(self) != 2

    @property
    def within(self) -> tuple[bool, ...]:
        """For each source, whether its records are paired with each other too."""
        return tuple(self.is_clustered and each for each in self.has_duplicates)

    @property
    def all_pairs(self) -> int:
        return count_all_pairs(self.sizes, self.within)

    @property
    def exclusive(self) -> Exclusive:
        """A record has at most one match in a source that has no duplicates."""
        if self.is_clustered:
            return UNCONSTRAINED
        return not self.has_duplicates[1], not self.has_duplicates[0]

    def allow(self, keys: Ints) -> Bools:
        """For each pair, whether its records are of two sources or of one with pairs `within`."""
        one, other = (self.source_of[side] for side in split_keys(keys))
        is_allowed: Bools = (one != other) | np.array(self.within)[one]
        return is_allowed

    def split(self, keys: Ints) -> dict[tuple[int, int], Ints]:
        """For each two sources that have pairs, and each with pairs `within`, their positions."""
        one, other = (self.source_of[side].astype(np.int16) for side in split_keys(keys))
        order = np.argsort(both := one * len(self) + other, kind="stable")
        parts = np.split(order, np.cumsum(np.bincount(both, minlength=len(self) ** 2)))
        return {
            (a, b): parts[a * len(self) + b]
            for a, b in combinations_with_replacement(range(len(self)), 2)
            if a != b or self.within[a]
        }

    def only(self, *chosen: int) -> Self:
        """Those sources as a linkage of their own. Only its sizes mean anything."""
        own = sorted(set(chosen))
        deliveries = tuple(enumerate(self.sizes[at] for at in own))
        return type(self)(deliveries, tuple(self.has_duplicates[at] for at in own))

    def keys(self, one: Ints, other: Ints) -> Ints:
        return oriented_keys(one, other, self.source_of)


def oriented_keys(one: Ints, other: Ints, source_of: Ints) -> Ints:
    """The keys of pairs whose records come in any order."""
    turns = pair_keys(source_of[one], one) > pair_keys(source_of[other], other)
    return pair_keys(np.where(turns, other, one), np.where(turns, one, other))


def count_possible_matches(sizes: Sequence[int]) -> int:
    """A yardstick for the matches: the smaller size of each two sources, summed."""
    return sum(map(min, combinations(sizes, 2))) or min(sizes)


def count_all_pairs(sizes: Sequence[int], within: Sequence[bool]) -> int:
    """Among groups of records: all pairs, less those inside a group that has no pairs `within`."""
    total, apart = sum(sizes), (n for n, inside in zip(sizes, within, strict=True) if not inside)
    return (total * (total - 1) - sum(n * (n - 1) for n in apart)) // 2
