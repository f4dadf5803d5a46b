"""What is unfinished in a project, for whoever signs a release off or reads it."""

from django.template.defaultfilters import pluralize

from linkweb.dashboards.queries import overview
from linkweb.jobs.models import Job
from linkweb.runs.models import Round
from linkweb.runs.queries import is_fitting


def open_points(round_: Round) -> list[str]:
    """Sentences that hold counts, and nothing from the records."""
    project = round_.project
    now = overview(project, round_)
    provisional = round_.summary["links_by_decision"].get("provisional", 0)
    batches = Job.objects.filter(subject__in=project.batches.values("pk"), state__in=Job.ACTIVE)
    points = {
        "Review has not ended.": not project.ending,
        "Review ended while more of it would still pay.": project.ending and now.outlook.pays,
        f"{_are(provisional, 'link')} provisional: in doubt, and unchecked by clerks.": provisional,
        "No audit task is answered, so the error rates are unchecked.": not now.audit.answered,
        f"{_are(now.audit.waiting, 'audit task')} still to be answered.": now.audit.waiting,
        f"{_are(now.disputes, 'task')} in dispute.": now.disputes,
        f"{_are(now.waiting.second_look, 'verdict')} due a second look.": now.waiting.second_look,
        "A run with a new set-up is under way, and is not included.": is_fitting(project),
        "A batch of new records is being added, and is not included.": batches.exists(),
    }
    return [point for point, applies in points.items() if applies]


def _are(count: int, noun: str) -> str:
    return f"{count:,} {noun}{pluralize(count, ' is,s are')}"
