from linkweb.batches import work
from linkweb.celery import app
from linkweb.jobs import runner


@app.task(name="batch")
def batch(job_id: int, attempt: int) -> None:
    runner.run(job_id, attempt, work.batch)


@app.task(name="index")
def index(job_id: int, attempt: int) -> None:
    runner.run(job_id, attempt, work.index)
