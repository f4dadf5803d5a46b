"""Which pair a clerk gets next, and for how long."""

import random
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from itertools import chain
from typing import Any, TypeVar
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, Q, QuerySet, Subquery
from django.utils import timezone

from linkweb.accounts.models import User
from linkweb.projects.models import Project
from linkweb.projects.queries import locked_by_id
from linkweb.review.actions.trail_events import record_task
from linkweb.review.models import KnownPair, Mode, QueuedPair, SeenRecord, Task
from linkweb.review.queries.arranging import task_on
from linkweb.review.queries.budget import review_allowance, total_budget
from linkweb.review.queries.queue import (
    count_tasks,
    desk_settings,
    fresh_pairs,
    held_tasks,
    is_seen,
    records_in,
    tasks_showing_pair,
    unheld_pairs,
)
from linkweb.trail.actions import Kind
from linkweb.verdicts.models import Purpose
from linkweb.verdicts.queries import REAL_WORK, SAME_PAIR

MOST_HELD = 2
"""The pair on screen and the one after it."""
AFTER_LEAVING = timedelta(seconds=5)
Stage = QueuedPair.Stage
Pairs = TypeVar("Pairs", QueuedPair, KnownPair)


@transaction.atomic
def lease_task(
    *, project_id: UUID, clerk: User, mode: str = Mode.REVIEW, holding: Collection[UUID] = ()
) -> Task | None:
    """A task that the clerk holds but did not name in `holding`, or else the best free pair."""
    return lease_under_lock(locked_by_id(project_id), clerk, mode, holding)


def lease_under_lock(
    project: Project, clerk: User, mode: str, holding: Collection[UUID]
) -> Task | None:
    if task := _lease(project, clerk, mode, holding):
        task.clerk = clerk
        record_task(Kind.VIEW, "Was given a task", task)
    return task


def _lease(project: Project, clerk: User, mode: str, holding: Collection[UUID]) -> Task | None:
    own = list(held_tasks(project).filter(clerk=clerk, mode=mode).order_by("leased_at"))
    if lapsed := set(holding) - {task.pk for task in own}:
        # Still on the clerk's screen, so its pair must not come to them a second time.
        tasks = project.tasks.filter(pk__in=lapsed, clerk=clerk, verdict=None, skipped=False)
        tasks = tasks.filter(outdated_in=None)
        tasks.update(expires_at=_lease_end())
        own += tasks
    if task := next((task for task in own if task.pk not in holding), None):
        task.expires_at = _lease_end()
        task.save(update_fields=["expires_at"])
        return task
    choose = {Mode.REVIEW: _work, Mode.PRACTICE: _practice, Mode.ADJUDICATION: _dispute}
    if len(own) >= MOST_HELD or (task := choose[Mode(mode)](project, clerk)) is None:
        return None
    task.clerk, task.mode, task.expires_at = clerk, mode, _lease_end()
    task.save(force_insert=True)
    return task


@transaction.atomic
def renew_leases(
    *, project_id: UUID, clerk: User, tasks: Collection[UUID], leaving: bool = False
) -> list[UUID]:
    """Return the tasks that the clerk still holds. One that has lapsed may be another's by now.

    A clerk who is `leaving` the desk keeps them only for as long as a reload of the page takes.
    """
    held = held_tasks(locked_by_id(project_id)).filter(clerk=clerk, pk__in=tasks)
    held.update(expires_at=timezone.now() + AFTER_LEAVING if leaving else _lease_end())
    return list(held.values_list("pk", flat=True))


@transaction.atomic
def skip_task(*, task: Task) -> None:
    """Hand a task back. Others can have it at once, and it returns to this clerk last."""
    project = locked_by_id(task.project_id)
    if project.tasks.filter(pk=task.pk, verdict=None).update(
        skipped=True, expires_at=timezone.now()
    ):
        # A batch may have moved its rows since it was read.
        task.refresh_from_db()
        mark_seen(task, task.records)
        record_task(Kind.VERDICT, "Skipped a task", task)


def mark_seen(task: Task, records: Iterable[Mapping[str, Any]]) -> None:
    rows = [
        SeenRecord(task=task, project_id=task.project_id, source=source, row=row)
        for source, row in records_in(records)
    ]
    SeenRecord.objects.bulk_create(rows, ignore_conflicts=True)


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def _work(project: Project, clerk: User) -> Task | None:
    """Choose a review, audit or test pair, mixed so that a clerk cannot tell them apart."""
    desk = desk_settings(project)
    purposes = [Purpose.REVIEW, Purpose.AUDIT]
    if random.random() < desk.audit_share:
        purposes.reverse()
    budget, in_hand = total_budget(project), held_tasks(project).filter(mode=Mode.REVIEW)
    allowance = 0 if project.ending else review_allowance(project, budget)
    if allowance is not None and allowance <= in_hand.filter(purpose=Purpose.REVIEW).count():
        purposes.remove(Purpose.REVIEW)
    if budget:
        if (left := budget.left - in_hand.count()) <= 0:
            return None
        # The last tasks are kept for the second looks, which a clerk who works alone gets last.
        if left <= count_tasks(unheld_pairs(project).filter(stage=Stage.SECOND_LOOK)):
            purposes = []
    task = _first_free(project, Mode.REVIEW, _pairs_for(project, clerk, purposes))
    if task and purposes and random.random() < desk.test_share:
        given = _was_given(project, clerk, Q(skipped=True) | Q(verdict__isnull=False))
        tests = project.known_pairs.filter(~given, purpose=Purpose.TEST)
        if test := tests.order_by("?").first():
            return task_on(project, test)
    return task


def _pairs_for(project: Project, clerk: User, purposes: list[Purpose]) -> Iterator[QueuedPair]:
    """Yield the pairs for this clerk, best first.

    Second looks come first, even after review has ended, since the links or the rates may be wrong
    until they are taken.
    """
    for purpose in REAL_WORK:
        yield from fresh_pairs(project, clerk, purpose, second_looks=True)
    for purpose in purposes:
        yield from fresh_pairs(project, clerk, purpose)
    # A second look is better taken by someone else, but a clerk who works alone must take it.
    allowed = Q(stage=Stage.OPEN) | Q(~is_seen(project, clerk), stage=Stage.DOUBLE)
    wanted = Q(allowed, purpose__in=purposes) | Q(stage=Stage.SECOND_LOOK)
    yield from _least_skipped(unheld_pairs(project).filter(wanted), project, clerk)


def _practice(project: Project, clerk: User) -> Task | None:
    given = _was_given(project, clerk, Q(verdict__isnull=False), mode=Mode.PRACTICE)
    pairs = project.known_pairs.filter(~given, purpose=Purpose.PRACTICE)
    pair = _least_skipped(pairs, project, clerk, then="pk").first()
    return task_on(project, pair) if pair else None


def _was_given(project: Project, clerk: User, is_done: Q, **more: str) -> Exists:
    is_given = is_done | Q(expires_at__gt=timezone.now())
    return Exists(project.tasks.filter(is_given, clerk=clerk, **SAME_PAIR, **more))


def _dispute(project: Project, clerk: User) -> Task | None:
    wanted = Q(stage=Stage.DISPUTED)
    if project.memberships.get(user=clerk).supervises:
        # One on which they were unsure themselves returns only after a while.
        lately = _was_given(project, clerk, Q(), mode=Mode.ADJUDICATION)
        wanted |= Q(~lately, stage=Stage.REFERRED)
    pairs = unheld_pairs(project).filter(wanted)
    fresh = pairs.filter(~is_seen(project, clerk), ~Exists(tasks_showing_pair(project, clerk)))
    in_turn = chain.from_iterable([fresh.order_by("rank"), _least_skipped(pairs, project, clerk)])
    return _first_free(project, Mode.ADJUDICATION, in_turn)


def _least_skipped(
    pairs: QuerySet[Pairs], project: Project, clerk: User, then: str = "rank"
) -> QuerySet[Pairs]:
    skips = tasks_showing_pair(project, clerk).filter(skipped=True).order_by("-leased_at")
    last_skip = pairs.annotate(last_skip=Subquery(skips.values("leased_at")[:1]))
    return last_skip.order_by(F("last_skip").asc(nulls_first=True), then)


def _first_free(project: Project, mode: Mode, pairs: Iterable[QueuedPair]) -> Task | None:
    """Make a task of the first pair whose records are on no other screen in this mode.

    An answer on one screen may settle the question on the other.
    """
    held = held_tasks(project).filter(mode=mode).values_list("records", flat=True)
    taken = records_in(chain.from_iterable(held))
    for pair in pairs:
        if taken.isdisjoint([(pair.source_a, pair.row_a), (pair.source_b, pair.row_b)]):
            task = task_on(project, pair)
            if taken.isdisjoint(records_in(task.records)):
                return task
    return None
