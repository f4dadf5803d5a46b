"""Run the blocking passes. Pairs are counted before they are made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from linkage_core.arrays import Ints, pair_keys
from linkage_core.blocking.blocks import Blocks
from linkage_core.blocking.keys import combine, key_codes
from linkage_core.blocking.neighbours import nearest_pairs
from linkage_core.cleaning import Field
from linkage_core.comparing.levels import find_field
from linkage_core.errors import InputError
from linkage_core.layout import Layout
from linkage_core.progress import Progress, silent
from linkage_core.spec import PassSpec

PASS_BITS = 6
MOST_PAIRS = 100_000_000
"""The most that a user's own passes may make, unless the spec sets a pair budget."""


@dataclass(frozen=True, eq=False)
class Candidates:
    keys: Ints
    """The pairs, sorted."""
    found_by: Ints
    """For each pair, one bit for each pass that found it."""


def make_candidates(
    passes: Sequence[PassSpec],
    fields: Mapping[str, Field],
    layout: Layout,
    limit: int = MOST_PAIRS,
    progress: Progress = silent,
) -> Candidates:
    found = []
    for done, blocking_pass in enumerate(passes):
        progress("Blocking", done / len(passes))
        left, right = _pairs(blocking_pass, fields, layout, limit)
        # The pass rides along in the lowest bits, so that one plain sort does everything.
        found.append((left.astype(np.int64) * layout.records + right) << PASS_BITS | done)
        limit -= len(left)
    tagged = np.sort(np.concatenate([np.zeros(0, np.int64), *found]))
    firsts = np.flatnonzero(np.diff(tagged >> PASS_BITS, prepend=-1))
    keys = pair_keys(*np.divmod(tagged[firsts] >> PASS_BITS, layout.records))
    return Candidates(keys, np.bitwise_or.reduceat(1 << (tagged & (2**PASS_BITS - 1)), firsts))


def _pairs(blocking_pass: PassSpec, fields: Mapping[str, Field], layout: Layout, room: int) -> Ints:
    if blocking_pass.neighbours:
        _require_room(blocking_pass, blocking_pass.neighbours * layout.records, room)
        used = [find_field(fields, name, "A blocking pass") for name in blocking_pass.keys]
        return nearest_pairs(used, layout, blocking_pass.neighbours)
    blocks = Blocks(combine([key_codes(key, fields) for key in blocking_pass.keys]), layout)
    _require_room(blocking_pass, blocks.count, room)
    return blocks.pairs()


def _require_room(blocking_pass: PassSpec, pairs: int, room: int) -> None:
    if pairs > room:
        raise InputError(
            f'The blocking pass "{blocking_pass}" would make {pairs:,} pairs, and the budget has '
            f"room for {room:,}. Add a key to the pass, or raise pair_budget in the spec."
        )
