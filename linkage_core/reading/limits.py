"""The most that a file may hold."""

from linkage_core.base.errors import InputError, refusal
from linkage_core.base.messages import Message
from linkage_core.base.resources import spare_bytes

MOST_BYTES = 8 * 10**9
"""Of a file as given, and again once it is unpacked."""
MOST_ROWS = 50_000_000
MOST_COLUMNS = 2_000
LONGEST_VALUE = 100_000
READING_BYTES = 2.5
"""Of memory, for each byte of a file whose table can wait on disk: the text, and it as UTF-8."""
WHOLE_BYTES = 8
"""The same for a format that is read whole."""
ROW_BYTES = 64
"""For each row, while its id is checked and sorted."""
ODD_CELL_BYTES = 120
"""For each cell of a row that has not the header's width, which Python parses."""


def check_size(size: int, name: str, *, unpacked: bool = False) -> None:
    if size > MOST_BYTES:
        raise refusal(
            "unpacked_too_large" if unpacked else "file_too_large",
            file=name,
            most=MOST_BYTES / 10**9,
        )
    check_memory(READING_BYTES * size, name)


def check_memory(needed: float, name: str) -> None:
    spare_bytes(needed, Message("reading_file", file=name))


def check_shape(rows: int, columns: int, name: str) -> None:
    if rows > MOST_ROWS:
        raise refusal("too_many_rows", file=name, most=MOST_ROWS)
    if columns > MOST_COLUMNS:
        raise refusal("too_many_columns", file=name, columns=columns, most=MOST_COLUMNS)


def too_long(name: str, row: int) -> InputError:
    return refusal("value_too_long", file=name, row=row, most=LONGEST_VALUE)
