from dataclasses import asdict
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from linkage_core import Spec
from linkage_core.review.differences import difference
from linkweb.datasets.queries import load_records
from linkweb.projects.models import Project
from linkweb.review.models import QueuedPair, Task
from linkweb.runs.queries import required_round

SAME_PAIR = {"id_a": OuterRef("id_a"), "id_b": OuterRef("id_b")}


def held_tasks(project: Project) -> QuerySet[Task]:
    return project.tasks.filter(verdict=None, expires_at__gt=timezone.now())


def free_pairs(project: Project) -> QuerySet[QueuedPair]:
    return project.queue.exclude(Exists(held_tasks(project).filter(**SAME_PAIR)))


def present(task: Task) -> dict[str, Any]:
    """All that a clerk is shown of a task. No score is part of it."""
    project = task.project
    [a] = load_records(project.datasets[0], [task.row_a])
    [b] = load_records(project.datasets[-1], [task.row_b])
    fields = Spec.from_dict(required_round(project).fit.spec).fields
    compared = [(field.name, field.a, field.b or field.a, field.missing) for field in fields]
    used_a = {column for _, columns, _, _ in compared for column in columns}
    used_b = {column for _, _, columns, _ in compared for column in columns}
    rest = dict.fromkeys([*(c for c in a if c not in used_a), *(c for c in b if c not in used_b)])

    def value(record: dict[str, str], columns: tuple[str, ...], missing: tuple[str, ...]) -> str:
        text = " ".join(record.get(column, "") for column in columns).strip()
        return "" if text in missing else text

    return {
        "id": task.pk,
        "expires_at": task.expires_at,
        "record_a": {"id": task.id_a, "values": a},
        "record_b": {"id": task.id_b, "values": b},
        "rows": [
            {"name": name, **asdict(difference(value(a, in_a, missing), value(b, in_b, missing)))}
            for name, in_a, in_b, missing in [*compared, *((c, (c,), (c,), ()) for c in rest)]
        ],
    }
