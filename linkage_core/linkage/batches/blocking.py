"""The blocking passes of a batch. Only stored records that share a key with it are sorted."""

from collections.abc import Mapping

import numpy as np

from linkage_core.base.arrays import Ints, compiled
from linkage_core.base.errors import refusal
from linkage_core.blocking.blocks import Blocks
from linkage_core.blocking.candidates import Blocker
from linkage_core.blocking.keys import combine, has_alternatives
from linkage_core.blocking.partners import Partners
from linkage_core.blocking.space import PairSpace
from linkage_core.cleaning import Field
from linkage_core.comparing.evidence import Evidence
from linkage_core.comparing.patterns import SCATTER
from linkage_core.linkage.batches.prepared import Prepared
from linkage_core.planning.completion import MOST_PAIRS
from linkage_core.spec import PassSpec, Spec

SLOTS_A_RECORD = 32


def batch_passes(
    stored: Evidence, spec: Spec, fields: Mapping[str, Field], space: PairSpace, prepared: Prepared
) -> list[Partners]:
    """Where the first fit chose among the passes, those that it dropped find nothing."""
    blocker = _BatchBlocker(fields, space, prepared)
    used = -1 if spec.kept_pairs is None else int(np.bitwise_or.reduce(stored.found_by))
    kept = [each for bit, each in enumerate(spec.passes) if used >> bit & 1]
    if over := blocker.over_limit(kept, spec.pair_budget or MOST_PAIRS):
        raise refusal("batch_pass_too_large", blocking_pass=over[0], pairs=over[1])
    none = np.zeros(0, np.int32)
    nothing = Partners.listed(none, none, len(space.leading))
    return [blocker.partners(each) if each in kept else nothing for each in spec.passes]


class _BatchBlocker(Blocker):
    def __init__(self, fields: Mapping[str, Field], space: PairSpace, prepared: Prepared) -> None:
        super().__init__(fields, space)
        self._prepared = prepared
        self._codes: dict[str, Ints] = {}

    def _count(self, blocking_pass: PassSpec) -> None:
        is_plain = not (blocking_pass.neighbours or blocking_pass.largest)
        if not is_plain or has_alternatives(blocking_pass, self.fields):
            return super()._count(blocking_pass)
        parts, size = list(map(self._by_position, blocking_pass.keys)), self.space.sizes[0]
        hashes = np.zeros(self.space.size, np.uint32)
        for part in parts:
            _mix(hashes, part)
        positions = _sharing(hashes, size, min((SLOTS_A_RECORD * size + 2**14).bit_length(), 28))
        narrow = PairSpace((size, len(positions) - size), self.space.within)
        blocks = Blocks(combine([part[positions] for part in parts]), narrow)
        found = blocks.partners()
        self.pairs[blocking_pass] = blocks.count
        others = positions[found.others]
        self._partners[blocking_pass] = Partners(found.firsts, found.counts, others)

    def _by_position(self, key: str) -> Ints:
        if key not in self._codes:
            self._codes[key] = self.space.by_position(self._prepared.key_codes(key, self.fields))
        return self._codes[key]


@compiled
def _mix(hashes: Ints, codes: Ints) -> None:
    for at in range(len(hashes)):
        hashes[at] = (hashes[at] + np.uint32(codes[at])) * np.uint32(SCATTER & 0xFFFFFFFF)


@compiled
def _sharing(hashes: Ints, size: int, bits: int) -> Ints:
    """The first `size` positions, and the others whose hash begins as one of theirs does."""
    is_wanted, positions, count = np.zeros(1 << bits, np.bool_), np.empty(len(hashes), np.int32), 0
    for at in range(size):
        is_wanted[hashes[at] >> 32 - bits] = True
    for at in range(len(hashes)):
        positions[count] = at
        count += is_wanted[hashes[at] >> 32 - bits]
    return positions[:count]
