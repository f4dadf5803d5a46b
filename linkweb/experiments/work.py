"""What the workers do for a comparison, and for a posterior."""

from uuid import UUID

import msgspec

from linkage_core import Dataset, InputError, Run
from linkage_core.base.progress import Progress, part
from linkage_core.experiments import Design
from linkage_core.experiments.design import Levels
from linkage_core.experiments.ranking import Outcome
from linkage_core.experiments.standards import Audit, Standard, Truth
from linkage_core.experiments.trials import fit_trial, judge_reference, judge_trial
from linkage_core.exporting import csv_chunks
from linkage_core.models.bayesian import describe_posterior, posterior_mode
from linkage_core.reading import read_table
from linkweb.datasets.queries import load_dataset
from linkweb.experiments.actions import enqueue_trial
from linkweb.experiments.models import Experiment, Trial
from linkweb.jobs.runner import Publish
from linkweb.runs.loading import round_run
from linkweb.runs.models import WorkerQuery
from linkweb.runs.queries import round_datasets
from linkweb.storage.files import load_table, local_copy, store


def run_trial(trial_id: UUID, progress: Progress) -> Publish:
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
            enqueue_trial(waiting)

    return publish


def _fit_and_judge(
    experiment: Experiment, reference: Run, levels: Levels, progress: Progress
) -> list[Outcome]:
    def datasets() -> list[Dataset]:
        return [load_dataset(dataset) for dataset in round_datasets(experiment.round)]

    verdicts = load_table(experiment.verdicts_file) if experiment.verdicts_file else None
    run, seconds = fit_trial(reference, levels, datasets, verdicts, part(progress, 0.05, 0.9))
    progress("Judging the links", 0.9)
    cuts = Design.from_dict(experiment.design).cuts
    return judge_trial(run, seconds, levels, cuts, _standard(experiment, reference))


def _standard(experiment: Experiment, reference: Run) -> Standard:
    if experiment.standard == Experiment.Standard.AUDIT:
        return Audit(reference, load_table(experiment.standard_file))
    with local_copy(experiment.standard_file) as path:
        return Truth(reference, read_table(path, experiment.truth_name))


def read_posterior(query: WorkerQuery, progress: Progress) -> object:
    progress("Reading the chains", 0.1)
    run, project = round_run(query.round), query.round.project
    if not query.question["mode"]:
        has_blocks = run.spec.method == "hierarchical-bayes"
        return describe_posterior(
            run, *map(load_dataset, round_datasets(query.round) if has_blocks else [])
        )
    chunks = csv_chunks([posterior_mode(run)])
    query.file = store(f"projects/{project.pk}/exports", ".csv", lambda f: f.writelines(chunks))
    return {"filename": project.file_name("mode.csv"), "content_type": "text/csv; charset=utf-8"}
