"""Columns of text as plain arrays, for the loops that pandas would run too slowly."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linkage_core.base.arrays import Bools, Ints, compiled


def as_arrow(values: pd.Series | pd.Index) -> pa.LargeStringArray:
    column = pa.table({"": values}).column(0).cast(pa.large_string())
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def text_bytes(texts: pa.LargeStringArray) -> tuple[Ints, Ints]:
    """The values end to end in UTF-8, and where each starts, with the end as one more start."""
    _, starts, data = texts.buffers()
    edges = np.frombuffer(starts, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    return np.frombuffer(data, np.uint8)[edges[0] : edges[-1]], edges - edges[0]


def from_bytes(data: Ints, starts: Ints) -> pa.LargeStringArray:
    return pa.LargeStringArray.from_buffers(len(starts) - 1, *map(pa.py_buffer, (starts, data)))


def text_order(values: pd.Series | pd.Index) -> tuple[Ints, Bools]:
    """A stable argsort, and for each place in it whether its value differs from the one before."""
    texts = as_arrow(values)
    ordered = texts.take(order := pc.sort_indices(texts))
    differs = pc.not_equal(ordered[1:], ordered[:-1]).to_numpy(zero_copy_only=False)
    return order.to_numpy().astype(np.int32), np.append(True, differs)[: len(texts)]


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
