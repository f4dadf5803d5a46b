"""Where a few records meet very many, only those that share a key with the few need be sorted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkage_core.base.arrays import Ints, compiled, mix_into
from linkage_core.blocking.partners import Partners
from linkage_core.blocking.space import PairSpace

LOPSIDED = 8
SLOTS_A_RECORD = 32


@dataclass(frozen=True, eq=False)
class Narrowed:
    space: PairSpace
    positions: Ints
    """Where each of its records stands in the whole space."""

    def widened(self, partners: Partners, whole: PairSpace) -> Partners:
        firsts, counts = np.zeros((2, len(whole.leading)), np.int32)
        leading = self.positions[: len(partners.firsts)]
        firsts[leading], counts[leading] = partners.firsts, partners.counts
        return Partners(firsts, counts, self.positions[partners.others])


def narrowed(parts: Sequence[Ints], space: PairSpace) -> Narrowed | None:
    """`parts` holds the codes of each key. None unless one of two groups is by far the larger."""
    large = int(np.argmax(space.sizes))
    if len(space.sizes) != 2 or space.within[large]:
        return None
    if LOPSIDED * len(few := space.groups[1 - large]) > space.sizes[large]:
        return None
    hashes = np.zeros(space.size, np.int64)
    for part in parts:
        mix_into(hashes, part)
    bits = min((SLOTS_A_RECORD * len(few) + 2**14).bit_length(), 28)
    positions = _sharing(hashes, few.start, few.stop, bits)
    first = int(np.searchsorted(positions, space.sizes[0]))
    return Narrowed(PairSpace((first, len(positions) - first), space.within), positions)


@compiled
def _sharing(hashes: Ints, start: int, stop: int, bits: int) -> Ints:
    """The positions whose hash begins as one of those from `start` to `stop` does."""
    is_wanted, count = np.zeros(1 << bits, np.bool_), 0
    positions, mask = np.empty(len(hashes) + 1, np.int32), (1 << bits) - 1
    for at in range(start, stop):
        is_wanted[hashes[at] >> 64 - bits & mask] = True
    for at in range(len(hashes)):
        positions[count] = at
        count += is_wanted[hashes[at] >> 64 - bits & mask]
    return positions[:count]
