"""Leases, verdicts and the queue. All of them hold the project's lock, so none can race."""

import random
from datetime import timedelta

import pandas as pd
from django.conf import settings
from django.db import transaction
from django.db.models import Exists
from django.utils import timezone
from rest_framework import status
from rest_framework.exceptions import APIException

from linkage_core import Run
from linkweb.accounts.models import User
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.jobs.queries import latest_job
from linkweb.jobs.runner import Publish
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.review.models import QueuedPair, Task
from linkweb.review.queries import SAME_PAIR, free_pairs, held_tasks
from linkweb.runs.queries import latest_round
from linkweb.verdicts.models import Purpose, Verdict
from linkweb.verdicts.queries import REAL_WORK, verdicts_spent

QUEUED_BATCHES = 3
QUEUED_PER_MEMBER = 5
AUDIT_SHARE = 0.25


class AlreadyAnswered(APIException):
    status_code = status.HTTP_409_CONFLICT
    default_detail = "This task already has a different verdict."


@transaction.atomic
def lease_task(*, project: Project, clerk: User) -> Task | None:
    """The task that the clerk already holds, renewed, or else the best free pair."""
    project = locked(project)
    expires_at = timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)
    if task := held_tasks(project).filter(clerk=clerk).first():
        task.expires_at = expires_at
        task.save()
        return task
    budget, review = project.rules.budget, {"purpose": Purpose.REVIEW}
    spent = verdicts_spent(project) + held_tasks(project).filter(**review).count()
    pairs = free_pairs(project)
    if project.ending or (budget is not None and spent >= budget):
        pairs = pairs.exclude(**review)
    # A second look is better taken by someone else, so a clerk's own pairs come last.
    seen = Exists(project.verdicts.filter(by=clerk, **SAME_PAIR))
    pairs = pairs.alias(seen=seen).order_by(
        "seen", "purpose" if random.random() < AUDIT_SHARE else "-purpose", "rank"
    )
    pair = pairs.values("id_a", "id_b", "row_a", "row_b", "purpose").first()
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
    pair = {"id_a": task.id_a, "id_b": task.id_b, "purpose": task.purpose}
    task.verdict = project.verdicts.create(
        answer=answer,
        by=task.clerk,
        seconds=(timezone.now() - task.leased_at).total_seconds(),
        **pair,
    )
    task.save()
    project.queue.filter(**pair).delete()
    refit_if_due(project=project)
    return task.verdict


def refit_if_due(*, project: Project) -> None:
    """After a batch, when the queue runs dry, or when the rules changed. Needs the lock."""
    latest, job, rules = latest_round(project), latest_job(project.pk), project.rules
    if latest is None or (job and job.is_active):
        return
    new = project.verdicts.filter(pk__gt=latest.last_verdict, purpose__in=REAL_WORK)
    purposes = list(new.values_list("purpose", flat=True))
    is_spent = rules.budget is not None and verdicts_spent(project) >= rules.budget
    is_batch = (
        len(purposes) >= rules.batch_size
        or (is_spent and Purpose.REVIEW in purposes)
        or any(not free_pairs(project).filter(purpose=p).exists() for p in set(purposes))
    )
    if is_batch or latest.rules != rules.to_dict():
        jobs.enqueue(kind=Job.Kind.REFIT, subject=project.pk)


def draft_queue(*, project: Project, run: Run, last_verdict: int) -> Publish:
    """A round's queue. The returned step runs under the project's lock, once the round is saved."""
    size = QUEUED_BATCHES * min(project.rules.batch_size, 500)
    pairs = run.review_batch(size + QUEUED_PER_MEMBER * project.memberships.count())

    def publish() -> None:
        # Pairs that were answered while the refit ran stay out.
        answered = set(project.verdicts.filter(pk__gt=last_verdict).values_list("id_a", "id_b"))
        _replace_queue(
            project, Purpose.REVIEW, pairs.head(0) if locked(project).ending else pairs, answered
        )

    return publish


def queue_audit(*, project: Project, pairs: pd.DataFrame) -> None:
    """Replace the audit pairs that wait: id_a, id_b, row_a, row_b, in order. Needs the lock."""
    answered = set(project.verdicts.filter(purpose=Purpose.AUDIT).values_list("id_a", "id_b"))
    _replace_queue(project, Purpose.AUDIT, pairs, answered)


def _replace_queue(
    project: Project, purpose: Purpose, pairs: pd.DataFrame, answered: set[tuple[str, str]]
) -> None:
    project.queue.filter(purpose=purpose).delete()
    QueuedPair.objects.bulk_create(
        QueuedPair(
            project=project,
            purpose=purpose,
            rank=rank,
            id_a=id_a,
            id_b=id_b,
            row_a=row_a,
            row_b=row_b,
        )
        for rank, (id_a, id_b, row_a, row_b) in enumerate(
            pairs[["id_a", "id_b", "row_a", "row_b"]].itertuples(index=False)
        )
        if (id_a, id_b) not in answered
    )
