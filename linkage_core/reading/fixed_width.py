"""Text in columns of fixed widths. They are never guessed silently, only proposed."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from statistics import median_high

from linkage_core.base.errors import InputError, refusal
from linkage_core.base.messages import Message
from linkage_core.reading.bad_rows import BadRow, BadRowsError
from linkage_core.reading.dialect import HEAD_BYTES
from linkage_core.reading.footer import TAIL_ROWS, find_footer, footer_note
from linkage_core.reading.header import HEAD_ROWS, split_header
from linkage_core.reading.table import Row, Table, gather, make_table
from linkage_core.reading.widths import propose_starts, sharpness
from linkage_core.spec import FileSpec

RULE = re.compile(r"[-=_+\s]*")
"""An empty line, or one that underlines the header."""
SHORTEST_UNPADDED = 20
LONGEST_PROPOSED = 10_000


def read_fixed_width(data: bytes, widths: Sequence[int], name: str, given: FileSpec) -> Table:
    encoding = _counted_in(_head(data), given)
    places, width = list(pairwise([0, *accumulate(widths)])), sum(widths)
    lines = [
        (number, line.rstrip())
        for number, line in enumerate(map(bytes.decode, data.splitlines()), start=1)
        if not RULE.fullmatch(line)
    ]

    def cut(line: str) -> list[str]:
        """With one more cell if the line is too long."""
        if encoding and not line.isascii():
            raw = line.encode(encoding, "replace")
            cells = [raw[i:j].decode(encoding, "replace") for i, j in [*places, (width, None)]]
        else:
            cells = [line[i:j] for i, j in places] + [line[width:]]
        return [cell.strip() for cell in (cells if cells[-1] else cells[:-1])]

    # A title or a footnote is one cell, however long it is.
    usual = median_high([len(line) for _, line in lines[:HEAD_ROWS]] or [0])

    def cut_unless_prose(line: str) -> list[str]:
        return [line] if _is_prose(line, usual) and _splits_word(line, places) else cut(line)

    head = ((number, cut_unless_prose(line)) for number, line in lines)
    headed = split_header(head, given.header_row, name)
    lines = [line for line in lines if line[0] > headed.number]
    tail = [(number, cut_unless_prose(line)) for number, line in lines[-TAIL_ROWS:]]
    footer, bad = find_footer(tail, len(widths)), list[BadRow]()

    def rows() -> Iterator[Row]:
        for number, line in lines[: len(lines) - len(footer)]:
            if len(cells := cut(line)) > len(widths):
                bad.append(BadRow(number, Message("row_beyond_widths", width=width), line))
            else:
                yield number, cells

    cells, numbers = gather(rows(), len(widths), name)
    if len(bad) > len(numbers):
        raise refusal("widths_too_short", file=name, width=width)
    if bad and not given.skip_bad_rows:
        raise BadRowsError(name, bad, has_separator=False)
    notes = headed.notes + ([footer_note(footer, name)] if footer else [])
    settings = given.changed(header_row=headed.number)
    header = headed.header[: len(widths)]
    return make_table(header, cells, numbers, name, settings, notes).without(bad, name)


def refuse_fixed_width(data: bytes, separator: str, name: str, given: FileSpec) -> None:
    """With a proposal, if the lines align in more columns than the separator makes of them."""
    lines, separator = _head(data), " " if separator == "space" else separator
    if len(lines) < 2 or max(map(len, lines)) > LONGEST_PROPOSED:
        return
    ends = re.escape(separator.strip(" ") + '"')
    padding = re.compile(rf"[^\s{ends}]  +[^\s{ends}]")
    padded = [line for line in lines if "  " in line and padding.search(line)]
    is_unpadded = len(padded) <= len(lines) / 2
    if is_unpadded and separator != " " and separator in lines[0]:
        return
    encoding = _counted_in(lines, given)
    if is_unpadded:
        lengths = {len(_as_counted(line, encoding)) for line in lines}
        if len(lengths) > 1 or min(lengths) < SHORTEST_UNPADDED:
            return
    usual = median_high(len(line.rstrip()) for line in lines)
    lines = [_as_counted(line, encoding) for line in _without_prose(lines, usual)]
    at = _header_line(lines, name) if given.header_row != 0 and len(lines) > 1 else None
    starts = propose_starts(lines) if at is None else propose_starts(lines[at + 1 :], lines[at])
    split = median_high(len(next(csv.reader([line], delimiter=separator))) for line in lines)
    if len(starts) > (1 if separator == " " else split):
        every = _without_prose([line.decode() for line in data.splitlines()], usual)
        end = max(len(_as_counted(line.rstrip(), encoding)) for line in every)
        widths = [end - start for start, end in pairwise([*starts, end])]
        header = Message("and_no_header") if at is None else ""
        raise refusal("widths_needed", file=name, widths=widths, header=header)


def _without_prose(lines: list[str], usual_length: int) -> list[str]:
    own = [
        at for at, x in enumerate(lines) if not (_is_prose(x, usual_length) or RULE.fullmatch(x))
    ]
    return lines[own[0] : own[-1] + 1] if own else lines


def _is_prose(line: str, usual_length: int) -> bool:
    """A title or a footnote has spaces but no padding, and a length of its own."""
    return " " in line and "  " not in line and abs(len(line) - usual_length) > 3


def _header_line(lines: list[str], name: str) -> int | None:
    places = list(pairwise([*propose_starts(lines[1:]), None]))
    rows = enumerate(([line[i:j].strip() for i, j in places] for line in lines), start=1)
    try:
        return min(split_header(rows, None, name).number, len(lines) - 1) - 1
    except InputError:
        return None


def _head(data: bytes) -> list[str]:
    lines = data[:HEAD_BYTES].splitlines()[: -1 if len(data) > HEAD_BYTES else None]
    texts = (line.decode().rstrip("\f") for line in lines[: 10 * HEAD_ROWS])
    return [line for line in texts if not RULE.fullmatch(line)]


def _counted_in(lines: list[str], given: FileSpec) -> str | None:
    """The encoding, if the lines align by their bytes in it. Otherwise they align by characters."""
    encoding = (given.encoding or "utf-8").removesuffix("-sig")
    if all(map(str.isascii, lines)) or max(map(len, lines)) > LONGEST_PROPOSED:
        return None
    as_bytes = [_as_counted(line, encoding) for line in lines]
    return (
        encoding
        if len("a".encode(encoding)) == 1 and sharpness(as_bytes) > sharpness(lines)
        else None
    )


def _as_counted(line: str, encoding: str | None) -> str:
    """With a letter for each byte of the characters that take several."""
    if not encoding or line.isascii():
        return line
    return "".join(x * len(x.encode(encoding, "replace")) for x in line)


def _splits_word(line: str, places: Sequence[tuple[int, int]]) -> bool:
    return any(len(pair := line[at - 1 : at + 1]) == 2 and pair.isalnum() for _, at in places)
