"""The records that the desk shows beside a pair: its rivals, or the rest of its clusters.

They are stored as an Arrow IPC file with one row for each record, in the order of the sources and
their rows. So the desk reads the entries of one pair and no others.
"""

from collections.abc import Sequence
from typing import IO, Any

import msgspec
import numpy as np
import pyarrow as pa

from linkage_core.base.arrays import Ints, split_keys, stable_order
from linkage_core.matching.components import connected_components
from linkage_core.matching.resolution import Resolution

PLAUSIBLE = 0.05
"""The least match probability at which a candidate is shown as a rival."""
MOST_RIVALS = 3


def write_contenders(
    file: IO[bytes],
    *,
    resolution: Resolution,
    keys: Ints,
    rows: Ints,
    sizes: Sequence[int],
    exclusive: Sequence[bool],
) -> None:
    """Write the clusters of a deduplication, or the candidates of each record of two sources.

    `keys` are the pairs that `resolution.pairs` indexes, and `rows` gives each record number's row
    in its source. `sizes` has the number of records in each source, and `exclusive` whether a
    record of that source has at most one match. Only such a record has rivals.
    """
    if len(sizes) == 1:
        columns = _clusters(resolution.link_keys, rows)
    else:
        plausible = np.flatnonzero(resolution.probability >= PLAUSIBLE)
        row_a, row_b = (rows[each] for each in split_keys(keys[resolution.pairs[plausible]]))
        kept = np.repeat(exclusive, len(plausible))
        owners = np.concatenate([row_a, row_b + sizes[0]])[kept]
        candidates = np.concatenate([row_b, row_a])[kept].astype(np.int32)
        probability = np.tile(resolution.probability[plausible], 2)[kept].astype(np.float32)
        found = pa.StructArray.from_arrays([candidates, probability], ["row", "probability"])
        columns = {"candidates": _listed_by(owners, found, sum(sizes))}
    table = pa.record_batch(columns, metadata={"sizes": msgspec.json.encode([*map(int, sizes)])})
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_batch(table)


def _clusters(link_keys: Ints, rows: Ints) -> dict[str, Any]:
    """A cluster is named by the row of its first record, and that row lists its members."""
    component = connected_components(*split_keys(link_keys), len(rows))
    component, rows = component[rows >= 0], rows[rows >= 0]
    _, firsts, position = np.unique(component, return_index=True, return_inverse=True)
    cluster = np.empty(len(rows), np.int32)
    cluster[rows] = rows[firsts[position]]
    every_row = pa.array(np.arange(len(rows), dtype=np.int32))
    return {"cluster": cluster, "members": _listed_by(cluster, every_row, len(rows))}


def _listed_by(owners: Ints, values: Any, count: int) -> Any:
    """For each of `count` owners, the list of its values."""
    starts = np.append(0, np.cumsum(np.bincount(owners, minlength=count))).astype(np.int32)
    return pa.ListArray.from_arrays(starts, values.take(stable_order(owners)))


class Contenders:
    """Records are named by their rows in their files. `content` may be a memory map."""

    def __init__(self, content: Any) -> None:
        self._table = pa.ipc.open_file(pa.py_buffer(content)).get_batch(0)
        self._sizes = msgspec.json.decode(self._table.schema.metadata[b"sizes"], type=list[int])

    def rivals(self, row_a: int, row_b: int) -> tuple[int, list[int]]:
        """The more contested of the two records (0 or 1), and its other candidates."""
        side, rivals, strongest = 0, [], 0.0
        for one, (at, partner) in enumerate([(row_a, row_b), (self._sizes[0] + row_b, row_a)]):
            others = [x for x in self._table["candidates"][at].as_py() if x["row"] != partner]
            others = sorted(others, key=lambda x: -x["probability"])[:MOST_RIVALS]
            if (strength := sum(x["probability"] for x in others)) > strongest:
                side, rivals, strongest = one, [x["row"] for x in others], strength
        return side, rivals

    def cluster_of(self, row: int) -> int:
        """In a deduplication, a number that the records of one cluster share."""
        return int(self._table["cluster"][row].as_py())

    def mates(self, row_a: int, row_b: int) -> list[int]:
        """In a deduplication, the other records in the clusters of these two."""
        a, b = (self._table["members"][self.cluster_of(row)].as_py() for row in (row_a, row_b))
        return sorted({*a, *b} - {row_a, row_b})
