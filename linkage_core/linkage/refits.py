"""What a refit stores: how its links and entities differ from some that are stored whole.

Both are read without the fit or its model, so they outlast any change to those.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from linkage_core.base.arrays import Ints, positions_in
from linkage_core.linkage import consistency
from linkage_core.linkage.entities.table import Entities
from linkage_core.linkage.run import Run
from linkage_core.linkage.upgrading import pinned_links
from linkage_core.models.default.larsen_rubin import LarsenRubin
from linkage_core.models.protocol import Fitted, Model
from linkage_core.reading.pair_names import SOURCES
from linkage_core.reading.record_index import stacked_rows
from linkage_core.reading.record_store import GROUP_LINKS

ROWS = ["row_a", "row_b", *SOURCES]
"""The columns that say which records a link joins."""
EXACT_UP_TO = 50_000
"""A refit moves every probability. Among more links than this, they are kept to six decimals."""
MILLION = 1_000_000


def link_keys(run: Run, links: pd.DataFrame) -> Ints:
    """The keys of links between this run's records, from their `ROWS`."""
    sources = run.evidence.sources
    by_row = [run.roster.records_at(at, np.arange(size)) for at, size in enumerate(sources.sizes)]
    records = np.concatenate(by_row)
    return sources.keys(*(records[side] for side in stacked_rows(links, sources.sizes)))


def write_link_changes(run: Run, whole: Ints, file: IO[bytes]) -> None:
    """A row for each link. `whole` has the keys of the links that are stored whole, in order.

    A link that is among those has its `position` there, and only the others have ids and rows.
    """
    keys, about = np.sort(run.link_keys), pa.table(run.link_figures())
    position = positions_in(whole, keys)
    is_new = position < 0
    new = pa.table(run.roster.pairs(keys[is_new]))
    table = new.take(pa.array(np.cumsum(is_new) - 1, mask=~is_new))
    table = table.append_column("position", pa.array(position.astype(np.int32), mask=is_new))
    for name, values in zip(about.column_names, about.columns, strict=True):
        if name == "probability" and len(keys) > EXACT_UP_TO:
            millionths = np.rint(values.to_numpy() * MILLION).astype(np.int32)
            table = table.append_column("millionths", pa.array(millionths))
        else:
            table = table.append_column(name, values)
    pq.write_table(
        table.replace_schema_metadata(),
        file,
        GROUP_LINKS,
        compression="zstd",
        use_dictionary=["decision", "rule"],
        column_encoding={"position": "DELTA_BINARY_PACKED", "millionths": "BYTE_STREAM_SPLIT"},
        write_statistics=False,
    )


def read_links(
    whole: IO[bytes], changes: IO[bytes] | None, columns: list[str] | None = None
) -> Iterator[pa.Table]:
    """The links a part at a time, with those of the `columns` that they have.

    The first part is empty, so there are columns even without rows.
    """
    stored = pq.ParquetFile(whole, pre_buffer=False)
    schema = stored.schema_arrow.remove_metadata()
    schema = pa.schema(each for each in schema if columns is None or each.name in columns)
    yield schema.empty_table()
    if changes is None:
        for batch in stored.iter_batches(GROUP_LINKS, columns=schema.names, use_threads=False):
            yield pa.table(batch.columns, schema=schema)
        return
    naming = [name for name in schema.names if name in ("id_a", "id_b", *ROWS)]
    batches = stored.iter_batches(GROUP_LINKS, columns=naming, use_threads=False)
    held, first = pa.schema(map(schema.field, naming)).empty_table(), 0
    changed = pq.ParquetFile(changes, pre_buffer=False)
    wanted = [*schema.names, "position", *(["millionths"] * ("probability" in schema.names))]
    wanted = [name for name in wanted if name in changed.schema_arrow.names]
    for batch in changed.iter_batches(GROUP_LINKS, columns=wanted, use_threads=False):
        # Positions rise, so the whole links are read once, and only as far as they are needed.
        end = (pc.max(batch["position"]).as_py() or 0) + 1
        while first + len(held) < end and (more := next(batches, None)) is not None:
            held = pa.concat_tables([held, pa.table(more.columns, schema=held.schema)])
        kept = held.take(pc.subtract(batch["position"], first))
        found = {name: batch[name] for name in wanted}
        found |= {x: pc.coalesce(kept[x], found[x].cast(kept[x].type)) for x in naming}
        if "millionths" in found:
            found["probability"] = found["millionths"].to_numpy() / MILLION
        yield pa.table([found[name] for name in schema.names], schema=schema)
        held, first = held.slice(max(end - 1 - first, 0)), max(end - 1, first)


def write_entity_changes(entities: Entities, whole: Entities, file: IO[bytes]) -> None:
    """`whole` are earlier entities of the same records."""
    places = np.flatnonzero((entities.serials != whole.serials) | (entities.former != whole.former))
    np.savez_compressed(
        file,
        gaps=np.diff(places, prepend=0).astype(np.int32),
        serials=entities.serials[places],
        former=entities.former[places],
        events=entities.events[len(whole.events) :].T.copy(),
        counts=[entities.issued, entities.step],
    )


def read_entity_changes(whole: Entities, file: IO[bytes]) -> Entities:
    serials, former = whole.serials.copy(), whole.former.copy()
    with np.load(file, allow_pickle=False) as changes:
        places = np.cumsum(changes["gaps"])
        serials[places], former[places] = changes["serials"], changes["former"]
        events = np.vstack([whole.events, changes["events"].T])
        issued, step = changes["counts"].tolist()
    entities = Entities(whole.ids, serials, former, issued, whole.salt, step, events)
    consistency.check_entities(entities)
    return entities


def lean_model(model: Model) -> Model:
    """Without what the verdicts add to each pair, which `completed` works out again."""
    return replace(model, correction=None) if isinstance(model, LarsenRubin) else model


def completed(run: Run, links: pd.DataFrame) -> Run:
    """A run that was loaded with its `lean_model`, as it was. `links` are those that it stored.

    Another machine may round otherwise. If that should change a link, the stored ones stand.
    """
    if run.pinned or not isinstance(model := run.model, LarsenRubin):
        return run
    evidence = run.evidence
    model = model.corrected(evidence, run.tally.labels(evidence.keys))
    run = replace(run, fitted=Fitted(evidence, model))
    if np.array_equal(np.sort(run.link_keys), link_keys(run, links)):
        return run
    return replace(run, pinned=pinned_links(links, run.roster))
