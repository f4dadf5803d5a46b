from linkage_core.exporting import csv_chunks
from linkage_core.progress import Progress
from linkweb.celery import app
from linkweb.datasets.queries import load_dataset
from linkweb.experiments.actions import run_trial
from linkweb.exports.queries import file_name
from linkweb.jobs import runner
from linkweb.runs import inquiries
from linkweb.runs.models import Inquiry
from linkweb.runs.queries import round_run
from linkweb.storage.files import store


@app.task(name="experiment")
def experiment(job_id: int, attempt: int) -> None:
    runner.run(job_id, attempt, run_trial)


@app.task(name="posterior")
def posterior(job_id: int, attempt: int) -> None:
    inquiries.answer(job_id, attempt, _describe)


def _describe(inquiry: Inquiry, progress: Progress) -> object:
    from linkage_core.models.bayesian import describe_posterior, posterior_mode

    progress("Reading the chains", 0.1)
    run, project = round_run(inquiry.round), inquiry.round.project
    if not inquiry.question["mode"]:
        has_blocks = run.spec.method == "hierarchical-bayes"
        return describe_posterior(run, *map(load_dataset, project.datasets if has_blocks else []))
    chunks = csv_chunks([posterior_mode(run)])
    inquiry.file = store(f"projects/{project.pk}/exports", ".csv", lambda f: f.writelines(chunks))
    return {"filename": file_name(project, "mode.csv"), "content_type": "text/csv; charset=utf-8"}
