"""The records that the desk shows beside a pair: its rivals, or the rest of its clusters.

They are stored as an Arrow IPC file with one row for each record, in the order of the sources and
their rows. So the desk reads the entries of one pair and no others.
"""

from bisect import bisect_right
from itertools import accumulate
from typing import IO, Any

import msgspec
import numpy as np
import pyarrow as pa

from linkage_core.base.arrays import Ints, split_keys, stable_order
from linkage_core.matching.components import connected_components
from linkage_core.matching.resolution import Resolution
from linkage_core.reading.sources import Sources

PLAUSIBLE = 0.05
"""The least match probability at which a candidate is shown as a rival."""
MOST_RIVALS = 3
Place = tuple[int, int]
"""A record's source, and its row there."""


def write_contenders(
    file: IO[bytes],
    *,
    resolution: Resolution,
    keys: Ints,
    rows: Ints,
    sources: Sources,
) -> None:
    """Write the candidates of each record of two sources, or the clusters of any other number.

    `keys` are the pairs that `resolution.pairs` indexes, and `rows` gives each record number's row
    in its source. Only a record that has at most one match has rivals.
    """
    sizes = sources.sizes
    if sources.is_clustered:
        starts = np.cumsum([0, *sizes])[sources.source_of]
        columns = _clusters(resolution.link_keys, np.where(rows < 0, -1, starts + rows))
    else:
        plausible = np.flatnonzero(resolution.probability >= PLAUSIBLE)
        row_a, row_b = (rows[each] for each in split_keys(keys[resolution.pairs[plausible]]))
        kept = np.repeat(sources.exclusive, len(plausible))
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
        self._starts = [0, *accumulate(self._sizes)]

    def rivals(self, row_a: int, row_b: int) -> tuple[int, list[int]]:
        """The more contested of the two records (0 or 1), and its other candidates."""
        side, rivals, strongest = 0, [], 0.0
        for one, (at, partner) in enumerate([(row_a, row_b), (self._sizes[0] + row_b, row_a)]):
            others = [x for x in self._table["candidates"][at].as_py() if x["row"] != partner]
            others = sorted(others, key=lambda x: -x["probability"])[:MOST_RIVALS]
            if (strength := sum(x["probability"] for x in others)) > strongest:
                side, rivals, strongest = one, [x["row"] for x in others], strength
        return side, rivals

    def cluster_of(self, record: Place) -> int:
        """A number that the records of one cluster share."""
        return int(self._table["cluster"][self._starts[record[0]] + record[1]].as_py())

    def mates(self, one: Place, other: Place) -> list[Place]:
        """The other records in the clusters of these two."""
        a, b = (self._table["members"][self.cluster_of(each)].as_py() for each in (one, other))
        return sorted({*map(self._place, a + b)} - {one, other})

    def _place(self, position: int) -> Place:
        source = bisect_right(self._starts, position) - 1
        return source, position - self._starts[source]
