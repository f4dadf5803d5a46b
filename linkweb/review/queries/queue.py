from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from linkage_core.reading.pair_names import NAME
from linkweb.accounts.models import User
from linkweb.projects.models import Project
from linkweb.review.models import Cause, DeskSettings, Mode, QueuedPair, Task
from linkweb.verdicts.models import Purpose
from linkweb.verdicts.queries import SAME_PAIR

Stage = QueuedPair.Stage
RECENT_TASKS = 30
PAGE = 10
# Written out because the ORM takes several times longer to build it than the database takes to
# answer, and every other clerk waits for the lock meanwhile.
FRESH_PAIRS = """
    SELECT * FROM review_queuedpair q
    WHERE q.project_id = %(project)s AND q.purpose = %(purpose)s
    AND q.stage IN (%(stage)s, %(or_stage)s)
    AND NOT EXISTS (
        SELECT 1 FROM review_task t
        WHERE t.project_id = q.project_id AND t.id_a = q.id_a AND t.id_b = q.id_b
        AND t.source_a = q.source_a AND t.source_b = q.source_b
        AND t.verdict_id IS NULL AND t.expires_at > %(now)s
    )
    AND NOT EXISTS (
        SELECT 1 FROM verdicts_verdict v
        WHERE v.project_id = q.project_id AND v.id_a = q.id_a AND v.id_b = q.id_b
        AND v.source_a = q.source_a AND v.source_b = q.source_b AND v.by_id = %(clerk)s
        AND v.outdated_in IS NULL
    )
    AND NOT EXISTS (
        SELECT 1 FROM review_seenrecord a
        WHERE a.project_id = q.project_id AND a.source = q.source_a AND a."row" = q.row_a
        AND EXISTS (
            SELECT 1 FROM review_task t WHERE t.id = a.task_id AND t.clerk_id = %(clerk)s
        )
        AND EXISTS (
            SELECT 1 FROM review_seenrecord b
            WHERE b.task_id = a.task_id AND b.source = q.source_b AND b."row" = q.row_b
        )
    )
    ORDER BY q.rank, q.id LIMIT %(limit)s OFFSET %(offset)s
"""


@dataclass(frozen=True)
class Waiting:
    """The pairs whose verdicts the links may not follow yet, and whom they wait for."""

    pairs: int
    second_look: int
    adjudicator: int
    supervisor: int


def desk_settings(project: Project) -> DeskSettings:
    try:
        return project.desk_settings
    except DeskSettings.DoesNotExist:
        return DeskSettings(project=project)


def held_tasks(project: Project) -> QuerySet[Task]:
    return project.tasks.filter(verdict=None, expires_at__gt=timezone.now())


def unheld_pairs(project: Project) -> QuerySet[QueuedPair]:
    return project.queue.exclude(Exists(held_tasks(project).filter(**SAME_PAIR)))


def free_pairs(project: Project) -> QuerySet[QueuedPair]:
    """The queued pairs that any clerk could be given now."""
    return unheld_pairs(project).filter(stage=Stage.OPEN)


def fresh_pairs(
    project: Project, clerk: User, purpose: str, *, second_looks: bool = False
) -> Iterator[QueuedPair]:
    """Yield the queued pairs that nobody holds and this clerk has not seen, best first."""
    stage, or_stage = [Stage.SECOND_LOOK] * 2 if second_looks else [Stage.OPEN, Stage.DOUBLE]
    values = {
        "project": Project._meta.pk.get_db_prep_value(project.pk, connection),
        "purpose": str(purpose),
        "stage": str(stage),
        "or_stage": str(or_stage),
        "clerk": clerk.pk,
        "now": connection.ops.adapt_datetimefield_value(timezone.now()),
        "limit": PAGE,
    }
    for offset in count(0, PAGE):
        page = list(QueuedPair.objects.raw(FRESH_PAIRS, values | {"offset": offset}))
        yield from page
        if len(page) < PAGE:
            return


def records_in(shown: Iterable[Mapping[str, Any]]) -> set[tuple[str, int]]:
    """The source and the row of each of a task's `records`."""
    return {(record["source"], record["row"]) for record in shown}


def tasks_showing_pair(project: Project, clerk: User) -> QuerySet[Task]:
    """For a subquery on pairs: the clerk's answered or skipped tasks that showed both records."""
    a, b = (Q(seen__source=OuterRef(f"source_{x}"), seen__row=OuterRef(f"row_{x}")) for x in "ab")
    return project.tasks.filter(a, clerk=clerk).filter(b)


def is_seen(project: Project, clerk: User) -> Q:
    """A condition on pairs: the clerk has answered about the two records."""
    judged = project.verdicts.filter(by=clerk, outdated_in=None, **SAME_PAIR)
    return Q(Exists(judged)) | Q(Exists(tasks_showing_pair(project, clerk).filter(skipped=False)))


def disputed_pairs(project: Project) -> QuerySet[QueuedPair]:
    return project.queue.filter(stage__in=[Stage.DISPUTED, Stage.REFERRED])


def count_tasks(pairs: QuerySet[QueuedPair]) -> int:
    """The tasks that these pairs make. Those of one audit task and stage are asked together."""
    rows = list(pairs.order_by().values_list("audit_task", "stage"))
    return sum(task is None for task, _stage in rows) + len({x for x in rows if x[0] is not None})


def held_back_pairs(project: Project) -> QuerySet[QueuedPair]:
    """The review verdicts that are held back."""
    return project.queue.filter(stage=Stage.SECOND_LOOK, purpose=Purpose.REVIEW)


def waiting_pairs(project: Project) -> QuerySet[QueuedPair]:
    """The pairs whose verdicts the links may not follow until somebody decides, each once."""
    disputes = disputed_pairs(project).filter(purpose=Purpose.REVIEW)
    held_back = held_back_pairs(project).exclude(Exists(disputes.filter(**SAME_PAIR)))
    of_review = disputes | held_back
    of_audit = disputed_pairs(project).filter(purpose=Purpose.AUDIT).exclude(cause=Cause.UNSURE)
    of_audit = of_audit.exclude(Exists(of_review.filter(**SAME_PAIR)))
    return (of_review | of_audit).order_by("-stage", *NAME)


def count_waiting(project: Project) -> Waiting:
    stages = Counter(waiting_pairs(project).order_by().values_list("stage", flat=True))
    return Waiting(
        stages.total(), stages[Stage.SECOND_LOOK], stages[Stage.DISPUTED], stages[Stage.REFERRED]
    )


def answered_tasks(project: Project, clerk: User, mode: str) -> QuerySet[Task]:
    return project.tasks.filter(clerk=clerk, mode=mode, verdict__isnull=False)


def recent_tasks(project: Project, clerk: User, mode: str) -> list[Task]:
    """The answers that the clerk may still change, newest first."""
    if mode == Mode.PRACTICE:
        return []
    tasks = answered_tasks(project, clerk, mode).filter(verdict__superseded_by=None)
    tasks = tasks.filter(outdated_in=None)
    return list(tasks.select_related("verdict").order_by("-verdict")[:RECENT_TASKS])


def is_at_hand(task: Task) -> bool:
    """Whether its clerk may still look at it. Their older work is closed to them."""
    if task.outdated_in is not None:
        return False
    return task.verdict_id is None or task in recent_tasks(task.project, task.clerk, task.mode)
