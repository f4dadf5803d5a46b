"""Why a desk has no task just now, in the clerk's language."""

from django.db.models import Q
from django.utils.translation import gettext as _

from linkweb.projects.models import Membership, Project
from linkweb.review.models import Mode
from linkweb.review.queries.budget import total_budget
from linkweb.review.queries.queue import Stage, disputed_pairs, held_tasks, is_seen
from linkweb.runs.queries import is_cancelled, is_working, project_status
from linkweb.verdicts.models import Purpose


def why_idle(member: Membership, mode: str) -> str:
    project, status = member.project, project_status(member.project)
    if status == "failed" and is_cancelled(project):
        return _("The fit was cancelled. Ask your supervisor.")
    if status == "failed":
        return _("The project could not be fitted. Tell your supervisor.")
    if status in ("setup", "fitting"):
        return _("The model is still being fitted. Pairs will appear here by themselves.")
    if mode == Mode.PRACTICE:
        return _("You have done all the practice pairs.")
    if mode == Mode.ADJUDICATION:
        return _why_no_dispute(project)
    if (budget := total_budget(project)) and not budget.left:
        return _("The project’s budget of tasks is spent. Thank you.")
    if not project.ending or _may_get_more(member):
        return _("No pair is free just now. The next will appear here by itself.")
    return _("Review has ended. %(reason)s. Thank you.") % {"reason": project.get_ending_display()}


def _why_no_dispute(project: Project) -> str:
    stages = set(disputed_pairs(project).values_list("stage", flat=True))
    if Stage.DISPUTED in stages:
        return _("No pair is free just now. The next will appear here by itself.")
    if stages:
        return _("The pairs that are still in dispute wait for a supervisor.")
    return _("No pair is in dispute just now.")


def _may_get_more(member: Membership) -> bool:
    """Whether a task may still come after review has ended: an audit task or a second look."""
    project = member.project
    is_double = Q(~is_seen(project, member.user), stage=Stage.DOUBLE)
    is_audit = Q(Q(stage=Stage.OPEN) | is_double, purpose=Purpose.AUDIT)
    return (
        is_working(project)
        or held_tasks(project).filter(mode=Mode.REVIEW).exists()
        or project.queue.filter(is_audit | Q(stage=Stage.SECOND_LOOK)).exists()
    )
