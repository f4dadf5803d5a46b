"""What a batch did to a linkage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Ints, positions_in, split_keys
from linkage_core.linkage.batches.difference import ChangedRecords, Difference
from linkage_core.linkage.cluster_names import naming_rows
from linkage_core.linkage.run import Run
from linkage_core.reading import Dataset


@dataclass(frozen=True)
class Changes:
    records: int
    """The new ones."""
    changed: int
    deleted: int
    skipped: int
    """Records that were stored already, with the same id and values."""
    withheld: int
    """Records that were left out, because they have been erased."""
    absent: int
    """Ids to delete that the source did not have."""
    by_column: dict[str, int]
    """The changed records that have another value in each column."""
    pairs_compared: int
    new_links: int
    """Those of the new records."""
    stored_links_gained: int
    stored_links_lost: int
    """Between stored records: one is corrected or deleted, or a new one joins or splits them."""
    doubts: int
    """The uncertain pairs of the new and the corrected records."""
    moved_records: int
    """The stored records that have another entity now."""
    renamed_records: int
    """In a deduplication, the stored records whose cluster has another name now."""
    notes: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Effects:
    """The same in full. It names records by their ids, and holds none of their values."""

    records: ChangedRecords
    rows: Ints
    """For each row that the source had, its row now, or -1."""
    links: pd.DataFrame
    """Those that were `undone` and then those `made`, with that word as their `change`."""
    entities: pd.DataFrame
    """source, id, entity_before and entity, for each record that came, went or moved."""
    renamed: pd.DataFrame
    """In a deduplication: id, cluster_before and cluster, where a stored record's has changed."""


def changed_links(before: Run, after: Run, numbers: Ints) -> pd.DataFrame:
    """`numbers` holds each stored record's number now, or -1. An undone link has its old rows."""
    old, new = np.sort(before.link_keys), np.sort(after.link_keys)
    left, right = (numbers[side] for side in split_keys(old))
    is_renumbered = (left != old >> 32) | (right != old & 0xFFFFFFFF)
    old[is_renumbered] = after.evidence.sources.keys(left[is_renumbered], right[is_renumbered])
    at = positions_in(new, np.where(np.minimum(left, right) < 0, -1, old))
    is_made = np.bincount(at + 1, minlength=len(new) + 1)[1:] == 0
    undone, made = before.links_at(np.flatnonzero(at < 0)), after.links_at(np.flatnonzero(is_made))
    return pd.concat(
        [undone.assign(change="undone"), made.assign(change="made")], ignore_index=True
    )


def measure_changes(
    before: Run, after: Run, batch: Difference, effects: Effects, notes: list[str]
) -> Changes:
    counts, first = batch.counts, before.evidence.sources.records
    decisions, made = after.decisions, effects.links[effects.links["change"] == "made"]
    doubts = decisions.resolution.pairs[decisions.is_uncertain & ~decisions.is_asked]
    # The new records stand in the last rows of their source.
    is_new = np.zeros(after.evidence.sources.records, bool)
    is_new[first:] = after.roster.rows[first:] >= len(batch.stored) - counts.deleted
    new_links = int(np.logical_or(*(is_new[x] for x in split_keys(after.link_keys))).sum())
    dropped = int(after.evidence.sources.has_deleted(before.evidence.keys).sum())
    return Changes(
        records=counts.new,
        changed=counts.changed,
        deleted=counts.deleted,
        skipped=counts.unchanged,
        withheld=counts.withheld,
        absent=counts.absent,
        by_column=counts.by_column,
        pairs_compared=len(after.evidence.keys) - len(before.evidence.keys) + dropped,
        new_links=new_links,
        stored_links_gained=len(made) - new_links,
        stored_links_lost=len(effects.links) - len(made),
        doubts=int((np.maximum(*split_keys(decisions.keys[doubts])) >= first).sum()),
        moved_records=len(effects.entities) - counts.new - counts.deleted,
        renamed_records=len(effects.renamed),
        notes=notes,
    )


def cluster_names(run: Run, dataset: Dataset, starts: Sequence[int]) -> pd.Index:
    return dataset.ids[naming_rows(dataset, run.links(rows=True), starts)]


def renamed_clusters(ids: pd.Index, was: pd.Index, now: pd.Index, rows: Ints) -> pd.DataFrame:
    """From the stored records' ids and their clusters, and the clusters by the `rows` of now."""
    kept = np.flatnonzero(rows >= 0)
    kept = kept[was[kept] != now[rows[kept]]]
    return pd.DataFrame({"id": ids[kept], "cluster_before": was[kept], "cluster": now[rows[kept]]})
