"""Note what there is to look for, while the records are still there."""

from collections.abc import Iterator

import pandas as pd

from linkage_core.linkage.batches.quotations import unshared_terms
from linkage_core.reading.record_store import RecordStore
from linkage_core.reading.removed import Removed
from linkweb.batches.models import Checkpoint
from linkweb.datasets.queries import load_dataset
from linkweb.erasures.orders import Order
from linkweb.erasures.reach import Scope
from linkweb.storage.files import load_table, open_stored


def ids_behind(order: Order, scope: Scope) -> list[str]:
    """The ledger has only digests, so they are tried against the ids that are stored."""
    erased, found = Removed().barring(order.digests), set[str]()
    for ids in _stored_ids(scope):
        found.update(ids[erased.was_erased(ids)])
    return sorted(found)


def _stored_ids(scope: Scope) -> Iterator[pd.Index]:
    for name in _record_files(scope):
        with open_stored(name) as file:
            yield RecordStore(file).ids()
    for project, letters in scope.projects.items():
        for rows in (project.verdicts, project.tasks):
            for side in "ab":
                own = rows.filter(**{f"source_{side}__in": letters})
                yield pd.Index(list(own.values_list(f"id_{side}", flat=True)), dtype="str")
        for tables in (project.releases, project.batches):
            for name in tables.exclude(entities_file="").values_list("entities_file", flat=True):
                table = load_table(name)
                yield pd.Index(table.loc[table["source"].isin(letters), "id"])


def _record_files(scope: Scope) -> set[str]:
    names = {dataset.records for dataset in scope.datasets}
    for project, letters in scope.projects.items():
        earlier = Checkpoint.objects.filter(project=project, batch__to__in=letters)
        names.update(earlier.values_list("records", flat=True))
    return names - {""}


def terms_of(order: Order, scope: Scope) -> list[str]:
    """The ids, values and words that no other record of these projects has."""
    values = set(order.ids)
    for name in _record_files(scope):
        with open_stored(name) as file:
            records = RecordStore(file).dataset()
        values.update(records.values[records.ids.isin(order.ids)].to_numpy().ravel())
    for project, letters in scope.projects.items():
        for batch in project.batches.filter(to__in=letters).exclude(preview_file=""):
            changes = load_table(batch.preview_file)
            values.update(changes.loc[changes["id"].isin(order.ids), "after"])
    return unshared_terms(values, _other_values(order, scope))


def _other_values(order: Order, scope: Scope) -> Iterator[pd.Series]:
    in_use = {dataset for project in scope.projects for dataset in project.datasets}
    for dataset in (each for each in in_use or scope.datasets if each.records):
        records = load_dataset(dataset)
        is_erased = records.ids.isin(order.ids if dataset.lineage in order.lineages else [])
        yield from (column[~is_erased] for _, column in records.values.items())
