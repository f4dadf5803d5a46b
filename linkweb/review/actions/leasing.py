"""Which pair a clerk gets next, and for how long."""

import random
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, Q, QuerySet, Subquery
from django.utils import timezone
from rapidfuzz import fuzz

from linkweb.accounts.models import User
from linkweb.projects.models import Project
from linkweb.projects.queries import locked_by_id
from linkweb.review.actions.queueing import PAIR, is_spent
from linkweb.review.actions.witnessing import record_task
from linkweb.review.models import KnownPair, Mode, QueuedPair, Task
from linkweb.review.queries.lookups import contenders, record_at
from linkweb.review.queries.queue import desk_settings, first_fresh_pair, held_tasks, unheld_pairs
from linkweb.trail.actions import Kind
from linkweb.verdicts.models import Purpose
from linkweb.verdicts.queries import SAME_PAIR

MOST_HELD = 2
"""The pair on screen and the one after it."""
LARGEST_CLUSTER_SHOWN = 40
Stage = QueuedPair.Stage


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
        tasks.update(expires_at=_lease_end())
        own += tasks
    if task := next((task for task in own if task.pk not in holding), None):
        task.expires_at = _lease_end()
        task.save(update_fields=["expires_at"])
        return task
    choose = {Mode.REVIEW: _work, Mode.PRACTICE: _practice, Mode.ADJUDICATION: _dispute}
    pair = choose[Mode(mode)](project, clerk) if len(own) < MOST_HELD else None
    if pair is None:
        return None
    return project.tasks.create(
        clerk=clerk,
        mode=mode,
        expires_at=_lease_end(),
        cause=getattr(pair, "cause", ""),
        **{name: getattr(pair, name) for name in [*PAIR, "purpose"]},
        **_arrange(project, pair.row_a, pair.row_b),
    )


@transaction.atomic
def renew_leases(*, project_id: UUID, clerk: User, tasks: Collection[UUID]) -> list[UUID]:
    """Returns those that the clerk still holds. One that has lapsed may be another's by now."""
    held = held_tasks(locked_by_id(project_id)).filter(clerk=clerk, pk__in=tasks)
    held.update(expires_at=_lease_end())
    return list(held.values_list("pk", flat=True))


@transaction.atomic
def skip_task(*, task: Task) -> None:
    """The pair is free for others at once, and comes back to this clerk only after all the rest."""
    unanswered = Task.objects.filter(pk=task.pk, verdict=None)
    if unanswered.update(skipped=True, expires_at=timezone.now()):
        record_task(Kind.VERDICT, "Skipped a task", task)


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def _work(project: Project, clerk: User) -> QueuedPair | KnownPair | None:
    """Review, audit and test pairs, in an order from which a clerk cannot tell them apart."""
    desk = desk_settings(project)
    purposes = [Purpose.REVIEW, Purpose.AUDIT]
    if random.random() < desk.audit_share:
        purposes.reverse()
    if project.ending or (
        project.rules.budget is not None
        and is_spent(project, promised=_review_in_hand(project).count())
    ):
        purposes.remove(Purpose.REVIEW)
    pair = next(filter(None, (first_fresh_pair(project, clerk, p) for p in purposes)), None)
    if pair is None:
        # A second look is better taken by someone else, but a clerk who works alone must take it.
        allowed = Q(stage=Stage.OPEN) | Q(~_seen(project, clerk), stage=Stage.DOUBLE)
        pairs = unheld_pairs(project).filter(allowed, purpose__in=purposes)
        pair = _least_skipped(pairs, project, clerk)
    if pair and random.random() < desk.test_share:
        return _unseen_known(project, clerk, Purpose.TEST).order_by("?").first() or pair
    return pair


def _review_in_hand(project: Project) -> QuerySet[Task]:
    return held_tasks(project).filter(purpose=Purpose.REVIEW, mode=Mode.REVIEW)


def _practice(project: Project, clerk: User) -> KnownPair | None:
    return _unseen_known(project, clerk, Purpose.PRACTICE).first()


def _dispute(project: Project, clerk: User) -> QueuedPair | None:
    pairs = unheld_pairs(project).filter(stage=Stage.DISPUTED).order_by("rank")
    fresh = pairs.filter(~_seen(project, clerk), ~_skipped(project, clerk))
    return fresh.first() or _least_skipped(pairs, project, clerk)


def _least_skipped(pairs: QuerySet[QueuedPair], project: Project, clerk: User) -> QueuedPair | None:
    skips = project.tasks.filter(clerk=clerk, skipped=True, **SAME_PAIR).order_by("-leased_at")
    last_skip = pairs.annotate(last_skip=Subquery(skips.values("leased_at")[:1]))
    return last_skip.order_by(F("last_skip").asc(nulls_first=True), "rank").first()


def _unseen_known(project: Project, clerk: User, purpose: Purpose) -> QuerySet[KnownPair]:
    is_given = Q(skipped=True) | Q(verdict__isnull=False) | Q(expires_at__gt=timezone.now())
    given = project.tasks.filter(is_given, clerk=clerk, **SAME_PAIR)
    if purpose == Purpose.PRACTICE:
        given = given.filter(mode=Mode.PRACTICE)
    return project.known_pairs.filter(~Exists(given), purpose=purpose)


def _seen(project: Project, clerk: User) -> Exists:
    return Exists(project.verdicts.filter(by=clerk, **SAME_PAIR))


def _skipped(project: Project, clerk: User) -> Exists:
    return Exists(project.tasks.filter(clerk=clerk, skipped=True, **SAME_PAIR))


def _arrange(project: Project, row_a: int, row_b: int) -> dict[str, Any]:
    """The records to show. They are fixed now, so that an answer means what the clerk saw."""
    if desk_settings(project).show_contenders:
        found = contenders(project)
        if project.dataset_b_id is None:
            if mates := found.mates(row_a, row_b):
                return _cluster(project, [row_a, row_b, *mates], found.cluster)
        elif (contest := found.rivals(row_a, row_b))[1]:
            side, rivals = contest
            pair = row_a, row_b
            # In the file's order, so that a candidate's place says nothing of its score.
            rows = [pair[side], *sorted([pair[1 - side], *rivals])]
            records = [
                {"side": 1 - side if at else side, "row": row, "group": at}
                for at, row in enumerate(rows)
            ]
            return {"layout": Task.Layout.RIVALS, "records": records}
    return {"records": [{"side": n, "row": r, "group": n} for n, r in enumerate((row_a, row_b))]}


def _cluster(project: Project, rows: list[int], cluster_of: Any) -> dict[str, Any]:
    """Always offered in two groups, which does not tell whether the model has joined them."""
    shown = rows[:LARGEST_CLUSTER_SHOWN]
    clusters = [int(cluster_of[row]) for row in shown]
    groups = [int(cluster != clusters[0]) for cluster in clusters]
    if clusters[0] == clusters[1]:
        texts = [" ".join(record_at(project, 0, row)[1].cleaned) for row in shown]
        groups = [
            0,
            1,
            *(int(fuzz.ratio(t, texts[1]) > fuzz.ratio(t, texts[0])) for t in texts[2:]),
        ]
    records = [
        {"side": 0, "row": row, "group": group, "cluster": cluster}
        for row, group, cluster in zip(shown, groups, clusters, strict=True)
    ]
    records.sort(key=lambda record: record["group"])
    return {"layout": Task.Layout.CLUSTER, "records": records, "left_out": len(rows) - len(shown)}
