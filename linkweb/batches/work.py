"""What the workers do. Each function does the slow part and returns the step that publishes it."""

from functools import partial
from uuid import UUID

import msgspec

from linkage_core import InputError, Run
from linkage_core.base.progress import Progress, part
from linkage_core.linkage.batches.admitting import BatchOptions
from linkage_core.linkage.entities.table import Entities
from linkage_core.linkage.registry import Registry
from linkage_core.linkage.search.index import write_index
from linkage_core.linkage.upgrading import with_cleaners
from linkage_core.planning.linkage_plan import LinkagePlan
from linkage_core.reading import read_datasets
from linkweb.batches.actions import ask_for_index
from linkweb.batches.models import Batch, SearchIndex
from linkweb.common.values import plain
from linkweb.datasets.actions import delete_dataset
from linkweb.datasets.queries import load_dataset
from linkweb.datasets.work import draft_grown, save_grown
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.jobs.runner import Publish
from linkweb.projects.actions import replace_source
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.quality.actions import keep_sample
from linkweb.quality.models import Audit
from linkweb.quality.sample import current_sample, sorted_verdicts
from linkweb.review.actions.cataloguing import store_catalogue
from linkweb.runs.actions import draft_fit
from linkweb.runs.loading import forget_runs, load_fit_plan, load_run
from linkweb.runs.queries import required_round
from linkweb.storage.files import local_copy, store
from linkweb.verdicts.queries import newest_verdict
from linkweb.workflow.actions.setup import drop_preview
from linkweb.workflow.queries import projects_on
from linkweb.workflow.work import new_round


def batch(batch_id: UUID, progress: Progress) -> Publish:
    sent = Batch.objects.get(pk=batch_id)
    project, side = sent.project, "ab".index(sent.to)
    basis, old_fit = _basis(project), required_round(project).fit
    progress("Opening the project", 0)
    forget_runs(but=old_fit)
    verdicts = sorted_verdicts(project)
    before = load_run(old_fit).refit(verdicts.review, project.rules).with_audit(verdicts.audit)
    stored = _registry(project, before, load_fit_plan(old_fit))
    grown = _grow(sent, stored, part(progress, 0.1, 0.75))
    run = grown.run

    progress("Storing the records", 0.75)
    old = project.datasets[side]
    dataset = draft_grown(key=sent.dataset_key, stored=old, grown=grown.datasets[side], by=sent.by)
    ahead = project.with_datasets([dataset if d == old else d for d in project.datasets])
    ahead.ending = ""
    fit = draft_fit(project=project, run=run, plan=grown.plan)
    in_order = {name: each.reordered(run.roster.numbers) for name, each in grown.fields.items()}
    catalogue = store_catalogue(project, grown.datasets, run.spec.fields, in_order)
    draws = _draft_audit(sent, grown)
    publish_round = new_round(ahead, fit, run, part(progress, 0.8, 1), catalogue, draws)
    renamed = store(f"batches/{sent.pk}", ".parquet", grown.renamed.to_parquet)
    assert grown.effects
    files = {
        "renamed_file": renamed,
        "links_file": store(f"batches/{sent.pk}", ".parquet", grown.effects.links.to_parquet),
    }

    def publish() -> None:
        # A refit that is under way knows nothing of the batch, and must not come after it.
        # One that is publishing holds its job and waits for the project, so the job comes first.
        list(Job.objects.select_for_update().filter(subject=project.pk))
        current = locked(project)
        if _basis(current) != basis:
            again = jobs.enqueue(kind=Job.Kind.BATCH, subject=sent.pk)
            Batch.objects.filter(pk=sent.pk).update(job=again)
            return
        Job.objects.filter(subject=project.pk, kind=Job.Kind.REFIT).delete()
        save_grown(dataset=dataset)
        replace_source(project=current, source=side, dataset=dataset)
        current.ending = ""
        current.save()
        for audit in draws:
            audit.drawn_in = required_round(current)
            audit.save()
        publish_round()
        drop_preview(current)
        Batch.objects.filter(pk=sent.pk).update(changes=plain(grown.changes), **files)
        jobs.wake(subject=project.pk)
        if SearchIndex.objects.filter(fit__project=project).exists():
            ask_for_index(fit=fit)
        if old.batch_starts and not projects_on(old.pk).exists():
            delete_dataset(dataset=old)

    return publish


def _basis(project: Project) -> tuple[object, ...]:
    """What a batch is worked out from. If it changes meanwhile, the batch starts again."""
    drawn = project.audits.exclude(sample_file="").values_list("pk", "is_stopped")
    records = [dataset.records for dataset in project.datasets]
    return project.rounds.values("fit").last(), records, project.ending, drawn.last()


def _registry(project: Project, run: Run, plan: LinkagePlan) -> Registry:
    datasets = read_datasets([load_dataset(dataset) for dataset in project.datasets], run.spec)
    starts = tuple(tuple(dataset.batch_starts) for dataset in project.datasets)
    fields, entities = with_cleaners(plan.fields, datasets), Entities.of(run.roster, run.link_keys)
    return Registry(run, tuple(datasets), fields, starts, entities)


def _grow(sent: Batch, registry: Registry, progress: Progress) -> Registry:
    project, options = sent.project, BatchOptions.from_dict(sent.terms)
    with local_copy(sent.upload) as path:
        return registry.add(
            path,
            sent.to,
            **msgspec.structs.asdict(options),
            name=sent.name,
            review_ended=bool(project.ending),
            progress=progress,
        )


def _draft_audit(sent: Batch, grown: Registry) -> list[Audit]:
    """The draw that extends the audit to the new records, unless the audit was stopped."""
    project = sent.project
    last_draw = project.audits.exclude(sample_file="").last()
    if last_draw is None or last_draw.is_stopped:
        return []
    sample = grown.extend_audit(current_sample(project).drop(columns="drawn_after"), project.seed)
    if sample.empty:
        return []
    audit = Audit(project=project, asked_by=sent.by)
    keep_sample(audit, sample, newest_verdict(project))
    return [audit]


def index(index_id: UUID, progress: Progress) -> Publish:
    fit = SearchIndex.objects.get(pk=index_id).fit
    progress("Opening the project", 0)
    registry = _registry(fit.project, load_run(fit), load_fit_plan(fit))
    if sum(map(len, registry.datasets)) != sum(registry.run.evidence.sources.sizes):
        raise InputError("A batch was added meanwhile. Search again.")
    write = partial(write_index, registry.run, registry.datasets, registry.fields)
    file = store(f"batches/{index_id}", ".arrows", lambda out: write(out, part(progress, 0.2, 1)))
    return partial(SearchIndex.objects.filter(pk=index_id).update, file=file)
