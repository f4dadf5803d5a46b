"""What waits for clerks and adjudicators, and when the model is refitted."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
import pandas as pd

from linkage_core import Run
from linkage_core.review.disputes import Cause, cause_within, find_disputes
from linkage_core.spec import exclusive_sides
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.jobs.queries import latest_job
from linkweb.jobs.runner import Publish
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.review.actions.cataloguing import draft_lookup
from linkweb.review.models import QueuedPair
from linkweb.review.queries.lookups import pair_table
from linkweb.review.queries.queue import desk_settings, disputed_pairs, free_pairs
from linkweb.verdicts.models import Purpose, Source, Verdict
from linkweb.verdicts.queries import REAL_WORK, standing, verdicts_spent

QUEUED_BATCHES = 3
QUEUED_PER_MEMBER = 6
PAIR = ["id_a", "id_b", "row_a", "row_b"]
Stage = QueuedPair.Stage


def refit_if_due(*, project: Project) -> None:
    """After a batch, when a queue runs dry, or when rules or verdicts changed. Needs the lock."""
    if (job := latest_job(project.pk)) and job.is_active:
        return
    latest, rules = project.rounds.values("last_verdict", "rules").last(), project.rules
    if latest is None:
        return
    new = project.verdicts.filter(pk__gt=latest["last_verdict"], purpose__in=REAL_WORK)
    rows = new.values("purpose", "source", "final", "counted", "supersedes")
    purposes = {row["purpose"] for row in rows}
    if (
        latest["rules"] != rules.to_dict()
        or sum(row["counted"] for row in rows) >= rules.batch_size
        or any(row["final"] or row["supersedes"] or row["source"] == Source.IMPORT for row in rows)
        or (Purpose.REVIEW in purposes and (project.ending or is_spent(project)))
        or any(not free_pairs(project).filter(purpose=purpose).exists() for purpose in purposes)
    ):
        jobs.enqueue(kind=Job.Kind.REFIT, subject=project.pk)


def refit_soon(*, project: Project) -> None:
    """Unless one is under way, which looks for what it left undone when it ends. Needs the lock."""
    job = latest_job(project.pk)
    if project.rounds.exists() and not (job and job.is_active):
        jobs.enqueue(kind=Job.Kind.REFIT, subject=project.pk)


def is_spent(project: Project, *, promised: int = 0) -> bool:
    budget = project.rules.budget
    return budget is not None and verdicts_spent(project) + promised >= budget


def draft_queue(*, project: Project, run: Run, last_verdict: int, catalogue: str = "") -> Publish:
    """A round's queue. The returned step runs under the project's lock, once the round is saved."""
    size = QUEUED_BATCHES * min(project.rules.batch_size, 500)
    pairs = run.review_batch(size + QUEUED_PER_MEMBER * project.memberships.count())
    publish_lookup = draft_lookup(project, run, catalogue)
    disputes = _draft_disputes(project, run)

    def publish() -> None:
        publish_lookup()
        # Pairs that were answered while the refit ran stay as those answers left them.
        since = project.verdicts.filter(pk__gt=last_verdict)
        answered = set(since.values_list("purpose", "id_a", "id_b"))
        waiting = pairs.head(0) if locked(project).ending else pairs
        _replace_queue(project, Purpose.REVIEW, waiting, answered)
        _replace_disputes(project, disputes, answered)

    return publish


def queue_audit(
    *, project: Project, pairs: pd.DataFrame, again: Collection[tuple[Any, ...]] = ()
) -> None:
    """Replace the audit pairs that wait: id_a, id_b, row_a, row_b, in order. Needs the lock.

    Those whose ids are in `again` wait until they have two verdicts.
    """
    verdicts = standing(project).filter(purpose=Purpose.AUDIT)
    looks = Counter(verdicts.values_list("purpose", "id_a", "id_b"))
    answered = {pair for pair, count in looks.items() if count > 1 or pair[1:] not in again}
    _replace_queue(project, Purpose.AUDIT, pairs, answered)


def follow_up(project: Project, pair: dict[str, Any], verdicts: Sequence[Verdict]) -> None:
    """Take a pair off the queue, and put it back for whatever its standing verdicts call for."""
    project.queue.filter(purpose=pair["purpose"], id_a=pair["id_a"], id_b=pair["id_b"]).delete()
    if awaits_double(project, verdicts):
        project.queue.create(stage=Stage.DOUBLE, rank=0, **pair)
    answers = [verdict.answer for verdict in verdicts]
    cause = cause_within(answers, strict=pair["purpose"] == Purpose.AUDIT)
    if cause and not any(verdict.final for verdict in verdicts):
        _dispute(project, pair, cause).save()


def awaits_double(project: Project, verdicts: Sequence[Verdict]) -> bool:
    """The draw depends on the pair alone, never on its first answer or on who gave it."""
    sources = {verdict.source for verdict in verdicts}
    if Source.TASK not in sources or Source.DOUBLE in sources:
        return False
    draw = _draw(project, "double", verdicts[0].id_a, verdicts[0].id_b)
    return draw < desk_settings(project).double_share


def _draw(project: Project, *key: str) -> float:
    """Uniform between 0 and 1, and the same whenever it is asked for."""
    digest = hashlib.sha256(msgspec.json.encode([project.seed, *key])).digest()
    return int.from_bytes(digest[:6]) / 2**48


def _dispute(project: Project, pair: dict[str, Any], cause: Cause) -> QueuedPair:
    # In random order, so that the unsure pairs settled so far are a fair sample of them all.
    rank = int(_draw(project, "dispute", pair["id_a"], pair["id_b"]) * 2**31)
    return QueuedPair(project=project, stage=Stage.DISPUTED, cause=cause, rank=rank, **pair)


def _draft_disputes(project: Project, run: Run) -> list[QueuedPair]:
    disputes = []
    for purpose in REAL_WORK:
        verdicts = standing(project).filter(purpose=purpose)
        # An audit verdict speaks of its own pair alone, so it contradicts no other.
        is_review = purpose == Purpose.REVIEW
        causes = find_disputes(
            verdicts.values_list("id_a", "id_b", "answer", "final"),
            exclusive=exclusive_sides(run.spec.cardinality if is_review else None),
            transitive=is_review and project.dataset_b_id is None,
            strict=not is_review,
        )
        if causes:
            pairs = run.roster.pairs(run.roster.keys_of(pair_table(list(causes))))
            for pair, cause in zip(_rows(pairs, purpose), causes.values(), strict=True):
                disputes.append(_dispute(project, pair, cause))
    return disputes


def _replace_disputes(
    project: Project, disputes: list[QueuedPair], answered: set[tuple[str, str, str]]
) -> None:
    """Only what changed is written: there may be thousands, and clerks wait for the lock."""
    wanted = {(d.purpose, d.id_a, d.id_b, d.cause): d for d in disputes}
    rows = disputed_pairs(project).values_list("pk", "purpose", "id_a", "id_b", "cause")
    present = {row[1:]: row[0] for row in rows}
    changed = {key for key in wanted.keys() ^ present.keys() if key[:3] not in answered}
    project.queue.filter(pk__in=[present[key] for key in changed if key in present]).delete()
    QueuedPair.objects.bulk_create(wanted[key] for key in changed if key in wanted)


def _replace_queue(
    project: Project, purpose: Purpose, pairs: pd.DataFrame, answered: set[tuple[str, str, str]]
) -> None:
    rows = [
        row for row in _rows(pairs, purpose) if (purpose, row["id_a"], row["id_b"]) not in answered
    ]
    present = project.queue.filter(purpose=purpose, stage=Stage.OPEN)
    # Most rounds leave an audit as it was, and writing it again would keep every clerk waiting.
    if list(present.order_by("rank").values(*PAIR, "purpose")) != rows:
        present.delete()
        QueuedPair.objects.bulk_create(
            QueuedPair(project=project, rank=rank, **row) for rank, row in enumerate(rows, 1)
        )


def _rows(pairs: pd.DataFrame, purpose: Purpose) -> list[dict[str, Any]]:
    rows = pairs[PAIR].itertuples(index=False)
    return [dict(zip(PAIR, row, strict=True), purpose=purpose) for row in rows]
