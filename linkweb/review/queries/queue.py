from django.db import connection
from django.db.models import Exists, QuerySet
from django.utils import timezone

from linkweb.accounts.models import User
from linkweb.projects.models import Project
from linkweb.review.models import DeskSettings, Mode, QueuedPair, Task
from linkweb.verdicts.queries import SAME_PAIR

RECENT_TASKS = 30
# Written out because the ORM takes several times longer to build it than the database takes to
# answer, and every other clerk waits for the lock meanwhile.
FIRST_FRESH_PAIR = """
    SELECT * FROM review_queuedpair q
    WHERE q.project_id = %(project)s AND q.purpose = %(purpose)s AND q.stage <> 'disputed'
    AND NOT EXISTS (
        SELECT 1 FROM review_task t
        WHERE t.project_id = q.project_id AND t.id_a = q.id_a AND t.id_b = q.id_b
        AND (
            (t.verdict_id IS NULL AND t.expires_at > %(now)s)
            OR (t.skipped AND t.clerk_id = %(clerk)s)
        )
    )
    AND NOT EXISTS (
        SELECT 1 FROM verdicts_verdict v
        WHERE v.project_id = q.project_id AND v.id_a = q.id_a AND v.id_b = q.id_b
        AND v.by_id = %(clerk)s
    )
    ORDER BY q.rank LIMIT 1
"""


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
    """Those that any clerk could be given now."""
    return unheld_pairs(project).filter(stage=QueuedPair.Stage.OPEN)


def first_fresh_pair(project: Project, clerk: User, purpose: str) -> QueuedPair | None:
    """The best pair that nobody holds, and that this clerk has neither answered nor skipped."""
    values = {
        "project": Project._meta.pk.get_db_prep_value(project.pk, connection),
        "purpose": str(purpose),
        "clerk": clerk.pk,
        "now": connection.ops.adapt_datetimefield_value(timezone.now()),
    }
    return next(iter(QueuedPair.objects.raw(FIRST_FRESH_PAIR, values)), None)


def disputed_pairs(project: Project) -> QuerySet[QueuedPair]:
    return project.queue.filter(stage=QueuedPair.Stage.DISPUTED)


def answered_tasks(project: Project, clerk: User, mode: str) -> QuerySet[Task]:
    return project.tasks.filter(clerk=clerk, mode=mode, verdict__isnull=False)


def recent_tasks(project: Project, clerk: User, mode: str) -> list[Task]:
    """The answers that the clerk may still change, newest first."""
    if mode == Mode.PRACTICE:
        return []
    tasks = answered_tasks(project, clerk, mode).filter(verdict__superseded_by=None)
    return list(tasks.select_related("verdict").order_by("-verdict")[:RECENT_TASKS])


def is_at_hand(task: Task) -> bool:
    """Whether its clerk may still look at it. Their older work is closed to them."""
    return task.verdict_id is None or task in recent_tasks(task.project, task.clerk, task.mode)
