"""What the workers do. Each function does the slow part and returns the step that publishes it."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from uuid import UUID

from linkage_core import Run, Spec
from linkage_core.base.progress import Progress, part
from linkage_core.base.resources import granted, in_parallel
from linkage_core.linkage.entities.table import Entities
from linkage_core.linkage.pipeline import link_planned, plan_linkage
from linkage_core.planning.linkage_plan import LinkagePlan
from linkage_core.planning.preview import preview_spec
from linkage_core.reading import read_datasets
from linkweb.common.values import plain
from linkweb.datasets.models import Dataset
from linkweb.datasets.queries import load_dataset
from linkweb.datasets.work import read_upload
from linkweb.jobs.runner import NotYet, Publish
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.quality.actions import draft_audit
from linkweb.quality.models import Audit
from linkweb.quality.sample import sorted_verdicts
from linkweb.review.actions.cataloguing import store_catalogue
from linkweb.review.actions.configuring import withhold_renamed
from linkweb.review.actions.queueing import draft_queue, refit_if_due
from linkweb.runs.actions import draft_entities, draft_fit, draft_round, store_plan
from linkweb.runs.distribution import compare_partitions
from linkweb.runs.loading import forget_runs, keep_run, load_run
from linkweb.runs.models import Fit
from linkweb.runs.queries import required_round
from linkweb.verdicts.models import Source
from linkweb.verdicts.queries import newest_verdict
from linkweb.workflow.actions.rereading import discard_results, take_new_records
from linkweb.workflow.models import Setup
from linkweb.workflow.queries import is_adding_batch, projects_on


def read(dataset_id: UUID, progress: Progress) -> Publish:
    reading = read_upload(dataset_id, progress)

    def publish() -> None:
        before = Dataset.objects.get(pk=dataset_id)
        for project in projects_on(dataset_id) if reading.displaces_records else ():
            discard_results(project=project, dataset=before)
        reading.publish()
        after = Dataset.objects.get(pk=dataset_id)
        for project in projects_on(dataset_id):
            take_new_records(project=project, is_first=not before.records)
            withhold_renamed(project=project, before=before.columns, after=after.columns)

    return publish


def plan(setup_id: UUID, progress: Progress) -> Publish:
    setup = Setup.objects.get(pk=setup_id)
    spec = Spec.from_dict(setup.draft)
    datasets = read_datasets([load_dataset(d) for d in setup.project.datasets], spec)
    preview = plain(preview_spec(datasets, spec, progress))
    return partial(Setup.objects.filter(pk=setup_id).update, preview=preview)


def fit(project_id: UUID, progress: Progress) -> Publish:
    # Asked before the project is read, since a batch that ends gives it another dataset.
    if is_adding_batch(project_id):
        raise NotYet("Waiting for a batch to be added")
    project = Project.objects.get(pk=project_id)
    spec = Spec.from_dict(project.spec)
    forget_runs()
    stored: dict[str, Future[str]] = {}

    def plan_and_store(planning: Progress) -> LinkagePlan:
        planning("Reading", 0)
        datasets = read_datasets(in_parallel(load_dataset, project.datasets), spec)
        planned = plan_linkage(*datasets, spec=spec, seed=project.seed, progress=planning)
        fields = planned.spec.fields, planned.fields
        stored["catalogue"] = aside.submit(store_catalogue, project, datasets, *fields)
        stored["plan"] = aside.submit(store_plan, project=project, plan=planned)
        if granted().threads == 1 or granted().memory_gb:
            stored["plan"].result()
        return planned

    with ThreadPoolExecutor(1) as aside:
        compare = partial(compare_partitions, project)
        run = link_planned(plan_and_store, compare, part(progress, 0, 0.9))
    new_fit = draft_fit(project=project, run=run, plan=stored["plan"].result())
    return new_round(project, new_fit, run, part(progress, 0.9, 1), stored["catalogue"].result())


def refit(project_id: UUID, progress: Progress) -> Publish:
    project = Project.objects.get(pk=project_id)
    stored_fit = required_round(project).fit
    forget_runs(but=stored_fit)
    return new_round(project, stored_fit, load_run(stored_fit), progress)


def new_round(
    project: Project,
    stored_fit: Fit,
    first: Run,
    progress: Progress,
    catalogue: str = "",
    draws: Sequence[Audit] = (),
    entities: Entities | None = None,
) -> Publish:
    """The round, queue and audit that the verdicts give. A new fit is saved with its round.

    `catalogue` is what `store_catalogue` gave for a new fit. Without it, one is made if need be.
    `draws` are additions to the audit that the caller saves before the round is published.
    The entities keep the ids that they have in `entities`, by default those of the latest round.
    """
    progress("Taking in the verdicts", 0.1)
    last_verdict = newest_verdict(project)
    verdicts = sorted_verdicts(project, last_verdict)
    run = verdicts.refit(first, project)
    progress("Choosing pairs for review", 0.6)
    round_ = draft_round(fit=stored_fit, run=run, last_verdict=last_verdict)
    settle_entities = draft_entities(round_=round_, run=run, earlier=entities)
    publish_queue = draft_queue(
        project=project,
        unaided=run.unaided,
        last_verdict=last_verdict,
        settled=verdicts.overridden,
        catalogue=catalogue,
    )
    publish_audit = draft_audit(
        project=project, run=run, round_=round_, verdicts=verdicts, added=draws
    )
    if stored_fit.pk:
        keep_run(round_, run)

    def publish() -> None:
        current = locked(project)
        settle_entities()
        stored_fit.save()
        round_.number = current.rounds.count()
        round_.save()
        # While this round was worked out, the rules or verdicts that end review may have gone.
        withdrawn = current.verdicts.filter(pk__gt=last_verdict, source=Source.WITHDRAWAL)
        if current.rules == run.spec.review and not withdrawn.exists():
            current.ending = current.ending or round_.summary["stop_reason"] or ""
            current.save()
        publish_queue()
        publish_audit()
        refit_if_due(project=current)

    return publish
