"""The desk's events for the audit trail."""

from typing import Any

from linkweb.review.models import Task
from linkweb.review.queries.presenting import Presenter, shown_records
from linkweb.trail.actions import Kind, record
from linkweb.trail.places import places


def record_task(kind: Kind, what: str, task: Task, **detail: Any) -> None:
    rows = task.shown
    if kind == Kind.VIEW and (presenter := Presenter(task.project)).groups:
        records = presenter.with_members(shown_records(task))
        rows = list(dict.fromkeys((side, entry.row) for side, entry in records))
    shown = places(task.project, rows)
    record(kind, what, project=task.project_id, by=task.clerk, records=shown, **detail)
