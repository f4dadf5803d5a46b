"""CSV, TSV and their kin. Arrow parses them, and hands over the rows that have another width."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from linkage_core.base.arrays import Ints
from linkage_core.base.messages import Message
from linkage_core.base.resources import granted, in_parallel
from linkage_core.base.spilling import release, spilled
from linkage_core.base.texts import TEXT
from linkage_core.reading import limits
from linkage_core.reading.bad_rows import BadRow, BadRowsError
from linkage_core.reading.footer import TAIL_ROWS, find_footer, footer_note
from linkage_core.reading.header import Headed, split_header
from linkage_core.reading.pieces import pieces
from linkage_core.reading.quoting import requoted, whole_rows
from linkage_core.reading.table import Row, Table, blank_rows, gather, make_table, positions, taken
from linkage_core.spec import FileSpec

NAMED_SEPARATORS = {"tab": "\t", "space": " "}
MOST_SPILLS = 24
"""Each keeps a file open."""


def read_delimited(data: bytes, written: str, name: str, given: FileSpec) -> Table:
    """`data` is UTF-8, and `written` its separator."""
    separator = written = NAMED_SEPARATORS.get(written, written)
    bad: list[BadRow] = []
    if not separator.isascii() or (ends := whole_rows(data, separator)) is None:
        separator = separator if separator.isascii() else ","
        data, bad = requoted(data, written, separator, name)
        ends = whole_rows(data, separator) or [len(data)]
    headed = split_header(_rows(_text(data), count(1), separator, name), given.header_row, name)
    cells, numbers, irregular = _parse(data, ends, separator, headed, name)
    lines = _count_lines(data) if b'"' in data else 0
    screen = _Screen(headed.header, written, given.pad_rows, bad)
    if irregular or bad:
        cells, numbers = screen.merge(cells, numbers, irregular, name)
    if bad and not (given.skip_bad_rows and len(numbers)):
        raise BadRowsError(name, sorted(bad))
    notes = [*headed.notes, *screen.notes(name)]
    if len(numbers) and lines > numbers[-1]:
        notes += _swallowed_rows(cells, numbers, written, name)
    settings = given.changed(
        separator={v: k for k, v in NAMED_SEPARATORS.items()}.get(written, written),
        header_row=headed.number,
    )
    table = make_table(headed.header, cells, numbers, name, settings, notes)
    return table.without(bad, name)


def _text(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _rows(lines: Iterable[str], numbers: Iterable[int], separator: str, name: str) -> Iterator[Row]:
    """Those that hold something."""
    reader = csv.reader(lines, delimiter=separator)
    for number in numbers:
        try:
            if (cells := next(reader, None)) is None:
                return
        except csv.Error as error:
            raise limits.too_long(name, number) from error
        if "".join(cells).strip() and (number > 1 or not cells[0].lower().startswith("sep=")):
            yield number, cells


def _parse(
    data: bytes, ends: list[int], separator: str, headed: Headed, name: str
) -> tuple[pa.Table, Ints, list[Row]]:
    """The rows under the header that are as wide as it is, their numbers, and the other rows.

    The text can be cut at the `ends`.
    """
    reader = csv.reader(_text(data), delimiter=separator)
    # The rows down to the header may have any width, so they are stepped over here.
    list(islice(reader, headed.number))
    start = len("".join(islice(_text(data), reader.line_num)).encode())
    edges = [start, *(end for end in ends if end > start)]
    bodies = [pa.py_buffer(data)[i:j] for i, j in pairwise(edges)] or [pa.py_buffer(b"\n")]
    parse = partial(_parse_piece, separator=separator, width=len(headed.header))
    tables, others, last = [], dict[int, str](), headed.number
    step = max(granted().threads, -(-len(bodies) // MOST_SPILLS))
    for at in range(0, len(bodies), step):
        try:
            parsed = in_parallel(parse, bodies[at : at + step])
        except pa.ArrowInvalid:
            # A row is longer than any block. Python's parser finds which.
            last = max(number for number, _ in _rows(_text(data), count(1), separator, name))
            raise limits.too_long(name, last) from None
        for cells, own in parsed:
            others |= {last + number: text for number, text in own.items()}
            last += cells.num_rows + len(own)
        limits.check_shape(last - headed.number - len(others), len(headed.header), name)
        odd = limits.ODD_CELL_BYTES * len(others) * (len(headed.header) + 2)
        limits.check_memory(len(data) + limits.ROW_BYTES * last + odd, name)
        tables.append(spilled(pa.concat_tables([cells for cells, _ in parsed])))
    numbers = np.arange(headed.number + 1, last + 1)
    numbers = np.delete(numbers, np.array([*others]) - numbers[0]) if others else numbers
    return pa.concat_tables(tables), numbers, list(_rows(others.values(), others, separator, name))


def _parse_piece(body: pa.Buffer, separator: str, width: int) -> tuple[pa.Table, dict[int, str]]:
    """The rows of that width, and the text of the others by their numbers in the piece."""
    names, others = positions(width), {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others[row.number] = row.text
        return "skip"

    cells = pyarrow.csv.read_csv(
        body,
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
    )
    return cells, others


@dataclass
class _Screen:
    """Sets aside each row that might have shifted. The rows of a footer may have any width."""

    header: list[str]
    separator: str
    pads: bool
    bad: list[BadRow]
    padded: list[int] = field(default_factory=list)
    footer: list[Row] = field(default_factory=list)

    def merge(
        self, cells: pa.Table, numbers: Ints, rows: list[Row], name: str
    ) -> tuple[pa.Table, Ints]:
        """The regular rows that hold something, with those irregular `rows` that are harmless."""
        width, is_filled = len(self.header), np.ones(len(numbers), bool)
        is_filled[blank_rows(cells.columns, len(numbers))] = False
        cells, numbers = taken(cells, np.flatnonzero(is_filled)), numbers[is_filled]
        named = max((at + 1 for at, x in enumerate(self.header) if x.strip()), default=width)
        last = zip(*(column[-TAIL_ROWS:].to_pylist() for column in cells.columns), strict=True)
        tail = [*zip(numbers[-TAIL_ROWS:].tolist(), map(list, last), strict=True)]
        tail += [(n, row + [""] * (named - len(row)) * self.pads) for n, row in rows[-TAIL_ROWS:]]
        if footer := find_footer(sorted(tail)[-TAIL_ROWS:], named):
            self.footer, is_above = footer, numbers < footer[0][0]
            cells, numbers = cells[: int(is_above.sum())], numbers[is_above]
            rows = [row for row in rows if row[0] < footer[0][0]]
        # Empty cells past the last column are harmless if they are the rule. In a single row they
        # are what a stray separator leaves when the last value is empty.
        lengths = Counter({width: len(numbers)})
        lengths.update(len(row) for _, row in rows if not "".join(row[width:]).strip())
        [(usual, _)], kept = lengths.most_common(1), []
        for number, row in rows:
            is_long = len(row) > width and (len(row) != usual or "".join(row[width:]).strip())
            if is_long or (len(row) < named and not self.pads):
                csv.writer(text := io.StringIO(), delimiter=self.separator).writerow(row)
                fault = Message(
                    "row_too_long" if is_long else "row_too_short", count=len(row), width=width
                )
                self.bad.append(BadRow(number, fault, text.getvalue().removesuffix("\r\n")))
            else:
                kept.append((number, row[:width]))
                self.padded += [number] * (len(row) < named)
        more, more_numbers = gather(iter(kept), width, name)
        order = np.argsort(numbers := np.append(numbers, more_numbers), kind="stable")
        return taken(pa.concat_tables([cells, more]), order), numbers[order]

    def notes(self, name: str) -> list[Message]:
        padded = Message("rows_padded", file=name, rows=self.padded, count=len(self.padded))
        return [padded] * bool(self.padded) + (
            [footer_note(self.footer, name)] if self.footer else []
        )


def _count_lines(data: bytes) -> int:
    end, text = ord("\n" if b"\n" in data else "\r"), np.frombuffer(data, np.uint8)[:-1]
    return sum(int(np.count_nonzero(text[piece] == end)) for piece in pieces(data)) + 1


def _swallowed_rows(cells: pa.Table, numbers: Ints, separator: str, name: str) -> list[Message]:
    """Two stray quotes make one valid value of all that lies between them."""
    for column in cells.columns if cells.num_columns > 1 else []:
        broken = pc.indices_nonzero(pc.match_substring_regex(column, r"[\r\n]")).to_numpy()
        values = column.take(broken) if len(broken) else column[:0]
        release()
        lines = pc.count_substring_regex(values, r"\r\n|\r|\n").to_numpy()
        separators = pc.count_substring(values, separator).to_numpy()
        for at in broken[separators == lines * (cells.num_columns - 1)][:1]:
            return [Message("quoted_rows", file=name, row=numbers[at])]
    return []
