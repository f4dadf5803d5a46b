"""The memory that a linkage needs if all that can wait on disk does. The figures are measured."""

from collections.abc import Mapping, Sequence

from linkage_core.base.messages import Message
from linkage_core.base.resources import reserve
from linkage_core.cleaning import Field
from linkage_core.reading.sources import Sources
from linkage_core.spec import PassSpec

RECORD_BYTES = 150
"""Twice as many where the records are clustered."""
PAIR_BYTES = 16
"""For each pass that finds the pair."""
LEVEL_BYTES, FEW_COMPARISONS = 5, 10
"""Beyond so many comparisons, nearly every pair has a pattern of its own, with a level for each."""
SEARCH_BYTES = 25
"""For each character of the fields in which neighbours are sought."""


def reserve_for_records(sources: Sources) -> None:
    needed = RECORD_BYTES * (1 + sources.is_clustered) * sources.records
    reserve(needed, Message("linking_records", records=sources.records))


def reserve_for_passes(passes: Sequence[PassSpec], fields: Mapping[str, Field]) -> None:
    for keys in (each.keys for each in passes if each.neighbours):
        searched = [fields[key] for key in keys if key in fields]
        characters = sum(field.values.str.len() @ field.counts for field in searched)
        reserve(SEARCH_BYTES * characters, Message("searching_neighbours"))


def reserve_for_pairs(pairs: int, comparisons: int) -> None:
    each = PAIR_BYTES + LEVEL_BYTES * max(comparisons - FEW_COMPARISONS, 0)
    reserve(each * pairs, Message("comparing_pairs", pairs=pairs))
