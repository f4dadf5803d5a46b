"""The desk's events for the audit trail."""

from typing import Any

from linkweb.audit.actions import Kind, record
from linkweb.audit.places import places
from linkweb.review.models import Task


def record_task(kind: Kind, what: str, task: Task, **detail: Any) -> None:
    shown = places(task.project, ((each["side"], each["row"]) for each in task.records))
    record(kind, what, project=task.project_id, by=task.clerk, records=shown, **detail)
