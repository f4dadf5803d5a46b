"""Records aligned field by field, each compared with the first."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal

from linkage_core.cleaning.cells import NEXT_COLUMN
from linkage_core.review.alignment import Segment, whole
from linkage_core.review.catalogue import Catalogue, Entry
from linkage_core.review.differences import Note, Status, difference, field_difference
from linkage_core.review.kinds import KindNote
from linkage_core.spec import FieldSpec

RARE_SHARE, RARE_COUNT = 0.0005, 2
COMMON_SHARE, COMMON_COUNT = 0.01, 10
MOST_MEMBERS = 12
Placed = tuple[int, Entry]
"""A record and its source, counted from 0."""


@dataclass(frozen=True)
class Line:
    """A field of the model, or a column that is only context."""

    name: str
    columns: tuple[tuple[str, ...], ...]
    """For each source."""
    spec: FieldSpec | None = None
    position: int | None = None

    @property
    def kind(self) -> str:
        return self.spec.kind if self.spec else "text"

    def cells(self, record: Placed) -> list[str]:
        """Its own value, and that of each column of alternatives."""
        side, entry = record
        also = self.spec.also(side) if self.spec else ()
        own = " ".join(entry.values.get(x, "") for x in self.columns[side] if x not in also)
        return [own.strip(), *(entry.values.get(name, "").strip() for name in also)]

    def text(self, record: Placed) -> str:
        return "; ".join(filter(None, self.cells(record)))

    def uses(self, names: Collection[str]) -> bool:
        return any(name in names for side in self.columns for name in side)


@dataclass(frozen=True)
class Cell:
    segments: list[Segment] = field(default_factory=list)
    status: Status | None = None
    note: Note | KindNote | None = None
    amount: float | None = None
    rarity: Literal["rare", "common"] | None = None
    count: int | None = None
    """The records that have this value, where it agrees and is rare or common."""


def lines_of(catalogues: Sequence[Catalogue]) -> list[Line]:
    """In the order of the file's columns, with the context last."""
    sides = list(catalogues) if len(catalogues) > 1 else [catalogues[0]] * 2
    fields = [
        Line(f.name, tuple(own.columns + own.also for own in f.by_source(len(sides))), f, n)
        for n, f in enumerate(sides[0].fields)
    ]

    def place(line: Line) -> tuple[int, int]:
        side = next(side for side, columns in enumerate(line.columns) if columns)
        return side, sides[side].columns.index(line.columns[side][0])

    unused = [
        [name for name in catalogue.columns if not any(name in f.columns[side] for f in fields)]
        for side, catalogue in enumerate(sides)
    ]
    return sorted(fields, key=place) + [
        Line(name, tuple((name,) * (name in own) for own in unused))
        for name in dict.fromkeys(name for own in unused for name in own)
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


def other_members(line: Line, record: Placed, catalogues: Sequence[Catalogue]) -> list[Placed]:
    """Of the record's group, such as its household."""
    assert line.position is not None
    (side, entry), catalogue = record, catalogues[record[0]]
    rows = catalogue.rows_sharing(line.position, entry.row)[: MOST_MEMBERS + 1]
    return [(side, catalogue.entry(row)) for row in rows if row != entry.row][:MOST_MEMBERS]


def with_members(cell: Cell, members: Sequence[Placed], lines: Sequence[Line]) -> Cell:
    """Below the group's number, each member by the names and dates among `lines`."""
    shown = [line for line in lines if line.kind in ("person_name", "date")]
    shown = shown or [line for line in lines if line.spec and line.kind != "group"][:2]
    texts = [" ".join(filter(None, (line.text(each) for line in shown))) for each in members]
    below = "".join(f"\n{text}" for text in sorted(texts, key=str.casefold) if text)
    return replace(cell, segments=cell.segments + whole(below))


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
    if line.kind == "group":
        return [Cell(whole(line.text(record))) for record in records]
    for record in records[1:]:
        if line.spec is None or at is None:
            found = difference(line.text(records[0]), line.text(record))
        else:
            a, b = (NEXT_COLUMN.join(line.cells(each)) for each in (records[0], record))
            found = field_difference(a, b, line.spec, (first.cleaned[at], record[1].cleaned[at]))
        cell = Cell(found.b, found.status, found.note, found.amount)
        if at is not None and found.status == "same" and found.note != "alternative":
            count = first.counts[at]
            if count <= max(RARE_COUNT, RARE_SHARE * total):
                cell = replace(cell, rarity="rare", count=count)
            elif count >= max(COMMON_COUNT, COMMON_SHARE * total):
                cell = replace(cell, rarity="common", count=count)
        cells.append(cell)
        if len(records) == 2:
            cells[0] = Cell(found.a)
    return cells
