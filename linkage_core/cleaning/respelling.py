"""Replace the characters of a whole column, asking Python once for each distinct character."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa

from linkage_core.base.arrays import Ints, compiled
from linkage_core.base.texts import from_bytes, text_bytes
from linkage_core.cleaning.patterns import ASCII

SPACE = ord(" ")

Spelling = Callable[[str], str]


def respelled(texts: pa.LargeStringArray, spelling: Spelling) -> pa.LargeStringArray:
    """With each character as `spelling` has it, and single spaces between words only."""
    data, starts = text_bytes(texts)
    spellings, edges = _of_ascii(spelling)
    room = len(data)
    if (highest := data.max(initial=0)) >= ASCII:
        counts = _count_others(data, 0x110000 if highest >= 0xF0 else 0x10000)
        points = np.flatnonzero(counts)
        more = [spelling(chr(point)).encode() for point in points.tolist()]
        sizes = np.zeros(len(counts), np.int64)
        sizes[:ASCII], sizes[points] = np.diff(edges), [*map(len, more)]
        spellings, edges = spellings + b"".join(more), np.append(0, np.cumsum(sizes))
        room += int(counts @ sizes)
    return from_bytes(*_respell(data, starts, np.frombuffer(spellings, np.uint8), edges, room))


@cache
def _of_ascii(spelling: Spelling) -> tuple[bytes, Ints]:
    """Each must become one byte or none."""
    each = [spelling(chr(point)).encode() for point in range(ASCII)]
    return b"".join(each), np.cumsum([0, *map(len, each)])


@compiled
def _point(data: Ints, at: int) -> tuple[int, int]:
    """The code point that starts here with a byte beyond ASCII, and where the next starts."""
    size = 2 + (data[at] >= 0xE0) + (data[at] >= 0xF0)
    point = data[at] & (0x7F >> size)
    for step in range(1, size):
        point = point << 6 | data[at + step] & 0x3F
    return point, at + size


@compiled
def _count_others(data: Ints, points: int) -> Ints:
    """How often each code point beyond ASCII occurs, up to the highest that does."""
    counts, highest = np.zeros(points, np.int64), 0
    for at in range(len(data)):
        if data[at] >= 0xC0:
            point = _point(data, at)[0]
            counts[point] += 1
            highest = max(highest, point)
    return counts[: highest + 1]


@compiled
def _respell(
    data: Ints, starts: Ints, spellings: Ints, edges: Ints, room: int
) -> tuple[Ints, Ints]:
    written, ends, filled = np.empty(room + 1, np.uint8), np.zeros(len(starts), np.int64), 0
    for text in range(len(starts) - 1):
        at, last = starts[text], SPACE
        while at < starts[text + 1]:
            point, at = (int(data[at]), at + 1) if data[at] < ASCII else _point(data, at)
            for place in range(edges[np.uint32(point)], edges[np.uint32(point + 1)]):
                written[np.uint64(filled)] = byte = spellings[np.uint64(place)]
                filled += (byte != SPACE) | (last != SPACE)
                last = byte
        filled -= last == SPACE and filled > ends[text]
        ends[text + 1] = filled
    return written[:filled], ends
