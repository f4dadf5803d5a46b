"""Run one attempt at a job. Every write is conditional on that attempt still being the job's."""

import logging
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from linkage_core import InputError
from linkage_core.progress import Progress
from linkage_core.resources import resources
from linkweb.jobs.models import Job

Publish = Callable[[], object]
Work = Callable[[UUID, Progress], Publish]
"""Does the slow part, and returns the quick step that makes its result visible."""

HEARTBEAT_SECONDS = 5
REPORT_SECONDS = 0.4

logger = logging.getLogger(__name__)


class Superseded(Exception):
    """The job was cancelled, or given to another worker."""


def run(job_id: int, attempt: int, work: Work) -> None:
    this_attempt = Job.objects.filter(pk=job_id, attempt=attempt)
    queued = this_attempt.filter(state=Job.State.QUEUED)
    if not queued.update(state=Job.State.RUNNING, heard_at=timezone.now()):
        return
    mine = this_attempt.filter(state=Job.State.RUNNING)
    try:
        with _heartbeat(mine), resources(settings.FIT_THREADS, settings.MEMORY_GB):
            publish = work(Job.objects.get(pk=job_id).subject, _reporter(mine))
            with transaction.atomic():
                if mine.update(state=Job.State.DONE, progress=1, stage="Done"):
                    publish()
    except Superseded:
        pass
    except Exception as error:
        mine.update(state=Job.State.FAILED, error=_explain(error, job_id))


def _explain(error: Exception, job_id: int) -> str:
    if isinstance(error, InputError):
        return str(error)
    # An exception's own text may quote a record, so only its type and place are logged.
    place = "".join(traceback.format_tb(error.__traceback__))
    logger.error("Job %s failed with %s at\n%s", job_id, type(error).__name__, place)
    if isinstance(error, MemoryError):
        return "The worker ran out of memory. Give it more, or lower pair_budget in the spec."
    if isinstance(error, OSError):
        return f"A file could not be read or written ({error.strerror}). Mend that, and retry."
    return (
        f"The job failed unexpectedly ({type(error).__name__}). Try again; if it fails again, "
        f"ask your administrator to look for job {job_id} in the worker's log."
    )


def _reporter(mine: QuerySet[Job]) -> Progress:
    last_stage, last_time = "", 0.0

    def report(stage: str, done: float) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() - last_time > REPORT_SECONDS:
            last_stage, last_time = stage, time.monotonic()
            if not mine.update(stage=stage, progress=done, heard_at=timezone.now()):
                raise Superseded

    return report


@contextmanager
def _heartbeat(mine: QuerySet[Job]) -> Iterator[None]:
    stopped = threading.Event()

    def beat() -> None:
        while not stopped.wait(HEARTBEAT_SECONDS):
            with suppress(DatabaseError):
                mine.update(heard_at=timezone.now())
            connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
