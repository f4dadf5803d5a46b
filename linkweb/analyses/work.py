"""What the worker does for an analysis."""

from functools import partial
from uuid import UUID

from linkage_core import Dataset, InputError, read_dataset
from linkage_core.base.progress import Progress, part
from linkage_core.exporting import FORMATS
from linkweb.analyses.models import Analysis
from linkweb.analyses.questions import Question, about_links, about_table
from linkweb.common.values import plain
from linkweb.datasets.queries import load_dataset
from linkweb.exports.actions import awaited_round
from linkweb.jobs.runner import Publish
from linkweb.quality.queries import judged_sample
from linkweb.runs.loading import round_run
from linkweb.runs.queries import round_datasets
from linkweb.storage.files import local_copy, store
from linkweb.verdicts.queries import REAL_WORK


def analysis(analysis_id: UUID, progress: Progress) -> Publish:
    own = Analysis.objects.filter(pk=analysis_id)
    if (asked := own.first()) is None:
        raise InputError("The project has been deleted.")
    project, question, number = asked.project, Question.from_dict(asked.question), None
    progress("Loading", 0)
    if question.kind == "classify":
        table = _table(asked)
        progress("Classifying", 0.2)
        answer = about_table(question, table)
    else:
        round_ = awaited_round(project=project, purposes=REAL_WORK, progress=progress)
        own.update(round=round_.number)  # Pruning spares the round from now on.
        datasets = [load_dataset(dataset) for dataset in round_datasets(round_) if question.outcome]
        run, number = round_run(round_), round_.number
        answer = about_links(question, run, datasets, judged_sample(round_), part(progress, 0, 0.9))
    progress("Writing the result", 0.9)
    file = ""
    if answer.tables is not None:
        chunks = FORMATS[question.format].chunks(answer.tables)
        file = store(asked.folder, f".{question.format}", lambda out: out.writelines(chunks))

    return partial(own.update, round=number, result=plain(answer.result), file=file)


def _table(asked: Analysis) -> Dataset:
    if asked.table:
        return load_dataset(asked.project.datasets[asked.project.position_of(asked.table)])
    with local_copy(asked.upload) as path:
        return read_dataset(path, name=asked.upload_name)
