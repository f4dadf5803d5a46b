"""One machine's worker pool, which starts the workers and replaces any that stop or freeze."""

import logging
import math
import os
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from uuid import uuid4

import psutil
from django.conf import settings
from django.db import Error, close_old_connections
from django.utils import timezone

from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.jobs.queries import busy_workers, has_active_jobs
from linkweb.jobs.queues import SPARE, queue_of
from linkweb.jobs.runner import worker_name
from linkweb.processes import children
from linkweb.processes.overtaking import Overtaking

LISTEN_SECONDS = 1
STARTING_SECONDS = 60
"""Further time for a worker's first heartbeat, since starting is slow on a busy machine."""
STARTED_LATE = ("export", "study")
"""Many installations never need these, so each starts with its first job."""
SPARES = [f"{SPARE} {number}" for number in range(3)]
SPARE_IDLE_SECONDS = 600
logger = logging.getLogger(__name__)


def _release_ended_workers() -> None:
    """Requeue the jobs of workers that no longer exist, as after a hard stop of this machine."""
    processes = psutil.process_iter(["status"])
    living = {worker_name(p.pid) for p in processes if p.info["status"] != psutil.STATUS_ZOMBIE}
    for worker in busy_workers() - living:
        jobs.release(worker=worker, crashed=True)


@dataclass
class _Worker:
    process: "subprocess.Popen[bytes]"
    started_at: datetime
    missed: int = -STARTING_SECONDS // LISTEN_SECONDS
    """How many times in a row the launcher has looked for its heartbeat and found none."""
    busy_at: float = field(default_factory=time.monotonic)
    """When a spare was last seen with a job."""
    has_beaten: bool = False
    """Since the launcher last looked."""

    def hear(self) -> None:
        """In a thread, since Python 3.11 on Windows cannot read a pipe without waiting."""
        assert self.process.stdout
        while os.read(self.process.stdout.fileno(), 4096):
            self.has_beaten = True

    @property
    def name(self) -> str:
        return worker_name(self.process.pid)


class Pool:
    def __init__(self, queues: Sequence[str], heartbeat_file: Path | None) -> None:
        self.queues, self.heartbeat_file, self.key = queues, heartbeat_file, uuid4()
        self.running: dict[str, _Worker] = {}
        """By their queues, or their places in `SPARES`."""
        self.overtaking = Overtaking()
        self.lost: list[_Worker] = []
        """Workers that have died, and whose jobs are not yet requeued."""
        self.lock = threading.RLock()
        self.reported_at = -math.inf
        self.in_touch_since: float | None = None

    def start(self) -> None:
        if settings.BROKER_IS_EMBEDDED and self.queues:
            # On a full disk the server still starts, and the checks do this later.
            with suppress(Error):
                jobs.remind(at_once=True)
                _release_ended_workers()
        for queue in self.queues:
            if queue not in STARTED_LATE:
                self._start(queue)

    def start_needed(self) -> None:
        """Start those of `STARTED_LATE` that now have a job, and let jobs overtake on spares."""
        if not self.queues or not has_active_jobs():
            return
        active = list(Job.objects.filter(state__in=Job.ACTIVE).order_by("pk"))
        wanted = {queue_of(job.kind) for job in active if job.state == Job.State.QUEUED}
        for queue in wanted & set(self.queues) - set(self.running):
            self._start(queue)
        with self.lock:
            names = {place: worker.name for place, worker in self.running.items()}
        for place, job in self.overtaking.choose(active, names, SPARES):
            self._hand(place, job)

    def _hand(self, place: str, job: Job) -> None:
        with self.lock:
            if place in self.running or self._start(place):
                spare = self.running[place]
                spare.busy_at = time.monotonic()
                assert spare.process.stdin
                with suppress(OSError):  # A broken pipe, which is EINVAL on Windows.
                    line = f"{job.kind} {job.pk} {job.attempt}\n"
                    os.write(spare.process.stdin.fileno(), line.encode())

    def _retire_idle_spares(self) -> None:
        for place in set(SPARES) & set(self.running):
            is_busy = self.running[place].name in busy_workers()
            with self.lock:
                spare = self.running[place]
                if is_busy:
                    spare.busy_at = time.monotonic()
                elif time.monotonic() - spare.busy_at > SPARE_IDLE_SECONDS:
                    del self.running[place]
                    spare.process.kill()
                    spare.process.wait()
                    jobs.release(worker=spare.name, crashed=False)

    def listen(self) -> None:
        """Kill a worker whose heartbeat has stopped. It may hold a lock, so this needs no database.

        Missed beats are counted and not timed, since the launcher may have been held up as well.
        """
        for queue, worker in list(self.running.items()):
            worker.missed = 0 if worker.has_beaten else worker.missed + 1
            worker.has_beaten = False
            if worker.missed * LISTEN_SECONDS > settings.SILENCE.total_seconds():
                logger.warning("A worker is frozen. Killing it.", extra={"queue": queue})
                worker.missed = 0
                worker.process.kill()

    def relay_heartbeats(self) -> None:
        """Note them on the workers' jobs, where the launchers of other machines can see them."""
        for worker in list(self.running.values()) if has_active_jobs() else ():
            if not worker.missed:
                jobs.note_heartbeat(worker=worker.name, started_at=worker.started_at)

    def check(self) -> None:
        """Replace the workers that have ended, and requeue the jobs of those and of silent ones."""
        for queue, worker in list(self.running.items()):
            if (code := worker.process.poll()) is not None and self._start(queue):
                about = {"queue": queue, "exit_code": code}
                logger.warning("A worker stopped. Starting another.", extra=about)
                self.lost.append(worker)
        is_whole = not self.lost
        since, self.in_touch_since = self.in_touch_since or time.monotonic(), None
        if time.monotonic() - self.reported_at > settings.SILENCE.total_seconds() / 4:
            jobs.report_pool(launcher=self.key, queues=self.queues)
            self.reported_at = time.monotonic()
        if has_jobs := has_active_jobs():
            jobs.remind(at_once=not is_whole)  # A worker may have taken a message with it.
        while self.lost:
            jobs.release(worker=self.lost[-1].name, crashed=True)
            self.lost.pop()
        # While the database was away no worker could be heard, so nothing is taken over at once.
        if has_jobs and time.monotonic() - since > settings.SILENCE.total_seconds():
            jobs.recover()
        self.in_touch_since = since
        self._retire_idle_spares()
        if self.heartbeat_file and is_whole:
            self.heartbeat_file.touch()

    def _start(self, queue: str) -> bool:
        # While the fit worker is free it helps to read, so that two files are read at once.
        also = ["partition", *{"read"} & set(self.queues)] if queue == "fit" else []
        taken = [SPARE] if queue in SPARES else [queue, *also]
        with self.lock:
            if self.queues:
                started_at = timezone.now()
                process = children.start("linkweb.processes.worker", *taken, stdout=subprocess.PIPE)
                self.running[queue] = worker = _Worker(process, started_at)
                threading.Thread(target=worker.hear, daemon=True).start()
            return bool(self.queues)

    def stop(self) -> None:
        with self.lock:
            self.queues = ()
        # No worker holds anything that is not safe to redo, so none is waited for.
        for worker in self.running.values():
            worker.process.kill()
        for worker in self.running.values():
            worker.process.wait()
        with suppress(Error):
            close_old_connections()
            for worker in self.running.values():
                jobs.release(worker=worker.name, crashed=False)
            jobs.report_pool(launcher=self.key, queues=())
