"""The pairs of records that share a key: counted, listed or sampled."""

from functools import cached_property

import numpy as np

from linkage_core.arrays import Bools, Ints, ranges, stable_order
from linkage_core.layout import Layout


class Blocks:
    """`keys` holds a small number for each record, or -1 for a record in no block."""

    def __init__(self, keys: Ints, layout: Layout) -> None:
        self.keys, self.layout = keys, layout

    @cached_property
    def sizes(self) -> Ints:
        """The number of pairs in each block."""
        width = int(self.keys.max(initial=-1)) + 2
        in_a = np.bincount(self.keys[: self.layout.size_a] + 1, minlength=width)[1:]
        if self.layout.is_deduplication:
            return in_a * (in_a - 1) // 2
        return in_a * np.bincount(self.keys[self.layout.size_a :] + 1, minlength=width)[1:]

    @cached_property
    def count(self) -> int:
        return int(self.sizes.sum())

    def holds(self, left: Ints, right: Ints) -> Bools:
        return (self.keys[left] == self.keys[right]) & (self.keys[left] >= 0)

    def pairs(self) -> Ints:
        """Two rows: the lower and the higher record of every pair."""
        records, first_partner, partners = self._partners()
        return np.array([np.repeat(records, partners), records[ranges(first_partner, partners)]])

    def sample(self, size: int, rng: np.random.Generator) -> Ints:
        """Like `pairs`, but `size` of them drawn without replacement."""
        records, first_partner, partners = self._partners()
        ends = np.cumsum(partners)
        drawn = np.sort(rng.choice(self.count, size, replace=False, shuffle=False))
        owner = np.searchsorted(ends, drawn, side="right")
        partner = first_partner[owner] + drawn - (ends - partners)[owner]
        return np.array([records[owner], records[partner]])

    def _partners(self) -> tuple[Ints, Ints, Ints]:
        """Records in block order. Each one's partners are a run of the records after it."""
        records = np.flatnonzero(np.append(self.sizes, 0)[self.keys] > 0).astype(np.int32)
        records = records[stable_order(self.keys[records])]
        keys = self.keys[records]
        block_end = np.cumsum(np.bincount(keys))[keys]
        if self.layout.is_deduplication:
            first_partner = np.arange(1, len(records) + 1)
            return records, first_partner, block_end - first_partner
        in_b = records >= self.layout.size_a
        partners = np.bincount(keys, in_b).astype(np.int64)[keys]
        return records, block_end - partners, np.where(in_b, 0, partners)
