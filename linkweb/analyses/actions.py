from collections.abc import Sequence
from typing import Any

from django.core.files import File
from django.db import transaction

from linkage_core import InputError
from linkweb.accounts.models import User
from linkweb.analyses.models import Analysis
from linkweb.analyses.queries import stand_in
from linkweb.analyses.questions import Question, check_question
from linkweb.common.values import refuse_nul
from linkweb.datasets.models import Dataset
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.projects.models import Project
from linkweb.runs.queries import required_round
from linkweb.storage.files import discard, store_upload, upload_name
from linkweb.trail.actions import Kind, record


def start_analysis(
    *,
    project: Project,
    question: Question,
    table: str = "",
    file: "File[Any] | None" = None,
    by: User,
) -> Analysis:
    """The classifier reads one of the project's files, `table`, or else an uploaded `file`."""
    refuse_nul(question)
    if bool(table) + bool(file) != (question.kind == "classify"):
        raise InputError(
            "The classifier takes one table: a source’s letter, or else an uploaded file. "
            "The other analyses take neither."
        )
    analysis = Analysis(project=project, question=question.to_dict(), table=table, created_by=by)
    datasets: Sequence[Dataset] = [] if file else project.datasets
    spec = None
    if table:
        datasets = [project.datasets[project.position_of(table)]]
    elif not file:
        spec = required_round(project).fit.completed_spec
    check_question(question, [stand_in(dataset) for dataset in datasets], spec)
    if file:
        analysis.upload_name = upload_name(file)
        analysis.upload = store_upload(analysis.folder, file)
    with transaction.atomic():
        analysis.save()
        jobs.enqueue(kind=Job.Kind.ANALYSIS, subject=analysis.pk)
        record(Kind.WORK, "Started an analysis", project=project.pk, by=by, kind=question.kind)
    return analysis


@transaction.atomic
def delete_analysis(*, analysis: Analysis) -> None:
    """It also stops one that is being worked on."""
    jobs.forget(subject=analysis.pk)
    discard(analysis.folder)
    analysis.delete()
    record(Kind.WORK, "Deleted an analysis", project=analysis.project_id, kind=analysis.kind)
