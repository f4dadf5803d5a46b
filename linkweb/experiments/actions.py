from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

import msgspec
import pandas as pd
from django.core.files import File
from django.db import transaction

from linkage_core import Dataset, InputError, Run
from linkage_core.experiments import Design
from linkage_core.experiments.design import Levels
from linkage_core.experiments.ranking import Outcome
from linkage_core.experiments.standards import Audit, Standard, Truth, check_audited
from linkage_core.experiments.trials import fit_trial, judge_reference, judge_trial
from linkage_core.progress import Progress, part
from linkage_core.reading import read_table
from linkage_core.reading.limits import check_size
from linkweb.datasets.actions import local_copy
from linkweb.datasets.queries import load_dataset
from linkweb.experiments.models import Experiment, Trial
from linkweb.experiments.queries import spec_of
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.jobs.runner import Publish
from linkweb.projects.models import Project
from linkweb.quality.queries import audit_progress, audit_table
from linkweb.runs.queries import required_round, round_run
from linkweb.storage.files import discard, open_stored, store
from linkweb.trail.actions import Kind, record
from linkweb.verdicts.queries import verdicts_in_force


def start_experiment(
    *, project: Project, design: Design, truth: "File[Any] | None", use_verdicts: bool
) -> Experiment:
    """Without a truth file the audit judges, with the verdicts that it has now."""
    round_ = required_round(project)
    trials = design.trials(spec_of(round_))
    experiment = Experiment(project=project, round=round_, design=design.to_dict())
    keep = partial(store, experiment.folder)
    if truth:
        experiment.standard = Experiment.Standard.TRUTH
        experiment.truth_name = Path(truth.name or "truth").name[-255:]
        check_size(truth.size, experiment.truth_name)
        experiment.standard_file = keep("", lambda file: file.writelines(truth.chunks()))
    else:
        check_audited(audit_progress(project).answered)
        experiment.standard = Experiment.Standard.AUDIT
        experiment.standard_file = keep(".parquet", audit_table(project).to_parquet)
    if use_verdicts and len(verdicts := verdicts_in_force(project)):
        experiment.verdicts_file = keep(".parquet", verdicts.to_parquet)
    with transaction.atomic():
        experiment.save()
        reference, *_ = Trial.objects.bulk_create(
            Trial(experiment=experiment, number=number, levels=list(levels.items()))
            for number, levels in enumerate([{}, *trials])
        )
        # The others follow once the standard has proved usable.
        _enqueue(reference)
        record(Kind.WORK, "Started a comparison of methods", project=project.pk, fits=len(trials))
    return experiment


def _enqueue(trial: Trial) -> None:
    trial.job = jobs.enqueue(kind=Job.Kind.EXPERIMENT, subject=trial.pk)
    trial.save(update_fields=["job"])


@transaction.atomic
def stop_experiment(*, experiment: Experiment) -> None:
    """The trials that have ended stay."""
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


def run_trial(trial_id: UUID, progress: Progress) -> Publish:
    """In a worker."""
    if (trial := Trial.objects.filter(pk=trial_id).first()) is None:
        raise InputError("The comparison was deleted.")
    experiment = trial.experiment
    progress("Loading the project’s links", 0)
    reference = round_run(experiment.round)
    if trial.number:
        outcomes = _fit_and_judge(experiment, reference, dict(trial.levels), progress)
    else:
        outcomes = [judge_reference(reference, _standard(experiment, reference))]

    def publish() -> None:
        Trial.objects.filter(pk=trial_id).update(outcomes=msgspec.json.encode(outcomes))
        for waiting in Trial.objects.filter(experiment=experiment, job=None):
            _enqueue(waiting)

    return publish


def _fit_and_judge(
    experiment: Experiment, reference: Run, levels: Levels, progress: Progress
) -> list[Outcome]:
    def datasets() -> list[Dataset]:
        return [load_dataset(dataset) for dataset in experiment.project.datasets]

    verdicts = _stored_table(experiment.verdicts_file) if experiment.verdicts_file else None
    run, seconds = fit_trial(reference, levels, datasets, verdicts, part(progress, 0.05, 0.9))
    progress("Judging the links", 0.9)
    cuts = Design.from_dict(experiment.design).cuts
    return judge_trial(run, seconds, levels, cuts, _standard(experiment, reference))


def _standard(experiment: Experiment, reference: Run) -> Standard:
    if experiment.standard == Experiment.Standard.AUDIT:
        return Audit(reference, _stored_table(experiment.standard_file))
    with local_copy(experiment.standard_file) as path:
        return Truth(reference, read_table(path, experiment.truth_name))


def _stored_table(name: str) -> pd.DataFrame:
    with open_stored(name) as file:
        return pd.read_parquet(file)
