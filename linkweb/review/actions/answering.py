"""From a clerk's answer to verdicts."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import status
from rest_framework.exceptions import APIException

from linkage_core import InputError
from linkage_core.review.grouping import cluster_verdicts, rival_verdicts
from linkweb.projects.queries import locked_by_id
from linkweb.review.actions.leasing import lease_under_lock
from linkweb.review.actions.queueing import PAIR, awaits_double, follow_up, refit_if_due
from linkweb.review.actions.witnessing import record_task
from linkweb.review.models import Mode, Task
from linkweb.review.queries.lookups import locate, pair_of, pair_table, record_at
from linkweb.review.queries.presenting import shown_records
from linkweb.review.queries.queue import recent_tasks
from linkweb.trail.actions import Kind
from linkweb.verdicts.models import Purpose, Source, Verdict
from linkweb.verdicts.queries import REAL_WORK, standing

MATCH, NON_MATCH = Verdict.Answer.MATCH, Verdict.Answer.NON_MATCH
Finding = tuple[dict[str, Any], str, Source]
"""A pair with its purpose, the answer on it, and how the clerk came to see it."""


@dataclass(frozen=True)
class Answer:
    verdict: str
    """On the task's own pair."""
    groups: list[int] = field(default_factory=list)
    """For each record shown, a number that it shares with those that are the same."""
    found: list[str] = field(default_factory=list)
    """The ids of matches for the first record, from a search."""
    reason: str = ""
    comment: str = ""


class AlreadyAnswered(APIException):
    status_code = status.HTTP_409_CONFLICT
    default_detail = gettext_lazy("This task already has a different verdict.")


class TooLate(APIException):
    status_code = status.HTTP_409_CONFLICT
    default_detail = gettext_lazy("This answer can no longer be changed. Ask your supervisor.")


@transaction.atomic
def record_verdict(*, task: Task, answer: Answer, seconds: float | None = None) -> Task:
    """Work is never turned away: not after the lease, a refit or the end of review."""
    task = _locked(task)
    if task.answer is None:
        waited = (timezone.now() - task.leased_at).total_seconds()
        _store(task, answer, waited if seconds is None else min(seconds, waited))
    elif Answer(**task.answer) != answer:
        raise AlreadyAnswered
    return task


@transaction.atomic
def record_and_lease(
    *, task: Task, answer: Answer, seconds: float | None, holding: Collection[UUID]
) -> tuple[Task, Task | None]:
    """Both in one turn at the lock, which is what bounds the size of a team."""
    answered = record_verdict(task=task, answer=answer, seconds=seconds)
    return answered, lease_under_lock(answered.project, task.clerk, task.mode, holding)


@transaction.atomic
def revise_verdict(*, task: Task, answer: Answer) -> Task:
    """All that the clerk said in this task is superseded by the new answer."""
    task = _locked(task)
    if task.verdict is None:
        return record_verdict(task=task, answer=answer)
    if task.answer != asdict(answer):
        if task not in recent_tasks(task.project, task.clerk, task.mode):
            raise TooLate
        _store(task, answer, task.verdict.seconds)
    return task


def _locked(task: Task) -> Task:
    fresh = locked_by_id(task.project_id).tasks.get(pk=task.pk)
    fresh.clerk = task.clerk
    return fresh


def _store(task: Task, answer: Answer, seconds: float | None) -> None:
    project, is_final = task.project, task.mode == Mode.ADJUDICATION
    earlier = list(standing(project).filter(task_key=task.pk)) if task.verdict_id else []
    findings = _findings(task, answer)
    # A task counts once towards the budget and the stop rule: as a match, if it found one.
    rivals = findings if task.layout == Task.Layout.RIVALS else []
    counted = next((f for f in rivals if f[1:] == (MATCH, Source.BESIDE)), findings[0])
    for finding in findings:
        pair, said, source = finding
        ids = {name: pair[name] for name in ("id_a", "id_b", "purpose")}
        others = [v for v in standing(project).filter(**ids) if v not in earlier]
        own = {verdict.answer for verdict in others if verdict.by_id == task.clerk_id}
        is_overridden = any(verdict.source == Source.OVERRIDE for verdict in others)
        is_asked = source == Source.TASK
        if not is_asked and not is_final and said in own and finding is not counted:
            continue
        if is_asked and is_final:
            source = Source.ADJUDICATION
        elif is_asked and task.verdict:
            source = Source(task.verdict.source)
        elif is_asked and not own and awaits_double(project, others):
            source = Source.DOUBLE
        verdict = project.verdicts.create(
            **ids,
            answer=said,
            source=source,
            final=is_final and not is_overridden,
            counted=finding is counted and not is_final,
            reason=answer.reason,
            comment=answer.comment,
            seconds=seconds if is_asked else None,
            task_key=task.pk,
            by_id=task.clerk_id,
        )
        if is_asked:
            task.verdict = verdict
        if pair["purpose"] in REAL_WORK:
            follow_up(project, pair, [*others, verdict])
    what = "Changed a verdict" if task.answer else "Adjudicated" if is_final else "Gave a verdict"
    record_task(Kind.VERDICT, what, task, verdict=answer.verdict, purpose=task.purpose)
    task.answer = asdict(answer)
    task.save(update_fields=["verdict", "answer"])
    _supersede(task, earlier)
    refit_if_due(project=project)


def _supersede(task: Task, earlier: list[Verdict]) -> None:
    """A verdict that the new answer does not replace is withdrawn, so that its pair shows why."""
    project = task.project
    for old in earlier:
        ids = {"id_a": old.id_a, "id_b": old.id_b, "purpose": old.purpose}
        new = standing(project).filter(task_key=task.pk, pk__gt=earlier[-1].pk, **ids).first()
        old.superseded_by = new or project.verdicts.create(
            source=Source.REVISION, counted=False, by_id=task.clerk_id, **ids
        )
        old.save(update_fields=["superseded_by"])
        if new is None:
            located = locate(project, pair_table([(old.id_a, old.id_b)])).iloc[0]
            pair = ids | {"row_a": int(located["row_a"]), "row_b": int(located["row_b"])}
            follow_up(project, pair, list(standing(project).filter(**ids)))


def _findings(task: Task, answer: Answer) -> list[Finding]:
    """The task's own pair comes first."""
    _check(task, answer)
    asked = {name: getattr(task, name) for name in [*PAIR, "purpose"]}
    findings: list[Finding] = [(asked, answer.verdict, Source.TASK)]
    if not (answer.groups or answer.found) or task.purpose == Purpose.PRACTICE:
        return findings
    project, records, review = task.project, shown_records(task), {"purpose": Purpose.REVIEW}
    # What is said beside an audit or a test pair would give its answer to the model.
    if answer.groups and task.purpose == Purpose.REVIEW:
        if task.layout == Task.Layout.CLUSTER:
            clusters = [record["cluster"] for record in task.records]
            judged = cluster_verdicts(answer.groups, clusters, task.partner)
        else:
            judged = rival_verdicts(answer.groups)
        findings += [
            (
                pair_of(project, records[i], records[j]) | review,
                MATCH if same else NON_MATCH,
                Source.BESIDE,
            )
            for i, j, same in judged
            if (i, j) != (0, task.partner)
        ]
    # A match found from an audit pair would mend the very errors that the audit is counting.
    kept_for = {"purpose": Purpose.AUDIT} if task.purpose == Purpose.AUDIT else review
    for key in dict.fromkeys(answer.found):
        match = record_at(project, 1 - records[0][0], task.searched[key])
        findings.append((pair_of(project, records[0], match) | kept_for, MATCH, Source.SEARCH))
    return findings


def _check(task: Task, answer: Answer) -> None:
    if unknown := [key for key in answer.found if key not in task.searched]:
        raise InputError(_('No search in this task showed the id "%s".') % unknown[0])
    if not (groups := answer.groups):
        return
    if len(groups) != len(task.records):
        raise InputError(_("Give one group for each of the %d records.") % len(task.records))
    if answer.verdict != (MATCH if groups[0] == groups[task.partner] else NON_MATCH):
        raise InputError(_("The verdict and the groups contradict each other."))
    if task.layout == Task.Layout.RIVALS and groups.count(groups[0]) > 2:
        raise InputError(_("At most one of the candidates can be the match."))
