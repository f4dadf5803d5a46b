from linkweb.celery import app
from linkweb.entities import work
from linkweb.runs import worker_queries


@app.task(name="entity")
def entity(job_id: int, attempt: int) -> None:
    worker_queries.answer(job_id, attempt, work.answer)
