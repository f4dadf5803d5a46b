"""A large text is worked on in pieces, so that no second copy of it is ever whole in memory."""

import re
from collections.abc import Iterator

PIECE_BYTES = 2**22
LINE_END = re.compile(rb"(?:\n|\r(?!\n))(?!\xef\xbb\xbf)")
"""Not before a byte order mark, which Arrow would drop from the start of a piece."""


def pieces(data: bytes, start: int = 0) -> Iterator[slice]:
    """Each holds whole lines."""
    while start < len(data):
        found = LINE_END.search(data, start + PIECE_BYTES)
        yield slice(start, start := found.end() if found else len(data))
