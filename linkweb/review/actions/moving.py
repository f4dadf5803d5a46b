"""Make all that the desk stores by row follow a change to the records of one source."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import Model, Q
from django.utils import timezone

from linkage_core.base.arrays import Ints
from linkweb.projects.models import Project
from linkweb.review.models import KnownPair, Pair, QueuedPair, SeenRecord

ROWS = ["row_a", "row_b"]
BATCH = 500


def follow_rows(
    project: Project, source: str, rows: Ints, stale: Ints, round_number: int
) -> list[KnownPair]:
    """Needs the lock. Returns the known pairs that have lost a record, and are deleted.

    `rows` has each stored row's new one, or -1. The `stale` rows are those that are deleted, or
    that clerks would now see otherwise. A task that shows one is outdated.
    """
    if not len(stale) and np.array_equal(rows, np.arange(len(rows))):
        return []
    unchanged = rows.copy()
    unchanged[stale] = -1
    _follow_tasks(project, source, unchanged, round_number)
    _follow_seen(project, source, unchanged)
    _follow_pairs(project, QueuedPair, source, unchanged)
    lost: list[KnownPair] = _follow_pairs(project, KnownPair, source, rows)
    return lost


def _moved(pair: Pair, source: str, rows: Ints) -> list[int]:
    own = (pair.source_a, pair.row_a), (pair.source_b, pair.row_b)
    return [int(rows[row]) if letter == source else row for letter, row in own]


def _follow_pairs(
    project: Project, model: type[QueuedPair | KnownPair], source: str, rows: Ints
) -> list[Any]:
    lost, moved = [], []
    for pair in model.objects.filter(Q(source_a=source) | Q(source_b=source), project=project):
        if min(now := _moved(pair, source, rows)) < 0:
            lost.append(pair)
        elif now != [pair.row_a, pair.row_b]:
            pair.row_a, pair.row_b = now
            moved.append(pair)
    for start in range(0, len(lost), BATCH):
        model.objects.filter(pk__in=[pair.pk for pair in lost[start : start + BATCH]]).delete()
    _update(moved, ROWS)
    return lost


def _follow_tasks(project: Project, source: str, rows: Ints, round_number: int) -> None:
    def row_now(letter: str, row: int) -> int:
        return int(rows[row]) if letter == source else row

    changed, now = [], timezone.now()
    for task in project.tasks.filter(outdated_in=None):
        records = [x | {"row": row_now(x["source"], x["row"])} for x in task.records]
        searched = {key: [at, row_now(at, row)] for key, (at, row) in task.searched.items()}
        if (records, searched) == (task.records, task.searched):
            continue
        changed.append(task)
        if min([*(x["row"] for x in records), *(row for _, row in searched.values())]) >= 0:
            task.row_a, task.row_b = _moved(task, source, rows)
            task.records, task.searched = records, searched
        else:
            task.records, task.searched, task.row_a, task.row_b = [], {}, 0, 0
            task.outdated_in, task.expires_at = round_number, min(task.expires_at, now)
    _update(changed, [*ROWS, "records", "searched", "outdated_in", "expires_at"])


def _follow_seen(project: Project, source: str, rows: Ints) -> None:
    first = np.flatnonzero(rows != np.arange(len(rows)))[0]
    moving = SeenRecord.objects.filter(project=project, source=source, row__gte=first)
    seen = [(task, int(rows[row])) for task, row in moving.values_list("task", "row")]
    # Made anew, since a row that moves might meet one of the same task that has not moved yet.
    moving.delete()
    SeenRecord.objects.bulk_create(
        (SeenRecord(task_id=t, project=project, source=source, row=r) for t, r in seen if r >= 0),
        BATCH,
    )


def _update(rows: Sequence[Model], names: list[str]) -> None:
    """As `bulk_update`, which takes many times longer to build its query while clerks wait."""
    if not rows:
        return
    meta, quoted = rows[0]._meta, connection.ops.quote_name
    fields: list[Any] = [*map(meta.get_field, names), meta.pk]
    settings = ", ".join(f"{quoted(name)} = %s" for name in names)
    values = [[f.get_db_prep_save(getattr(x, f.attname), connection) for f in fields] for x in rows]
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE {quoted(meta.db_table)} SET {settings} WHERE id = %s", values)
