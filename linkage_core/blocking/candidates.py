"""Run the blocking passes. Pairs are counted before they are made, and made a chunk at a time."""

from collections.abc import Mapping, Sequence

import numpy as np

from linkage_core.base.arrays import AHEAD, Ints, compiled, prefetch
from linkage_core.base.messages import Message
from linkage_core.base.resources import in_parallel
from linkage_core.base.spilling import spilled
from linkage_core.blocking.blocks import Blocks
from linkage_core.blocking.keys import (
    combine,
    has_alternatives,
    key_codes,
    pass_entries,
    split_large,
)
from linkage_core.blocking.narrowing import narrowed
from linkage_core.blocking.neighbours import nearest_pairs, searching
from linkage_core.blocking.partners import Partners
from linkage_core.blocking.space import PairSpace
from linkage_core.cleaning import Field
from linkage_core.cleaning.fields import find_field
from linkage_core.spec import PassSpec

PASS_BITS = 6


class Blocker:
    """Works out each pass once, whether for choosing the passes or for running them."""

    def __init__(self, fields: Mapping[str, Field], space: PairSpace) -> None:
        self.fields, self.space = fields, space
        self.pairs: dict[PassSpec, int] = {}
        """Of each pass that has been counted. For neighbours, the most that there can be."""
        self._partners: dict[PassSpec, Partners] = {}

    def count(self, passes: Sequence[PassSpec]) -> list[int]:
        in_parallel(self._count, [each for each in dict.fromkeys(passes) if each not in self.pairs])
        return [self.pairs[each] for each in passes]

    def over_limit(self, passes: Sequence[PassSpec], room: int) -> tuple[PassSpec, int, int] | None:
        """The first pass for which there is no room, its pairs, and the room that is left."""
        for blocking_pass, pairs in zip(passes, self.count(passes), strict=True):
            if pairs > room:
                return blocking_pass, pairs, room
            room -= pairs
        return None

    def _count(self, blocking_pass: PassSpec) -> None:
        if blocking_pass.neighbours:
            self.pairs[blocking_pass] = blocking_pass.neighbours * sum(
                map(len, searching(self.space))
            )
        elif has_alternatives(blocking_pass, self.fields):
            self.pairs[blocking_pass] = self._entry_blocks(blocking_pass)[1].count
        else:
            self.pairs[blocking_pass], partners = self._blocks(blocking_pass)
            self._partners[blocking_pass] = spilled(partners)

    def codes(self, key: str) -> Ints:
        """For each position of the space."""
        return self.space.by_position(key_codes(key, self.fields))

    def _blocks(self, blocking_pass: PassSpec) -> tuple[int, Partners]:
        """The number of pairs, and those pairs."""
        parts, space = [self.codes(key) for key in blocking_pass.keys], self.space
        narrow = narrowed(parts, space)
        positions = narrow.positions if narrow else np.arange(space.size, dtype=np.int32)
        keys = combine([part[positions] for part in parts] if narrow else parts)
        del parts
        keys = split_large(keys, space.records_at(positions), blocking_pass, self.fields)
        # The keys are by position already, so a batch's own records are left out of the space.
        blocks = Blocks(keys, narrow.space if narrow else PairSpace(space.sizes, space.within))
        partners = blocks.partners()
        return blocks.count, narrow.widened(partners, space) if narrow else partners

    def _entry_blocks(self, blocking_pass: PassSpec) -> tuple[Ints, Blocks]:
        """The position of each entry's record, and the blocks of the entries."""
        records = self.space.records_at(np.arange(self.space.size))
        positions, keys = pass_entries(blocking_pass, self.fields, records)
        edges = np.searchsorted(positions, np.cumsum([0, *self.space.sizes]))
        return positions, Blocks(keys, PairSpace(tuple(np.diff(edges).tolist()), self.space.within))

    def partners(self, blocking_pass: PassSpec) -> Partners:
        if not blocking_pass.neighbours and has_alternatives(blocking_pass, self.fields):
            positions, blocks = self._entry_blocks(blocking_pass)
            left, right = (positions[entries] for entries in blocks.partners().pairs())
            return spilled(Partners.listed(left, right, len(self.space.leading)))
        if not blocking_pass.neighbours:
            self.count([blocking_pass])
            return self._partners[blocking_pass]
        used = [
            find_field(self.fields, name, Message("a_blocking_pass")) for name in blocking_pass.keys
        ]
        left, right = nearest_pairs(used, self.space, blocking_pass.neighbours)
        return spilled(Partners.listed(left, right, len(self.space.leading)))


def cut(passes: Sequence[Partners], records: range, most_pairs: int) -> list[range]:
    """Ranges of records with about equally many pairs, and no more than about `most_pairs`."""
    ends = np.zeros(len(records), np.int64)
    for partners in passes:
        ends += partners.counts[records.start : records.stop]
    np.cumsum(ends, out=ends)
    pieces = max(-(-int(ends[-1]) // most_pairs), 1)
    inner = np.searchsorted(ends, np.arange(1, pieces) * (ends[-1] / pieces), side="right")
    edges = (records.start + np.unique([0, *inner, len(records)])).tolist()
    return list(map(range, edges, edges[1:]))


def candidates_of(passes: Sequence[Partners], records: range) -> tuple[Ints, Ints]:
    """`keys` and `found_by`, as in `Evidence`, of the pairs that these positions lead."""
    within = slice(records.start, records.stop)
    tagged, filled = np.empty(sum(int(p.counts[within].sum()) for p in passes), np.int64), 0
    for number, partners in enumerate(passes):
        filled = _list(
            partners.firsts[within],
            partners.counts[within],
            partners.others,
            number,
            tagged,
            filled,
        )
    tagged.sort()
    keys, found_by = _merged(tagged, records.start)
    return keys, found_by.astype(np.min_scalar_type(-(1 << len(passes))))


@compiled
def _list(firsts: Ints, counts: Ints, others: Ints, number: int, tagged: Ints, filled: int) -> int:
    """The pass rides along in the lowest bits, so that one plain sort does everything."""
    for record in range(len(firsts)):
        prefetch(others, firsts[min(record + AHEAD, len(firsts) - 1)])
        for at in range(firsts[record], firsts[record] + counts[record]):
            tagged[filled] = (record << 31 | others[at]) << PASS_BITS | number
            filled += 1
    return filled


@compiled
def _merged(tagged: Ints, first_record: int) -> tuple[Ints, Ints]:
    keys, found_by = np.empty(len(tagged), np.int64), np.zeros(len(tagged), np.int64)
    last, previous = -1, -1
    for entry in tagged:
        pair = entry >> PASS_BITS
        last, previous = last + (pair != previous), pair
        keys[last] = (first_record + (pair >> 31)) << 32 | pair & (2**31 - 1)
        found_by[last] |= 1 << (entry & (2**PASS_BITS - 1))
    return keys[: last + 1].copy(), found_by[: last + 1]
