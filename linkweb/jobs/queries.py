from collections import Counter
from uuid import UUID

from django.conf import settings
from django.db import connection
from django.utils import timezone

from linkweb.jobs.models import Job, WorkerPool


def latest_job(subject: UUID) -> Job | None:
    return Job.objects.filter(subject=subject).order_by("pk").last()


def has_active_jobs() -> bool:
    """A launcher asks this several times a second, and building the query would be most of that."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM jobs_job WHERE state IN (%s, %s) LIMIT 1", Job.ACTIVE)
        return bool(cursor.fetchall())


def busy_workers() -> set[str]:
    return set(Job.objects.filter(state=Job.State.RUNNING).values_list("worker", flat=True))


def count_workers() -> Counter[str]:
    """The number of workers of each queue, whether or not they are busy."""
    pools = WorkerPool.objects.filter(heard_at__gt=timezone.now() - settings.SILENCE)
    return Counter(queue for queues in pools.values_list("queues", flat=True) for queue in queues)


def count_partition_workers() -> int:
    """The workers that take partitions."""
    workers = count_workers()
    return workers["fit"] + workers["partition"]
