from linkweb.analyses import work
from linkweb.celery import app
from linkweb.jobs import runner


@app.task(name="analysis")
def analysis(job_id: int, attempt: int) -> None:
    runner.run(job_id, attempt, work.analysis)
