"""What waits for clerks, and when the model is refitted."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from django.db.models import QuerySet

from linkage_core import Run
from linkage_core.reading.pair_names import (
    PairName,
    with_sources,
)
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.jobs.queries import latest_job
from linkweb.jobs.runner import Publish
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.review.actions.cataloguing import draft_lookup
from linkweb.review.actions.following_up import replace_disputes, review_disputes
from linkweb.review.models import ASKED, QueuedPair, Task
from linkweb.review.queries.budget import is_spent, total_budget
from linkweb.review.queries.findings import pairs_on_screen
from linkweb.review.queries.lookups import named_pairs, pair_rows
from linkweb.review.queries.presenting import shown_records
from linkweb.review.queries.queue import free_pairs
from linkweb.review.queries.referrals import rule_reasons
from linkweb.verdicts.models import Purpose, Source, Verdict
from linkweb.verdicts.queries import REAL_WORK, names_of

QUEUED_BATCHES = 3
QUEUED_PER_MEMBER = 6
Stage = QueuedPair.Stage


def refit_if_due(*, project: Project) -> None:
    """Queue a refit if one is due. Needs the project's lock.

    It is due after `batch_size` tasks, when a queue runs dry or a budget is spent, and when the
    rules or earlier verdicts have changed.
    """
    if (job := latest_job(project.pk)) and job.is_active:
        return
    latest, rules = project.rounds.values("last_verdict", "rules").last(), project.rules
    if latest is None:
        return
    new = project.verdicts.filter(pk__gt=latest["last_verdict"], purpose__in=REAL_WORK)
    rows = new.values("purpose", "source", "final", "counted", "supersedes")
    purposes, total = {row["purpose"] for row in rows}, total_budget(project)
    if (
        latest["rules"] != rules.to_dict()
        or sum(row["counted"] for row in rows) >= rules.batch_size
        or any(row["final"] or row["supersedes"] or row["source"] == Source.IMPORT for row in rows)
        or (Purpose.REVIEW in purposes and (project.ending or is_spent(project)))
        or (total and not total.review_left and not project.ending)
        or (total and not total.left and purposes)
        or any(not free_pairs(project).filter(purpose=purpose).exists() for purpose in purposes)
    ):
        jobs.enqueue(kind=Job.Kind.REFIT, subject=project.pk)


def refit_soon(*, project: Project) -> None:
    """Queue a refit, unless a job is under way. Needs the project's lock.

    When that job ends, it checks for itself whether another refit is due.
    """
    job = latest_job(project.pk)
    if project.rounds.exists() and not (job and job.is_active):
        jobs.enqueue(kind=Job.Kind.REFIT, subject=project.pk)


def draft_queue(
    *,
    project: Project,
    unaided: Run,
    last_verdict: int,
    given: QuerySet[Verdict],
    settled: Collection[PairName] = (),
    catalogue: str = "",
) -> Publish:
    """Review's queue. The returned step runs under the project's lock, once the round is saved.

    It comes from the run without the audit's verdicts, since review must not depend on the audit.
    """
    size = QUEUED_BATCHES * min(project.rules.batch_size, 500)
    size += QUEUED_PER_MEMBER * project.memberships.count()
    second_looks = named_pairs(unaided, unaided.decisions.second_looks)
    pairs = with_sources(unaided.review_batch(size + len(second_looks)), len(unaided.roster.ids))
    pairs = pairs[~np.isin(unaided.roster.keys_of(pairs), unaided.decisions.second_looks)]
    publish_lookup = draft_lookup(project, unaided, catalogue)
    reasons = rule_reasons(unaided, pd.concat([second_looks, pairs]))
    disputes = review_disputes(project, unaided, given, reasons, settled)

    def rows(table: pd.DataFrame, answered: set[PairName]) -> list[dict[str, Any]]:
        found = pair_rows(table, purpose=Purpose.REVIEW)
        return [
            row | reasons.get(PairName.of(row), {})
            for row in found
            if PairName.of(row) not in answered
        ]

    def publish() -> None:
        publish_lookup()
        answered, current = answered_since(project, Purpose.REVIEW, last_verdict), locked(project)
        waiting = [] if current.ending else rows(pairs, answered | _shown(current, last_verdict))
        replace_queue(project, Purpose.REVIEW, Stage.OPEN, waiting)
        replace_queue(project, Purpose.REVIEW, Stage.SECOND_LOOK, rows(second_looks, answered))
        replace_disputes(project, Purpose.REVIEW, disputes, answered)

    return publish


def answered_since(project: Project, purpose: Purpose, last_verdict: int) -> set[PairName]:
    """The pairs that were answered while a refit ran. They stay as those answers left them."""
    since = project.verdicts.filter(purpose=purpose, pk__gt=last_verdict, outdated_in=None)
    return names_of(since)


def _shown(project: Project, last_verdict: int) -> set[PairName]:
    """The pairs that answers since that verdict were about, with or without a row of their own."""
    tasks = project.tasks.filter(
        verdict__gt=last_verdict, layout=Task.Layout.CLUSTER, purpose=Purpose.REVIEW
    )
    return {
        pair
        for task in tasks.filter(outdated_in=None)
        if task.answer and task.answer["groups"]
        for pair in pairs_on_screen(task, shown_records(task))
    }


def replace_queue(
    project: Project, purpose: Purpose, stage: Stage, rows: list[dict[str, Any]]
) -> None:
    """Make these the pairs that wait at one stage, in this order. Needs the lock."""
    present = project.queue.filter(purpose=purpose, stage=stage)
    defaults = {"audit_task": None, "own_side": 0, "cause": "", "rule": ""}
    rows = [defaults | row for row in rows]
    # Most rounds leave an audit as it was, and writing it again would keep every clerk waiting.
    if list(present.order_by("rank").values(*ASKED, "cause", "rule")) != rows:
        present.delete()
        QueuedPair.objects.bulk_create(
            QueuedPair(project=project, stage=stage, rank=rank, **row)
            for rank, row in enumerate(rows, 1)
        )
