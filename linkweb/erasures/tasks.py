from linkweb.celery import app
from linkweb.erasures import work
from linkweb.jobs import runner


@app.task(name="erasure")
def erasure(job_id: int, attempt: int) -> None:
    runner.run(job_id, attempt, work.erase)
