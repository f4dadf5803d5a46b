from linkage_core import Run
from linkweb.jobs.runner import Publish
from linkweb.projects.models import Project
from linkweb.runs.models import Round


def draft_audit(*, project: Project, run: Run, round_: Round) -> Publish:
    """A round's audit. The returned step runs under the project's lock, once the round is saved."""
    return lambda: None
