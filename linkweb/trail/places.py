"""A record's place, such as b7, the seventh of the second file. An id may identify a person."""

from collections.abc import Iterable

from linkage_core.spec.letters import LETTERS

PLACE = r"[a-z][1-9][0-9]{0,9}"


def places(records: Iterable[tuple[int, int]]) -> list[str]:
    """From the source and the row of each record, both counted from 0."""
    return list(dict.fromkeys(f"{LETTERS[source]}{row + 1}" for source, row in records))


def source_and_row(place: str) -> tuple[int, int]:
    return LETTERS.index(place[0]), int(place[1:]) - 1
