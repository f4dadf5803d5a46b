"""Records by row or by id, from the project's catalogue."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from linkage_core import InputError
from linkage_core.base.formulas import unguarded
from linkage_core.review.catalogue import FORMAT, Catalogue, Entry, open_catalogue
from linkage_core.review.contenders import Contenders
from linkage_core.review.side_by_side import Placed
from linkweb.faults import BeingUpgraded
from linkweb.projects.models import Project
from linkweb.review.models import PAIR, Lookup
from linkweb.runs.queries import NotFitted
from linkweb.storage.files import mapped
from linkweb.trail.places import places

Opened = TypeVar("Opened")

SUFFIX = f".{FORMAT}.arrow"
"""A lookup whose files end otherwise is from another release, and a worker makes it again."""


@dataclass
class _OpenFile:
    name: str
    content: Any
    used_at: float = 0


_open_files: dict[str, _OpenFile] = {}
_opening = threading.Lock()


def _lookup(project: Project) -> Lookup:
    try:
        lookup = project.lookup
    except Lookup.DoesNotExist:
        raise NotFitted from None
    if not lookup.catalogue.endswith(SUFFIX):
        raise BeingUpgraded
    return lookup


def catalogues(project: Project) -> list[Catalogue]:
    name = _lookup(project).catalogue
    return _opened(name, open_catalogue, key=name)


def contenders(project: Project) -> Contenders:
    """Needs the project's lock, since a refit deletes the file that it replaces."""
    return _opened(_lookup(project).contenders, Contenders, key=f"contenders of {project.pk}")


def _opened(name: str, read: Callable[[Any], Opened], *, key: str) -> Opened:
    """The file stays open, in place of any other file that was opened with the same key."""
    if (file := _open_files.get(key)) is None or file.name != name:
        # Locked so that clerks who arrive together do not each copy the file from an S3 store.
        with _opening:
            if (file := _open_files.get(key)) is None or file.name != name:
                file = _open_files[key] = _OpenFile(name, read(mapped(name)))
    file.used_at = time.monotonic()
    return cast(Opened, file.content)


def close_files(*, unused_for: float = 0) -> None:
    """Close the files that were not used for so many seconds.

    A deleted file, or a copy from an S3 store, stays on the disk for as long as it is open.
    """
    for key, file in list(_open_files.items()):
        if time.monotonic() - file.used_at >= unused_for:
            _open_files.pop(key, None)


def record_at(project: Project, side: int, row: int) -> Placed:
    """The record in that row of that side's file. A deduplication has one file for both sides."""
    return side, catalogues(project)[-side].entry(row)


def entry_at(project: Project, side: int, row: int) -> Entry:
    """The record in a row that a request names. A row beyond the file's end is refused."""
    if row >= len(catalogue := catalogues(project)[-side]):
        raise InputError(f"{project.sources[-side].label} has only {len(catalogue):,} records.")
    return catalogue.entry(row)


def place_of(project: Project, record_id: str) -> str:
    """The place in the trail's notation, such as a13, of the first record with this id."""
    for side, catalogue in enumerate(catalogues(project)):
        if (row := int(catalogue.rows_of([record_id])[0])) >= 0:
            return places(project, [(side, row)])[0]
    raise InputError(f'No record has the id "{record_id}". Check its spelling.')


def pair_of(project: Project, one: Placed, other: Placed) -> dict[str, str | int]:
    """Two records in the order in which the project names them."""
    by_file = project.dataset_b_id is not None
    (_, a), (_, b) = sorted((one, other), key=lambda r: r[0] if by_file else r[1].number)
    return {"id_a": a.id, "id_b": b.id, "row_a": a.row, "row_b": b.row}


def locate(project: Project, pairs: pd.DataFrame, place: str = "") -> pd.DataFrame:
    """Add row_a and row_b to the pairs, and put each pair's ids in the project's order.

    `place` names the file whose row numbers are the index.
    """
    found = catalogues(project)
    ids = np.array([pairs[name].str.strip().tolist() for name in ("id_a", "id_b")], object)
    rows = np.array([found[-side].rows_of(ids[side].tolist()) for side in (0, 1)])

    for side, at in enumerate(rows < 0):
        if at.any():
            # They may come from a CSV export, which guards an id that looks like a formula.
            ids[side, at] = unguarded(pd.Series(ids[side, at], dtype="str")).tolist()
            rows[side, at] = found[-side].rows_of(ids[side, at].tolist())

    def where(at: int) -> str:
        return f"{place}, row {pairs.index[at]}: " if place else ""

    if len(unknown := np.argwhere(rows.T < 0)):
        at, side = unknown[0]
        more = f" Nor are {len(unknown) - 1} more ids known." if len(unknown) > 1 else ""
        raise InputError(
            f"{where(at)}{project.sources[-side].label} has no record with the id "
            f'"{ids[side, at]}".{more} Check that id_a is from the first file and id_b from the '
            "second."
        )
    if len(found) == 1:
        if len(same := np.flatnonzero(rows[0] == rows[1])):
            raise InputError(f'{where(same[0])}The id "{ids[0, same[0]]}" is paired with itself.')
        order = found[0].numbers(rows).argsort(axis=0)
        ids, rows = np.take_along_axis(ids, order, 0), np.take_along_axis(rows, order, 0)
    return pairs.assign(id_a=ids[0], id_b=ids[1], row_a=rows[0], row_b=rows[1])


def pair_table(ids: Sequence[tuple[str, str]]) -> pd.DataFrame:
    return pd.DataFrame(list(ids), columns=["id_a", "id_b"], dtype="str")


def ids_of(pair: Mapping[str, Any]) -> tuple[str, str]:
    return pair["id_a"], pair["id_b"]


def pair_rows(pairs: pd.DataFrame, purpose: str) -> list[dict[str, Any]]:
    """Located pairs, as the queue holds them."""
    rows = pairs[PAIR].itertuples(index=False)
    return [dict(zip(PAIR, row, strict=True), purpose=purpose) for row in rows]
