from collections.abc import Iterator

import pandas as pd

from linkage_core.base.progress import Progress
from linkage_core.exporting import FORMATS
from linkweb.celery import app
from linkweb.exports.columns import only_columns
from linkweb.exports.queries import TABLES, expected_rows
from linkweb.runs import worker_queries
from linkweb.runs.models import WorkerQuery
from linkweb.storage.files import store


@app.task(name="export")
def export(job_id: int, attempt: int) -> None:
    worker_queries.answer(job_id, attempt, _write)


def _write(query: WorkerQuery, progress: Progress) -> dict[str, str]:
    round_, name, suffix = query.round, query.question["table"], query.question["suffix"]

    def tables() -> Iterator[pd.DataFrame]:
        progress("Reading the records", 0)
        done, rows = 0, max(expected_rows(round_, name), 1)
        whole = TABLES[name](round_, **query.question.get("rule", {}))
        for table in only_columns(whole, query.question.get("columns", [])):
            progress("Writing the file", 0.05 + 0.9 * min(done / rows, 1))
            done += len(table)
            yield table

    chunks = FORMATS[suffix].chunks(tables())
    folder = f"projects/{round_.project_id}/exports"
    query.file = store(folder, f".{suffix}", lambda file: file.writelines(chunks))
    return {
        "filename": round_.project.file_name(f"{name}.{suffix}"),
        "content_type": FORMATS[suffix].media_type,
    }
