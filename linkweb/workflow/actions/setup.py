"""Change what a project compares. Every verdict is kept."""

from django.db import transaction
from msgspec.structs import asdict, replace

from linkage_core import ReviewRules, Spec
from linkweb.datasets.models import Dataset
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.jobs.queries import latest_job
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.review.actions.configuring import withhold_counterparts
from linkweb.trail.actions import Kind, differences, record
from linkweb.workflow.actions.projects import checked_spec, fit_when_read, interrupted
from linkweb.workflow.models import NewSource, Setup


@transaction.atomic
def open_setup(*, project: Project) -> Setup:
    """The project's set-up. If it has no preview, a worker is asked for one."""
    project = locked(project)
    draft = replace(Spec.from_dict(project.spec), review=ReviewRules()).to_dict()
    setup, _ = Setup.objects.get_or_create(project=project, defaults={"draft": draft})
    is_read = all(dataset.status == Dataset.Status.READY for dataset in project.datasets)
    if is_read and latest_job(setup.pk) is None:
        jobs.enqueue(kind=Job.Kind.PLAN, subject=setup.pk)
    return setup


@transaction.atomic
def save_draft(*, project: Project, spec: Spec) -> Setup:
    """Nothing changes for the project itself until it is started."""
    project = locked(project)
    draft = checked_spec(spec, project.datasets).to_dict()
    if project.has_imported_links:
        spec.check_for_imported()
    Setup.objects.get_or_create(project=project)
    drop_preview(project, draft=draft)
    record(Kind.SETTINGS, "Changed the set-up’s draft", project=project.pk)
    return open_setup(project=project)


def drop_preview(project: Project, **changes: object) -> None:
    for setup in Setup.objects.filter(project=project):
        jobs.forget(subject=setup.pk)
        Setup.objects.filter(pk=setup.pk).update(preview=None, **changes)


@transaction.atomic
def start_project(*, project: Project) -> None:
    """Run the project with its draft."""
    setup = Setup.objects.filter(project=project).first()
    change_spec(project=project, spec=Spec.from_dict(setup.draft if setup else project.spec))


@transaction.atomic
def change_spec(*, project: Project, spec: Spec) -> None:
    """The project runs afresh. A spec that says nothing on review leaves the rules as they are."""
    project = interrupted(project)
    NewSource.objects.filter(project=project).delete()
    spec = checked_spec(spec, project.datasets)
    if project.has_imported_links:
        spec.check_for_imported()
    draft = replace(spec, review=ReviewRules()).to_dict()
    if not Setup.objects.filter(project=project, draft=draft).exists():
        drop_preview(project, draft=draft)
    if spec.review == ReviewRules():
        spec = replace(spec, review=project.rules)
    # A spec may name values, such as placeholders, so only its changed parts are named.
    parts = differences(asdict(Spec.from_dict(project.spec)), asdict(spec))
    record(Kind.SETTINGS, "Ran the project with a spec", project=project.pk, changed=[*parts])
    project.spec = spec.to_dict()
    rerun(project)


def rerun(project: Project) -> None:
    withhold_counterparts(project=project)
    if project.ending != Project.Ending.STOPPED:
        project.ending = ""
    project.save()
    fit_when_read(project=project)
