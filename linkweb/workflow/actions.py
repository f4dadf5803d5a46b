"""What a supervisor does to a project."""

from django.db import transaction
from msgspec.structs import replace

from linkage_core import InputError, ReviewRules, Spec
from linkage_core.pipeline import check_spec
from linkweb.accounts.models import User
from linkweb.datasets.models import Dataset
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.jobs.queries import latest_job
from linkweb.projects.models import Membership, Project
from linkweb.projects.queries import locked
from linkweb.review.actions import refit_if_due
from linkweb.runs.queries import current_job
from linkweb.verdicts.models import Purpose
from linkweb.verdicts.queries import verdicts_in_force


@transaction.atomic
def create_project(
    *, name: str, dataset_a: Dataset, dataset_b: Dataset | None, spec: Spec, seed: int = 0, by: User
) -> Project:
    check_spec(spec, deduplicating=dataset_b is None)
    if dataset_a == dataset_b:
        raise InputError("The two datasets are the same. To deduplicate one, leave out the second.")
    # Locked, so that a reading which ends just now either sees this project or is seen by it.
    keys = [dataset.pk for dataset in (dataset_a, dataset_b) if dataset]
    for dataset in Dataset.objects.select_for_update(no_key=True).filter(pk__in=keys):
        if dataset.status == Dataset.Status.FAILED:
            raise InputError(dataset.job.error)
    project = Project.objects.create(
        name=name,
        dataset_a=dataset_a,
        dataset_b=dataset_b,
        spec=spec.to_dict(),
        seed=seed,
        created_by=by,
    )
    project.memberships.create(user=by, role=Membership.Role.SUPERVISOR)
    fit_when_read(project=project)
    return project


def fit_when_read(*, project: Project) -> None:
    project = locked(project)
    if all(dataset.records for dataset in project.datasets) and latest_job(project.pk) is None:
        jobs.enqueue(kind=Job.Kind.FIT, subject=project.pk)


@transaction.atomic
def cancel_job(*, project: Project) -> None:
    if latest_job(locked(project).pk) is None:
        # Its files are still being read. A cancelled fit keeps one from starting after them.
        Job.objects.create(kind=Job.Kind.FIT, subject=project.pk)
    jobs.cancel(subject=project.pk)


@transaction.atomic
def retry_job(*, project: Project) -> None:
    project = locked(project)
    job = current_job(project)
    if job is None or not job.error:
        return
    if job.kind == Job.Kind.READ:
        again = jobs.enqueue(kind=Job.Kind.READ, subject=job.subject)
        Dataset.objects.filter(pk=job.subject).update(job=again)
    elif job.kind == Job.Kind.FIT:
        Job.objects.filter(subject=project.pk).delete()
        fit_when_read(project=project)
    else:
        jobs.enqueue(kind=Job.Kind(job.kind), subject=project.pk)


@transaction.atomic
def set_rules(*, project: Project, rules: ReviewRules) -> None:
    """A review that ended by itself is judged afresh under the new rules."""
    project = locked(project)
    if rules != project.rules and project.ending != Project.Ending.STOPPED:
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
    project.queue.filter(purpose=Purpose.REVIEW).delete()
    refit_if_due(project=project)


@transaction.atomic
def resume_review(*, project: Project, verdicts: int) -> None:
    """Go on for at least this many verdicts, whatever the stop rule says."""
    project = locked(project)
    project.ending = ""
    project.save()
    rules, until = project.rules, len(verdicts_in_force(project)) + verdicts
    budget = None if rules.budget is None else max(rules.budget, until)
    set_rules(project=project, rules=replace(rules, min_verdicts=until, budget=budget))
    job = latest_job(project.pk)
    if project.rounds.exists() and not (job and job.is_active):
        jobs.enqueue(kind=Job.Kind.REFIT, subject=project.pk)
