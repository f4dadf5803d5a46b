"""Quotes in delimited text. Python's slow parser is called only where they break the rules."""

import csv
import io
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from linkage_core.base.messages import Message
from linkage_core.base.texts import from_bytes
from linkage_core.reading import limits
from linkage_core.reading.bad_rows import BadRow
from linkage_core.reading.pieces import pieces

LONGEST_MATCH = 2**31
FEW_LINES = 200


class _OpenQuoteError(Exception):
    pass


def whole_rows(data: bytes, separator: str) -> list[int] | None:
    """Places where the text can be cut between rows, with its end. None if it is badly quoted."""
    ends, opening = [], b""
    for piece in pieces(data):
        if lines := _quoted_lines(data, piece):
            text = opening + lines
            opening = b"" if is_well_quoted(text, separator) else b'"'
            if opening and not is_well_quoted(text + b'"', separator):
                return None
        ends += [] if opening else [piece.stop]
    return None if opening else ends


def _quoted_lines(data: bytes, piece: slice) -> bytes:
    """A line without a quote breaks no rule, inside a value or outside. Most are left out."""
    lines, start = list[bytes](), piece.start
    while (at := data.find(b'"', start, piece.stop)) >= 0:
        end = len(lines) < FEW_LINES and data.find(b"\n", at, piece.stop) + 1
        first, start = data.rfind(b"\n", start, at) + 1 or start, end or piece.stop
        lines.append(data[first:start])
    return b"".join(lines)


def is_well_quoted(text: bytes, separator: str, padding: str = "") -> bool:
    """Whether every quote that opens a value also ends it. `padding` may stand around those."""
    if b'"' not in text or len(text) >= LONGEST_MATCH:
        return b'"' not in text
    ends = rf"\x{{{ord(separator):x}}}\r\n"
    value = rf'(?:{padding}"(?:[^"]|"")*"{padding}| *(?:[^" {ends}][^{ends}]*)?)'
    whole = from_bytes(np.frombuffer(text, np.uint8), np.array([0, len(text)], np.int64))
    return bool(pc.match_substring_regex(whole, rf"\A(?:{value}[{ends}])*{value}\z")[0].as_py())


def requoted(
    data: bytes, separator: str, new_separator: str, name: str
) -> tuple[bytes, list[BadRow]]:
    """The text quoted by the book, with an empty line for each that leaves a quote open; and those.

    Reading starts again on the line after such a one.
    """
    source, bad = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), list[BadRow]()
    lines: list[str] = []
    swallowed: list[str] = []

    def is_sound(end: str) -> bool:
        """Whether the latest line keeps the rules, with `end` to close its last value."""
        start = '"' * (len(lines) > 1)
        return is_well_quoted(f"{start}{lines[-1]}{end}".encode(), separator, " *")

    def recorded() -> Iterator[str]:
        while line := swallowed.pop() if swallowed else source.readline():
            lines.append(line)
            yield line
            # A value goes on. Among swallowed lines, it would run into the same fault as before.
            if lines and (swallowed or ('"' in line and not is_sound('"'))):
                raise _OpenQuoteError

    text = io.TextIOWrapper(written := io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(text, delimiter=new_separator)
    is_padded, number = separator != " " and f'{separator} "'.encode() in data, 0
    while True:
        try:
            for cells in csv.reader(recorded(), delimiter=separator, skipinitialspace=is_padded):
                if len(lines) > 1 and not is_sound(""):
                    break
                number += 1
                lines.clear()
                writer.writerow(cells)
            else:
                text.flush()
                return written.getvalue(), bad
        except _OpenQuoteError:
            pass
        except csv.Error as error:
            if len(lines) < 2:
                raise limits.too_long(name, number + 1) from error
        number += 1
        bad.append(BadRow(number, Message("row_quote_open"), lines[0].rstrip("\r\n")))
        writer.writerow([])
        swallowed += lines[:0:-1]
        lines.clear()
