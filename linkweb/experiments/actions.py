from functools import partial
from typing import Any

from django.core.files import File
from django.db import transaction

from linkage_core.experiments import Design
from linkage_core.experiments.standards import check_audited
from linkage_core.models import check_method
from linkweb.experiments.models import Experiment, Trial
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.projects.models import Project
from linkweb.quality.sample import current_sample, sorted_verdicts, with_verdicts
from linkweb.runs.queries import required_round
from linkweb.storage.files import discard, store, store_upload, upload_name
from linkweb.trail.actions import Kind, record


def start_experiment(
    *, project: Project, design: Design, truth: "File[Any] | None", use_verdicts: bool
) -> Experiment:
    """Start a comparison of methods, judged by a truth file or else by the audit so far."""
    round_ = required_round(project)
    for method in design.methods if project.has_many_sources else ():
        check_method(method, len(project.datasets))
    trials = design.trials(round_.fit.completed_spec)
    experiment = Experiment(project=project, round=round_, design=design.to_dict())
    keep = partial(store, experiment.folder)
    sample = current_sample(project)
    verdicts = sorted_verdicts(project, sample=sample)
    if truth:
        experiment.standard = Experiment.Standard.TRUTH
        experiment.truth_name = upload_name(truth)
        experiment.standard_file = store_upload(experiment.folder, truth)
    else:
        judged = with_verdicts(sample, verdicts.counted)
        check_audited(judged.dropna(subset="verdict")["task"].nunique())
        experiment.standard = Experiment.Standard.AUDIT
        experiment.standard_file = keep(".parquet", judged.to_parquet)
    if use_verdicts and len(verdicts.review):
        experiment.verdicts_file = keep(".parquet", verdicts.review.to_parquet)
    with transaction.atomic():
        experiment.save()
        reference, *_ = Trial.objects.bulk_create(
            Trial(experiment=experiment, number=number, levels=list(levels.items()))
            for number, levels in enumerate([{}, *trials])
        )
        # The others follow once the standard has proved usable.
        enqueue_trial(reference)
        record(Kind.WORK, "Started a comparison of methods", project=project.pk, fits=len(trials))
    return experiment


def enqueue_trial(trial: Trial) -> None:
    trial.job = jobs.enqueue(kind=Job.Kind.EXPERIMENT, subject=trial.pk)
    trial.save(update_fields=["job"])


@transaction.atomic
def stop_experiment(*, experiment: Experiment) -> None:
    """Cancel the remaining trials. Those that have ended stay."""
    # Trial 0 comes first, so that if it is just starting the others, they are cancelled too.
    for key in experiment.trials.values_list("pk", flat=True):
        jobs.cancel(subject=key)
    record(Kind.WORK, "Stopped a comparison of methods", project=experiment.project_id)


@transaction.atomic
def delete_experiment(*, experiment: Experiment) -> None:
    for key in experiment.trials.values_list("pk", flat=True):
        jobs.forget(subject=key)
    discard(experiment.folder)
    experiment.delete()
    record(Kind.WORK, "Deleted a comparison of methods", project=experiment.project_id)
