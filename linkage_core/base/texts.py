"""Columns of text as plain arrays, for the loops that pandas would run too slowly."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linkage_core.base.arrays import Bools, Ints, compiled

TEXT = pa.large_string()
_STR = pd.StringDtype("pyarrow", np.nan)
KEY_BYTES = 7
FEW_KEYS = 24


def as_arrow(values: pd.Series | pd.Index) -> pa.LargeStringArray:
    column = pa.array(values.array)
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column if column.type == TEXT else column.cast(TEXT)


def as_series(texts: pa.Array | pa.ChunkedArray, index: pd.Index | None = None) -> pd.Series:
    return pd.Series(pd.array(texts, _STR), index, copy=False)


def text_bytes(texts: pa.LargeStringArray) -> tuple[Ints, Ints]:
    """The values end to end in UTF-8, and where each starts, with the end as one more start."""
    _, starts, data = texts.buffers()
    edges = np.frombuffer(starts, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    own = np.frombuffer(data, np.uint8)[edges[0] : edges[-1]]
    edges = edges - edges[0] if edges[0] else edges
    # Whoever made the texts, a compiled loop meets the same two types.
    own.flags.writeable = edges.flags.writeable = False
    return own, edges


def from_bytes(data: Ints, starts: Ints) -> pa.LargeStringArray:
    return pa.LargeStringArray.from_buffers(len(starts) - 1, *map(pa.py_buffer, (starts, data)))


def text_order(values: pd.Series | pd.Index) -> tuple[Ints, Bools]:
    """A stable argsort, and for each place in it whether its value differs from the one before."""
    return _sort(*text_bytes(as_arrow(values)))


def first_positions(texts: pd.Series | pd.Index, wanted: pd.Series | pd.Index) -> Ints:
    """Where each wanted value first stands among the texts, or -1. Either may repeat values."""
    return np.array(pc.index_in(as_arrow(wanted), as_arrow(texts)).fill_null(-1))


def text_positions(texts: pd.Series | pd.Index, wanted: pd.Series | pd.Index) -> Ints:
    """Where each wanted value stands among the texts, or -1. Neither has a value twice.

    It is quick if few are wanted, or if both are sorted and mostly the same.
    """
    held, sought = as_arrow(texts), as_arrow(wanted)
    found = _in_step(*text_bytes(held), *text_bytes(sought))
    if len(rest := np.flatnonzero(found < 0)):
        is_open = np.ones(len(held) + 1, bool)
        is_open[found] = False
        others = np.flatnonzero(is_open[:-1])
        at = np.asarray(pc.index_in(held.take(others), sought.take(rest)).fill_null(-1))
        found[rest[at[at >= 0]]] = others[at >= 0]
    return found


def merged_texts(
    ordered: pd.Series | pd.Index, is_kept: Bools, added: pd.Series | pd.Index
) -> tuple[pa.LargeStringArray, Ints, Ints]:
    """The union of the kept and the added texts, and the position in it of each of the two's.

    All are sorted and distinct. A text that is left out has the position -1.
    """
    held, new = as_arrow(ordered), as_arrow(added)
    taken, of_held, of_new = _merge(*text_bytes(held), is_kept, *text_bytes(new))
    return pa.concat_arrays([held, new]).take(taken), of_held, of_new


@compiled
def _sort(data: Ints, starts: Ints) -> tuple[Ints, Bools]:
    """A radix sort from the first byte on, which is five times as fast as comparing the texts.

    A key holds a text's next seven bytes and then how many are left, or 8 for more than those.
    """
    size = len(starts) - 1
    order, keys = np.arange(size, dtype=np.int32), np.empty(size, np.uint64)
    spare_order, spare_keys = np.empty_like(order), np.empty_like(keys)
    is_first, places = np.zeros(size, np.bool_), np.empty(257, np.int64)
    waiting = [(0, size, 0, False)]
    while size and waiting:
        start, end, depth, has_keys = waiting.pop()
        differing = np.uint64(0)
        for at in range(start, end):
            if not has_keys:
                first, key = starts[order[at]] + depth, np.uint64(0)
                left = starts[order[at] + 1] - first
                for step in range(min(left, KEY_BYTES)):
                    key |= np.uint64(data[first + step]) << np.uint64(56 - 8 * step)
                keys[at] = key | np.uint64(min(left, KEY_BYTES + 1))
            differing |= keys[at] ^ keys[start]
        if differing and end - start > FEW_KEYS:
            shift = np.uint64(56)
            while not differing >> shift:
                shift -= np.uint64(8)
            places[:] = 0
            for at in range(start, end):
                places[np.int64(np.uint8(keys[at] >> shift)) + 1] += 1
            places[0] = start
            for byte in range(256):
                if places[byte + 1]:
                    waiting.append((places[byte], places[byte] + places[byte + 1], depth, True))
                places[byte + 1] += places[byte]
            for at in range(start, end):
                own = np.uint8(keys[at] >> shift)
                spare_keys[places[own]], spare_order[places[own]] = keys[at], order[at]
                places[own] += 1
            for at in range(start, end):
                keys[at], order[at] = spare_keys[at], spare_order[at]
            continue
        for at in range(start + 1, end):
            key, text, to = keys[at], order[at], at
            while to > start and keys[to - 1] > key:
                keys[to], order[to], to = keys[to - 1], order[to - 1], to - 1
            keys[to], order[to] = key, text
        for at in range(start + 1, end + 1):
            if at == end or keys[at] != keys[start]:
                is_first[start] = True
                if at - start > 1 and np.uint8(keys[start]) > KEY_BYTES:
                    waiting.append((start, at, depth + KEY_BYTES, False))
                start = at
    return order, is_first


@compiled
def _sign(data: Ints, starts: Ints, at: int, other: Ints, other_starts: Ints, to: int) -> int:
    """Below 0 if the first text sorts before the other, and 0 if they are equal."""
    first, second = starts[at], other_starts[to]
    length, other_length = starts[at + 1] - first, other_starts[to + 1] - second
    for step in range(min(length, other_length)):
        if data[first + step] != other[second + step]:
            return 1 if data[first + step] > other[second + step] else -1
    return int(length - other_length)


@compiled
def _in_step(data: Ints, starts: Ints, wanted: Ints, wanted_starts: Ints) -> Ints:
    found, at, to = np.full(len(wanted_starts) - 1, -1, np.int32), 0, 0
    while at < len(starts) - 1 and to < len(found):
        sign = _sign(data, starts, at, wanted, wanted_starts, to)
        if sign == 0:
            found[to] = at
        at, to = at + (sign <= 0), to + (sign >= 0)
    return found


@compiled
def _merge(
    data: Ints, starts: Ints, is_kept: Bools, added: Ints, added_starts: Ints
) -> tuple[Ints, Ints, Ints]:
    held, new = len(starts) - 1, len(added_starts) - 1
    taken = np.empty(held + new, np.int32)
    of_held, of_new = np.full(held, -1, np.int32), np.empty(new, np.int32)
    at = to = filled = 0
    while at < held or to < new:
        sign = -1 if to == new else 1
        if at < held and to < new:
            sign = _sign(data, starts, at, added, added_starts, to)
        if sign >= 0:
            taken[filled], of_new[to] = held + to, filled
        if sign == 0 or (sign < 0 and is_kept[at]):
            taken[filled], of_held[at] = at, filled
        filled += sign >= 0 or is_kept[at]
        at, to = at + (sign <= 0), to + (sign >= 0)
    return taken[:filled], of_held, of_new
