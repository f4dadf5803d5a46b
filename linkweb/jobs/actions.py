from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from linkweb.celery import app
from linkweb.jobs.models import Crew, Job

SILENCE = timedelta(seconds=45)
MOST_ATTEMPTS = 3
KEEPS_CRASHING = (
    f"The worker stopped {MOST_ATTEMPTS} times during this job, most likely for lack of memory. "
    "Give the worker more memory, or lower pair_budget in the spec, and try again."
)


def enqueue(*, kind: Job.Kind, subject: UUID) -> Job:
    job = Job.objects.create(kind=kind, subject=subject)
    _nudge(job)
    return job


def hold(*, kind: Job.Kind, subject: UUID, reason: str) -> Job:
    """A job that no worker takes. It stands in the place of one that is not to start yet."""
    return Job.objects.create(kind=kind, subject=subject, state=Job.State.HELD, stage=reason)


def forget(*, subject: UUID) -> None:
    """Like `cancel`, but no trace is left."""
    Job.objects.filter(subject=subject).delete()


def _nudge(job: Job) -> None:
    def send() -> None:
        app.send_task(job.kind, (job.pk, job.attempt), queue=job.queue, retry=False)

    # If the broker is down, the request still succeeds and `recover` sends the message later.
    transaction.on_commit(send, robust=True)


def cancel(*, subject: UUID) -> None:
    """The worker notices at its next report of progress."""
    states = [Job.State.HELD, Job.State.QUEUED, Job.State.RUNNING]
    active = Job.objects.filter(subject=subject, state__in=states)
    active.update(state=Job.State.CANCELLED, error="The job was cancelled.")


def take_back(*, subject: UUID) -> bool:
    """Whether its job was still waiting, or had failed. No worker will take it now."""
    idle = Job.objects.filter(subject=subject, state__in=[Job.State.QUEUED, Job.State.FAILED])
    return bool(idle.update(state=Job.State.CANCELLED))


def announce(*, launcher: UUID, helpers: int) -> None:
    """Again every few seconds, for as long as its workers run."""
    Crew.objects.filter(heard_at__lt=timezone.now() - SILENCE).delete()
    Crew.objects.update_or_create(pk=launcher, defaults={"helpers": helpers})


@transaction.atomic
def recover(*, silence: timedelta = SILENCE) -> None:
    """Requeue the jobs whose worker has gone silent, and repeat messages that may be lost."""
    silent = Job.objects.select_for_update(skip_locked=True).filter(
        state__in=[Job.State.QUEUED, Job.State.RUNNING], heard_at__lte=timezone.now() - silence
    )
    for job in silent:
        if job.state == Job.State.RUNNING and job.attempt >= MOST_ATTEMPTS:
            job.state, job.error = Job.State.FAILED, KEEPS_CRASHING
        else:
            job.attempt += job.state == Job.State.RUNNING
            job.state, job.heard_at = Job.State.QUEUED, timezone.now()
            _nudge(job)
        job.save()
