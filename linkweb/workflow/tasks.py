from linkweb.celery import app
from linkweb.jobs import runner
from linkweb.runs.spreading import compare_offered
from linkweb.workflow import work


@app.task(name="read")
def read(job_id: int, attempt: int) -> None:
    runner.run(job_id, attempt, work.read)


@app.task(name="plan")
def plan(job_id: int, attempt: int) -> None:
    runner.run(job_id, attempt, work.plan)


@app.task(name="fit")
def fit(job_id: int, attempt: int) -> None:
    runner.run(job_id, attempt, work.fit)


@app.task(name="partition")
def partition(job_id: int, attempt: int) -> None:
    runner.run(job_id, attempt, compare_offered)


@app.task(name="refit")
def refit(job_id: int, attempt: int) -> None:
    runner.run(job_id, attempt, work.refit)
