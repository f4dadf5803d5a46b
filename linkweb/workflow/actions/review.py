"""Set the rules of review, end it, and go on with it."""

from django.db import transaction
from msgspec.structs import asdict, replace

from linkage_core import ReviewRules, Spec
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.quality.actions import complete_audit
from linkweb.review.actions.queueing import refit_if_due, refit_soon
from linkweb.trail.actions import Kind, differences, record
from linkweb.verdicts.queries import verdicts_spent


@transaction.atomic
def set_rules(*, project: Project, rules: ReviewRules) -> None:
    """A review that ended by itself is judged afresh under the new rules."""
    project = locked(project)
    if changed := differences(asdict(project.rules), asdict(rules)):
        record(Kind.SETTINGS, "Changed the rules", project=project.pk, **changed)
    if changed and project.ending != Project.Ending.STOPPED:
        project.ending = ""
    project.spec = replace(Spec.from_dict(project.spec), review=rules).to_dict()
    project.save()
    refit_if_due(project=project)


@transaction.atomic
def stop_review(*, project: Project) -> None:
    """The verdicts since the last round still go into a last refit."""
    project = locked(project)
    project.ending = project.ending or Project.Ending.STOPPED
    project.save()
    record(Kind.WORK, "Stopped the review", project=project.pk)
    refit_if_due(project=project)
    complete_audit(project=project)


@transaction.atomic
def resume_review(*, project: Project, verdicts: int) -> None:
    """Go on for at least this many verdicts, whatever the stop rule says."""
    project = locked(project)
    project.ending = ""
    project.save()
    record(Kind.WORK, "Resumed the review", project=project.pk, verdicts=verdicts)
    rules, until = project.rules, verdicts_spent(project) + verdicts
    budget = None if rules.budget is None else max(rules.budget, until)
    set_rules(project=project, rules=replace(rules, min_verdicts=until, budget=budget))
    refit_soon(project=project)
