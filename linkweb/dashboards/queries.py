from typing import Any

from django.db.models import F

from linkweb.projects.models import Project
from linkweb.runs.queries import current_job

TRENDS = ["verdicts", "links", "work_left", "new_match_rate", "quality"]


def history(project: Project) -> list[dict[str, Any]]:
    """Each round's headline figures, oldest first."""
    figures = {name: F(f"summary__{name}") for name in TRENDS}
    return [dict(row) for row in project.rounds.values("number", "created_at", **figures)]


def version(project: Project) -> str:
    """Changes whenever the dashboard would."""
    job = current_job(project)
    doing = job and (job.pk, job.state, job.stage, round(job.progress, 2))
    return str((project.ending, project.verdicts.count(), doing))
