"""Leases, verdicts and the queue. All of them hold the project's lock, so none can race."""

from datetime import timedelta

import pandas as pd
from django.conf import settings
from django.db import transaction
from django.db.models import Exists
from django.utils import timezone
from rest_framework import status
from rest_framework.exceptions import APIException

from linkweb.accounts.models import User
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.jobs.queries import latest_job
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.review.models import QueuedPair, Task
from linkweb.review.queries import SAME_PAIR, free_pairs, held_tasks
from linkweb.runs.queries import latest_round
from linkweb.verdicts.models import Verdict


class AlreadyAnswered(APIException):
    status_code = status.HTTP_409_CONFLICT
    default_detail = "This task already has a different verdict."


@transaction.atomic
def lease_task(*, project: Project, clerk: User) -> Task | None:
    """The task that the clerk already holds, renewed, or else the best free pair."""
    project = locked(project)
    if project.ending:
        return None
    expires_at = timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)
    if task := held_tasks(project).filter(clerk=clerk).first():
        task.expires_at = expires_at
        task.save()
        return task
    budget = project.rules.budget
    if budget is not None and project.verdicts.count() + held_tasks(project).count() >= budget:
        return None
    # A second look is better taken by someone else, so a clerk's own pairs come last.
    seen = Exists(project.verdicts.filter(by=clerk, **SAME_PAIR))
    pairs = free_pairs(project).alias(seen=seen).order_by("seen", "rank")
    pair = pairs.values("id_a", "id_b", "row_a", "row_b").first()
    return project.tasks.create(clerk=clerk, expires_at=expires_at, **pair) if pair else None


@transaction.atomic
def record_verdict(*, task: Task, answer: str) -> Verdict:
    """Work is never turned away: not after the lease, a refit or the end of review."""
    project = locked(task.project)
    task.refresh_from_db()
    if task.verdict is not None:
        if task.verdict.answer != answer:
            raise AlreadyAnswered
        return task.verdict
    pair = {"id_a": task.id_a, "id_b": task.id_b}
    task.verdict = project.verdicts.create(answer=answer, by=task.clerk, **pair)
    task.save()
    project.queue.filter(**pair).delete()
    refit_if_due(project=project)
    return task.verdict


def refit_if_due(*, project: Project) -> None:
    """After a batch, when the queue runs dry, or when the rules changed. Needs the lock."""
    latest, job, rules = latest_round(project), latest_job(project.pk), project.rules
    if latest is None or (job and job.is_active):
        return
    new = project.verdicts.filter(pk__gt=latest.last_verdict).count()
    is_spent = rules.budget is not None and project.verdicts.count() >= rules.budget
    is_batch = new >= rules.batch_size or (new and (is_spent or not free_pairs(project).exists()))
    if is_batch or latest.rules != rules.to_dict():
        jobs.enqueue(kind=Job.Kind.REFIT, subject=project.pk)


def refill_queue(*, project: Project, pairs: pd.DataFrame, last_verdict: int) -> None:
    """Pairs that were answered while the refit ran stay out. Needs the lock."""
    answered = set(project.verdicts.filter(pk__gt=last_verdict).values_list("id_a", "id_b"))
    project.queue.all().delete()
    QueuedPair.objects.bulk_create(
        QueuedPair(project=project, rank=rank, id_a=id_a, id_b=id_b, row_a=row_a, row_b=row_b)
        for rank, (id_a, id_b, row_a, row_b) in enumerate(pairs.itertuples(index=False))
        if (id_a, id_b) not in answered
    )
