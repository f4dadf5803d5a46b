"""Set the rules of review, end it, and go on with it."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from msgspec.structs import asdict, replace

from linkage_core import InputError, ReviewRules, Spec
from linkweb.dashboards.explanations import explore
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.quality.actions import complete_audit
from linkweb.review.actions.queueing import refit_if_due, refit_soon
from linkweb.review.queries.budget import total_budget
from linkweb.runs.queries import required_round
from linkweb.trail.actions import Kind, differences, record
from linkweb.verdicts.queries import verdicts_spent
from linkweb.workflow.models import Setup
from linkweb.workflow.queries import drafted_rules

THRESHOLDS = ("rule", "band_low", "band_high", "band_is_fixed")


@transaction.atomic
def set_rules(*, project: Project, changes: Mapping[str, Any]) -> ReviewRules:
    """A review that ended by itself is judged afresh under the new rules."""
    project = locked(project)
    rules = ReviewRules.from_dict({**project.rules.to_dict(), **changes})
    if project.has_imported_links:
        rules.check_for_imported()
    if changed := differences(asdict(project.rules), asdict(rules)):
        record(Kind.SETTINGS, "Changed the rules", project=project.pk, **changed)
    if changed and project.ending != Project.Ending.STOPPED:
        project.ending = ""
    if earlier := project.before_thresholds:
        # Going back must not undo what was set after the thresholds were applied.
        kept = {name: value for name, value in earlier["rules"].items() if name not in changed}
        is_replaced = changed.keys() & THRESHOLDS
        project.before_thresholds = None if is_replaced else earlier | {"rules": kept}
    project.spec = replace(Spec.from_dict(project.spec), review=rules).to_dict()
    project.save()
    # Nor may a draft that brought rules of its own, when it is started.
    if drafted := drafted_rules(project):
        setup = Setup.objects.get(project=project)
        merged = ReviewRules.from_dict({**drafted.to_dict(), **changes})
        setup.draft = replace(Spec.from_dict(setup.draft), review=merged).to_dict()
        setup.save(update_fields=["draft"])
    refit_if_due(project=project)
    return rules


@transaction.atomic
def apply_thresholds(*, project: Project, low: float, high: float) -> None:
    """Fix the thresholds. An ended review reopens, without the stop rule, for the whole band."""
    project = locked(project)
    rules, band = project.rules, {"low": low, "high": high}
    changes = dict(zip(THRESHOLDS, ("probability", low, high, True), strict=True))
    tasks = explore(required_round(project), band).proposed.tasks
    if reopens := bool(project.ending and tasks):
        changes["stop_rate"] = 0.0
        if rules.budget is not None:
            changes["budget"] = max(rules.budget, verdicts_spent(project) + tasks)
    # After several applications, the way back leads to the rules before the first.
    earlier = project.before_thresholds or {"rules": {}, "ending": project.ending}
    earlier["rules"] = {name: getattr(rules, name) for name in changes} | earlier["rules"]
    if reopens:
        project.ending = ""
        project.save()
    set_rules(project=project, changes=changes)
    Project.objects.filter(pk=project.pk).update(before_thresholds=earlier)
    record(Kind.SETTINGS, "Applied thresholds", project=project.pk, low=low, high=high)
    refit_soon(project=project)


@transaction.atomic
def revert_thresholds(*, project: Project) -> None:
    """Go back to the rules from before thresholds were applied. Every verdict is kept."""
    project = locked(project)
    record(Kind.SETTINGS, "Asked for the earlier thresholds", project=project.pk)
    if earlier := project.before_thresholds:
        project.before_thresholds = None
        project.save()
        set_rules(project=project, changes=earlier["rules"])
        if earlier["ending"] == Project.Ending.STOPPED:
            stop_review(project=project)


@transaction.atomic
def stop_review(*, project: Project) -> None:
    """End review now. The verdicts since the last round still go into a last refit."""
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
    if (total := total_budget(project)) and not total.review_left:
        raise InputError(
            "The total budget leaves no task for review. Raise it in the rules, and review goes on."
        )
    project.save()
    record(Kind.WORK, "Resumed the review", project=project.pk, verdicts=verdicts)
    rules, until = project.rules, verdicts_spent(project) + verdicts
    budget = None if rules.budget is None else max(rules.budget, until)
    set_rules(project=project, changes={"min_verdicts": until, "budget": budget})
    refit_soon(project=project)
