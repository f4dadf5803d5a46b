from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

import msgspec
from django.shortcuts import get_object_or_404

from linkage_core import InputError
from linkage_core.experiments import Design, Results
from linkage_core.experiments.ranking import Outcome, Refusal, StandardName, rank
from linkweb.experiments.models import Experiment
from linkweb.jobs.models import Job
from linkweb.projects.models import Project
from linkweb.runs.models import Round
from linkweb.workflow.queries import SAMPLERS


@dataclass(frozen=True)
class State:
    id: UUID
    created_at: datetime
    round: int
    design: Design
    standard: StandardName
    truth_name: str
    uses_verdicts: bool
    status: Literal["running", "done", "stopped", "failed"]
    error: str
    fits: int
    fits_ended: int
    stage: str
    progress: float


@dataclass(frozen=True)
class Report(State):
    results: Results
    """Of the trials that have ended. The analyses of variance come when all have."""


def find_experiment(project: Project, key: UUID) -> Experiment:
    return get_object_or_404(project.experiments, pk=key)


def state_of(experiment: Experiment) -> State:
    jobs = [trial.job for trial in experiment.trials.select_related("job").defer("outcomes")]
    started = [job for job in jobs if job]
    active = sorted((job for job in started if job.is_active), key=lambda job: -job.progress)
    error = started[0].error if started[0].state == Job.State.FAILED else ""
    is_stopped = any(job.state == Job.State.CANCELLED for job in started)
    return State(
        id=experiment.pk,
        created_at=experiment.created_at,
        round=experiment.round.number,
        design=Design.from_dict(experiment.design),
        standard="truth" if experiment.standard == "truth" else "audit",
        truth_name=experiment.truth_name,
        uses_verdicts=bool(experiment.verdicts_file),
        status="running" if active else "failed" if error else "stopped" if is_stopped else "done",
        error=error,
        fits=len(jobs) - 1,
        fits_ended=sum(job.state in (Job.State.DONE, Job.State.FAILED) for job in started[1:]),
        stage=active[0].stage if active else "",
        progress=sum(job.progress if job.is_active else 1 for job in started) / len(jobs),
    )


def report(experiment: Experiment) -> Report:
    now, outcomes, refusals = state_of(experiment), [], []
    for trial in experiment.trials.select_related("job"):
        if trial.outcomes:
            outcomes += msgspec.json.decode(trial.outcomes, type=list[Outcome])
        elif trial.number and trial.job and trial.job.state == Job.State.FAILED:
            refusals.append(Refusal(dict(trial.levels), trial.job.error))
    results = rank(now.standard, outcomes, refusals, with_analyses=now.status == "done")
    return Report(**vars(now), results=results)


def has_posterior(round_: Round) -> bool:
    return round_.fit.spec.get("method") in SAMPLERS


def posterior_question(round_: Round, *, mode: bool) -> dict[str, bool]:
    if not has_posterior(round_):
        raise InputError(
            f"This project’s method draws no posterior. Choose {' or '.join(SAMPLERS)} for it."
        )
    return {"mode": mode}
