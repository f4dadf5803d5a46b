"""What a supervisor does to the verdicts."""

from django.db import transaction
from django.db.models import Q

from linkage_core.spec import exclusive_sides
from linkweb.accounts.models import User
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.review.actions.queueing import refit_if_due
from linkweb.review.queries.lookups import locate, pair_table
from linkweb.review.queries.oversight import withdrawals
from linkweb.runs.queries import required_round
from linkweb.trail.actions import Kind, record
from linkweb.trail.places import places
from linkweb.verdicts.models import Purpose, Source, Verdict
from linkweb.verdicts.queries import REAL_WORK, standing

BATCH = 500


@transaction.atomic
def override(
    *, project: Project, id_a: str, id_b: str, verdict: str, comment: str, by: User
) -> Verdict:
    """Decide a pair finally. A match also overrules the matches that conflict with it."""
    project = locked(project)
    found = locate(project, pair_table([(id_a, id_b)])).iloc[0]
    id_a, id_b = found[["id_a", "id_b"]]
    displaced: set[tuple[str, str]] = set()
    if verdict == Verdict.Answer.MATCH and project.dataset_b_id:
        only_a, only_b = exclusive_sides(required_round(project).fit.completed_spec.cardinality)
        shares = (Q(id_a=id_a) if only_a else Q(pk=None)) | (Q(id_b=id_b) if only_b else Q(pk=None))
        matches = standing(project).filter(shares, purpose__in=REAL_WORK, answer=verdict)
        displaced = set(matches.values_list("id_a", "id_b")) - {(id_a, id_b)}

    def rule(one: str, other: str, answer: str, reason: str = "") -> Verdict:
        ids = {"id_a": one, "id_b": other, "purpose": Purpose.REVIEW}
        why = {"source": Source.OVERRIDE, "reason": reason, "comment": comment, "by": by}
        new = project.verdicts.create(answer=answer, final=True, counted=False, **ids, **why)
        standing(project).filter(final=True, pk__lt=new.pk, **ids).update(superseded_by=new)
        project.queue.filter(**ids).delete()
        return new

    for pair in sorted(displaced):
        rule(*pair, Verdict.Answer.NON_MATCH, "Its record was matched with another")
    ruling = rule(id_a, id_b, verdict)
    both = places(project, enumerate(found[["row_a", "row_b"]]))
    record(Kind.VERDICT, "Overrode a decision", project=project.pk, records=both, verdict=verdict)
    refit_if_due(project=project)
    return ruling


@transaction.atomic
def withdraw_verdicts(*, project: Project, clerk: User, comment: str, by: User) -> int:
    """Withdraw all of one person's review and audit verdicts. Their pairs are asked again."""
    project = locked(project)
    old = list(standing(project).filter(by=clerk, purpose__in=REAL_WORK))
    _mark(old, source=Source.WITHDRAWAL, by=by, comment=comment)
    _record("Withdrew a person’s verdicts", project, clerk, len(old))
    # A review that ended by itself may have ended on the strength of these verdicts.
    if old and project.ending != Project.Ending.STOPPED:
        project.ending = ""
        project.save()
    refit_if_due(project=project)
    return len(old)


@transaction.atomic
def restore_verdicts(*, project: Project, clerk: User, by: User) -> int:
    """Undo a withdrawal: the verdicts stand again as they were given, and the history shows both.

    Where the clerk has answered the pair again since, that later verdict supersedes the old one.
    """
    project = locked(project)
    old = list(withdrawals(project).filter(by=clerk).select_related("superseded_by"))
    lifted = [verdict.superseded_by for verdict in old if verdict.superseded_by]
    own = standing(project).filter(by=clerk)
    latest = {_pair(verdict): verdict for verdict in sorted([*old, *own], key=lambda v: v.pk)}
    for verdict, withdrawal in zip(old, lifted, strict=True):
        later = latest[_pair(verdict)]
        verdict.superseded_by = later if later.pk > withdrawal.pk else None
    Verdict.objects.bulk_update(old, ["superseded_by"], BATCH)
    _mark(lifted, source=Source.RESTORATION, by=by)
    _record("Restored a person’s verdicts", project, clerk, len(old))
    refit_if_due(project=project)
    return len(old)


def _pair(verdict: Verdict) -> tuple[str, str, str]:
    return verdict.purpose, verdict.id_a, verdict.id_b


def _record(what: str, project: Project, clerk: User, count: int) -> None:
    record(Kind.VERDICT, what, project=project.pk, account=clerk.username, count=count)


def _mark(old: list[Verdict], *, source: Source, by: User, comment: str = "") -> None:
    """Supersede each by a row that has no answer, and says who did so and why."""
    why = {"source": source, "comment": comment, "by": by, "counted": False}
    new = [
        Verdict(project_id=v.project_id, id_a=v.id_a, id_b=v.id_b, purpose=v.purpose, **why)
        for v in old
    ]
    for verdict, successor in zip(old, Verdict.objects.bulk_create(new, BATCH), strict=True):
        verdict.superseded_by = successor
    Verdict.objects.bulk_update(old, ["superseded_by"], BATCH)
