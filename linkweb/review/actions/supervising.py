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
    """The last word on any pair. A match also ends the matches that it cannot stand beside."""
    project = locked(project)
    found = locate(project, pair_table([(id_a, id_b)])).iloc[0]
    id_a, id_b = found[["id_a", "id_b"]]
    displaced: set[tuple[str, str]] = set()
    if verdict == Verdict.Answer.MATCH and project.dataset_b_id:
        only_a, only_b = exclusive_sides(required_round(project).fit.completed_spec.cardinality)
        shares = (Q(id_a=id_a) if only_a else Q(pk=None)) | (Q(id_b=id_b) if only_b else Q(pk=None))
        matches = standing(project).filter(shares, purpose=Purpose.REVIEW, answer=verdict)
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
    """All of one person's review and audit verdicts. Their pairs are asked about again."""
    project = locked(project)
    old = list(standing(project).filter(by=clerk, purpose__in=REAL_WORK))
    why = {"source": Source.WITHDRAWAL, "comment": comment, "by": by, "counted": False}
    _supersede(
        old,
        [Verdict(project=project, id_a=v.id_a, id_b=v.id_b, purpose=v.purpose, **why) for v in old],
    )
    _record("Withdrew a person’s verdicts", project, clerk, len(old))
    # A review that ended by itself may have ended on the strength of these verdicts.
    if old and project.ending != Project.Ending.STOPPED:
        project.ending = ""
        project.save()
    refit_if_due(project=project)
    return len(old)


@transaction.atomic
def restore_verdicts(*, project: Project, clerk: User) -> int:
    """Undo a withdrawal. The verdicts come back as copies, so that the history shows both steps."""
    project = locked(project)
    old = list(withdrawals(project).filter(by=clerk).select_related("superseded_by"))
    kept = ["id_a", "id_b", "answer", "purpose", "source", "final", "counted"]
    kept += ["reason", "comment", "seconds"]
    copies = [Verdict(project=project, by=clerk, **{n: getattr(v, n) for n in kept}) for v in old]
    # A copy is the newest row of its pair, and would outrank a last word that came after it.
    finals = standing(project).filter(final=True).values_list("purpose", "id_a", "id_b", "pk")
    last_word = {row[:3]: row[3] for row in finals}
    for verdict, copy in zip(old, copies, strict=True):
        copy.final &= verdict.pk > last_word.get((copy.purpose, copy.id_a, copy.id_b), 0)
    _supersede([verdict.superseded_by for verdict in old if verdict.superseded_by], copies)
    _record("Restored a person’s verdicts", project, clerk, len(old))
    refit_if_due(project=project)
    return len(old)


def _record(what: str, project: Project, clerk: User, count: int) -> None:
    record(Kind.VERDICT, what, project=project.pk, account=clerk.username, count=count)


def _supersede(old: list[Verdict], new: list[Verdict]) -> None:
    for verdict, successor in zip(old, Verdict.objects.bulk_create(new, BATCH), strict=True):
        verdict.superseded_by = successor
    Verdict.objects.bulk_update(old, ["superseded_by"], BATCH)
