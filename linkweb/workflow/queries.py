from uuid import UUID

import msgspec
from django.db.models import Q, QuerySet

from linkage_core import ReviewRules, Spec
from linkage_core.planning.preview import Preview
from linkweb.datasets.models import Dataset
from linkweb.exports.queries import with_file_settings
from linkweb.jobs.models import Job
from linkweb.jobs.queries import latest_job
from linkweb.projects.models import Project
from linkweb.workflow.models import Setup


def projects_on(dataset_id: UUID) -> QuerySet[Project]:
    return Project.objects.filter(Q(dataset_a=dataset_id) | Q(dataset_b=dataset_id))


def is_held(project: Project) -> bool:
    job = latest_job(project.pk)
    return job is not None and job.state == Job.State.HELD


def is_reviewed(project: Project) -> bool:
    """Whether anybody's work refers to its records."""
    return project.verdicts.exists() or project.tasks.exists() or project.known_pairs.exists()


def can_be_deleted(project: Project) -> bool:
    return not (project.verdicts.exists() or project.disclosures.exists())


def preview_of(setup: Setup) -> Preview | None:
    return msgspec.convert(setup.preview, Preview) if setup.preview else None


def awaited_job(setup: Setup) -> Job | None:
    """The reading or the preview that is still to come, or that failed."""
    unread = [d.job for d in setup.project.datasets if d.status != Dataset.Status.READY]
    if unread:
        return max(unread, key=lambda job: (job.is_active, job.progress))
    return None if setup.preview else latest_job(setup.pk)


def draft_text(setup: Setup) -> str:
    preview = preview_of(setup)
    spec = preview.spec if preview else Spec.from_dict(setup.draft)
    if spec.review == ReviewRules():
        spec = msgspec.structs.replace(spec, review=setup.project.rules)
    return with_file_settings(spec, setup.project).to_toml()
