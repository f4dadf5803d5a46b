"""The memory that a linkage needs if all that can wait on disk does. The figures are measured."""

from collections.abc import Mapping, Sequence

from linkage_core.base.messages import Message
from linkage_core.base.resources import reserve
from linkage_core.cleaning import Field
from linkage_core.reading import Dataset
from linkage_core.spec import PassSpec

RECORD_BYTES = 150
PAIR_BYTES = 16
"""For each pass that finds the pair."""
SEARCH_BYTES = 25
"""For each character of the fields in which neighbours are sought."""


def reserve_for_records(datasets: Sequence[Dataset]) -> None:
    records = sum(map(len, datasets))
    reserve(RECORD_BYTES * records, Message("linking_records", records=records))


def reserve_for_passes(passes: Sequence[PassSpec], fields: Mapping[str, Field]) -> None:
    for keys in (each.keys for each in passes if each.neighbours):
        searched = [fields[key] for key in keys if key in fields]
        characters = sum(field.values.str.len() @ field.counts for field in searched)
        reserve(SEARCH_BYTES * characters, Message("searching_neighbours"))


def reserve_for_pairs(pairs: int) -> None:
    reserve(PAIR_BYTES * pairs, Message("comparing_pairs", pairs=pairs))
