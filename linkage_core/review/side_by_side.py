"""Records aligned field by field, each compared with the first."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal

from linkage_core.review.alignment import Segment, whole
from linkage_core.review.catalogue import Catalogue, Entry
from linkage_core.review.differences import Note, Status, difference

RARE_SHARE, RARE_COUNT = 0.0005, 2
COMMON_SHARE, COMMON_COUNT = 0.01, 10

Placed = tuple[int, Entry]
"""A record and its file: 0 for the first, 1 for the second."""


@dataclass(frozen=True)
class Line:
    """A field of the model, or a column that is only context."""

    name: str
    columns: tuple[tuple[str, ...], tuple[str, ...]]
    kind: str = "text"
    position: int | None = None

    def text(self, record: Placed) -> str:
        side, entry = record
        return " ".join(entry.values.get(name, "") for name in self.columns[side]).strip()

    def uses(self, names: Collection[str]) -> bool:
        return any(name in names for side in self.columns for name in side)


@dataclass(frozen=True)
class Cell:
    segments: list[Segment] = field(default_factory=list)
    status: Status | None = None
    note: Note | None = None
    rarity: Literal["rare", "common"] | None = None
    count: int | None = None
    """The records that have this value, where it agrees and is rare or common."""


def lines_of(catalogues: Sequence[Catalogue]) -> list[Line]:
    """In the order of the file's columns, with the context last."""
    first, second = catalogues[0], catalogues[-1]
    fields = [Line(f.name, (f.a, f.b or f.a), f.kind, n) for n, f in enumerate(first.fields)]
    fields.sort(key=lambda line: first.columns.index(line.columns[0][0]))
    unused = [
        [name for name in catalogue.columns if not any(name in f.columns[side] for f in fields)]
        for side, catalogue in enumerate((first, second))
    ]
    return fields + [
        Line(name, ((name,) * (name in unused[0]), (name,) * (name in unused[1])))
        for name in dict.fromkeys(unused[0] + unused[1])
    ]


def restricted_columns(lines: Sequence[Line], named: Collection[str]) -> set[str]:
    """With their counterparts in the other file, which would give them away wherever they agree."""
    found = set(named)
    while True:
        more = {c for line in lines if line.uses(found) for side in line.columns for c in side}
        if more <= found:
            return found
        found |= more


def compare(lines: Sequence[Line], records: Sequence[Placed], total: int) -> list[list[Cell]]:
    """For each line a cell for each record. `total` is the number of records in both files."""
    table = [_cells(line, records, total) for line in lines]
    fields = [n for n, line in enumerate(lines) if line.position is not None]
    for at, record in enumerate(records[1:], 1):
        unlike = [n for n in fields if table[n][at].status in ("different", "missing")]
        for one, other in combinations(unlike, 2):
            if _are_swapped(lines[one], lines[other], records[0][1], record[1]):
                for n in (one, other):
                    table[n][at] = replace(table[n][at], status="similar", note="fields_swapped")
    return table


def _are_swapped(one: Line, other: Line, a: Entry, b: Entry) -> bool:
    """Names are so often swapped that one of them in the other's place, nearly alike, will do."""
    assert one.position is not None and other.position is not None
    places = (one.position, other.position), (other.position, one.position)
    crossed = [(a.cleaned[i], b.cleaned[j]) for i, j in places]
    if one.kind != "person_name" or other.kind != "person_name":
        return all(x and x == y for x, y in crossed)
    found = [difference(x, y, one.kind) for x, y in crossed]
    return any(f.status == "same" or f.note not in (None, "initial") for f in found)


def _cells(line: Line, records: Sequence[Placed], total: int) -> list[Cell]:
    first, at = records[0][1], line.position
    cells = [Cell(whole(line.text(records[0])))]
    for record in records[1:]:
        cleaned = None if at is None else (first.cleaned[at], record[1].cleaned[at])
        found = difference(line.text(records[0]), line.text(record), line.kind, cleaned)
        cell = Cell(found.b, found.status, found.note)
        if at is not None and found.status == "same":
            count = first.counts[at]
            if count <= max(RARE_COUNT, RARE_SHARE * total):
                cell = replace(cell, rarity="rare", count=count)
            elif count >= max(COMMON_COUNT, COMMON_SHARE * total):
                cell = replace(cell, rarity="common", count=count)
        cells.append(cell)
        if len(records) == 2:
            cells[0] = Cell(found.a)
    return cells
