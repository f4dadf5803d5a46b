"""The lane for short jobs: one that waits behind another project's job goes to a spare worker.

A job is small if its project or its file is. A small job of any kind may overtake. Of the large
ones only those may that somebody waits for at a screen, and one at a time, since each needs
memory for its whole project.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.core.files.storage import default_storage
from django.db.models import Sum
from django.utils import timezone

from linkweb.datasets.models import Dataset
from linkweb.jobs.actions import pause_between_tries
from linkweb.jobs.models import Job
from linkweb.jobs.queues import queue_of
from linkweb.processes.owners import projects_of

MOST_RECORDS, MOST_BYTES = 100_000, 20 * 10**6
PATIENCE = timedelta(seconds=1)
"""A job waits so long before a spare is started for it, since the job ahead may be short too."""
AWAITED = {
    *(Job.Kind.REFIT, Job.Kind.SEARCH, Job.Kind.EXPLAIN, Job.Kind.SUBGROUPS, Job.Kind.ENTITY),
    *(Job.Kind.EXPORT, Job.Kind.POSTERIOR),
}


@dataclass
class _Seen:
    owners: set[UUID]
    """Its projects or, if it has none, its subject."""
    is_small: bool | None = None
    blocked_at: datetime | None = None
    """When it was first found behind a running job."""
    handed_at: datetime | None = None


class Overtaking:
    def __init__(self) -> None:
        self.seen: dict[int, _Seen] = {}
        self.handed: dict[str, Job] = {}
        """The job that each spare was last given."""

    def choose(
        self, active: Sequence[Job], workers: Mapping[str, str], spares: Sequence[str]
    ) -> Iterator[tuple[str, Job]]:
        """Yield spares with their jobs. `workers` has the names of those that run, by place."""
        self._look_up(active)
        running = {job.worker: job for job in active if job.state == Job.State.RUNNING}
        # A spare has its job from when it is handed over, which may be before the spare is up.
        attempts = {(job.pk, job.attempt): job for job in active}
        for place, given in list(self.handed.items()):
            job = attempts.get((given.pk, given.attempt))
            if not (job and self._is_with(job, workers.get(place))):
                del self.handed[place]
        for job in active:
            if not (free := [place for place in spares if place not in self.handed]):
                return
            place = min(free, key=lambda place: place not in workers)
            ahead = running.get(workers.get(queue_of(job.kind), ""))
            if ahead and self._is_due(job, place in workers) and self._may_overtake(job, ahead):
                self.handed[place], self.seen[job.pk].handed_at = job, timezone.now()
                yield place, job

    def _look_up(self, active: Sequence[Job]) -> None:
        # A job alone is behind nobody.
        new = [job for job in active if job.pk not in self.seen and len(active) > 1]
        projects = projects_of([job.subject for job in new]) if new else {}
        self.seen |= {job.pk: _Seen(projects[job.subject] or {job.subject}) for job in new}
        self.seen = {job.pk: self.seen[job.pk] for job in active if job.pk in self.seen}

    def _is_with(self, job: Job, spare: str | None) -> bool:
        if job.state == Job.State.RUNNING:
            return job.worker == spare
        handed_at = self.seen[job.pk].handed_at
        return handed_at is not None and timezone.now() < handed_at + settings.SILENCE

    def _is_due(self, job: Job, is_spare_ready: bool) -> bool:
        if job.state != Job.State.QUEUED or queue_of(job.kind) == "partition":
            return False
        seen, now = self.seen[job.pk], timezone.now()
        if seen.handed_at:
            # It has come back, to wait for other work or for a fault to pass.
            return seen.handed_at + pause_between_tries(job) <= now
        seen.blocked_at = seen.blocked_at or now
        return is_spare_ready or seen.blocked_at + PATIENCE <= now

    def _may_overtake(self, job: Job, ahead: Job) -> bool:
        """A project gets one spare at a time, and none to overtake itself."""
        others = [ahead, *self.handed.values()]
        if any(self.seen[job.pk].owners & self.seen[other.pk].owners for other in others):
            return False
        if self._is_small(job):
            return True
        return job.kind in AWAITED and all(map(self._is_small, self.handed.values()))

    def _is_small(self, job: Job) -> bool:
        seen = self.seen[job.pk]
        if seen.is_small is None:
            seen.is_small = False  # It stays so if the store cannot tell the file's size.
            if dataset := Dataset.objects.filter(pk=job.subject).first():
                file = dataset.replacement or dataset.upload or dataset.records
                seen.is_small = default_storage.size(file) <= MOST_BYTES
            else:
                datasets = Dataset.objects.filter(inputs__project__in=seen.owners)
                records = datasets.aggregate(total=Sum("rows"))["total"]
                seen.is_small = records is not None and records <= MOST_RECORDS
        return seen.is_small
