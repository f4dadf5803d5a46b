"""The exports that a worker is writing or has yet to write, and cancelling one."""

from dataclasses import dataclass
from uuid import UUID

from django.db import transaction

from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.projects.models import Project
from linkweb.runs.models import WorkerQuery
from linkweb.runs.worker_queries import find_query
from linkweb.trail.actions import Kind, record


@dataclass(frozen=True)
class Export:
    id: UUID
    file: str
    job: Job


def exports_under_way(project: Project) -> list[Export]:
    queries = WorkerQuery.objects.filter(round__project=project, kind=Job.Kind.EXPORT)
    names = {query.pk: file_name(query) for query in queries.only("question")}
    active = Job.objects.filter(subject__in=names, state__in=Job.ACTIVE).order_by("pk")
    return [Export(job.subject, names[job.subject], job) for job in active]


def file_name(query: WorkerQuery) -> str:
    asked = query.question
    return f"{asked['table']}.{asked['suffix']}" if "table" in asked else "mode.csv"


@transaction.atomic
def cancel_export(*, project: Project, key: UUID) -> None:
    """Stop it for all who wait for it. One that has been written stays."""
    query = find_query(project, key, kind=Job.Kind.EXPORT)
    jobs.cancel(subject=query.pk)
    record(Kind.WORK, "Cancelled an export", project=project.pk, file=file_name(query))
