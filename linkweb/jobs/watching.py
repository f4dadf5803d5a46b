"""Wait for a job to end. One thread asks the database for all who wait in this process."""

import threading
import time

from django.db import Error, connection

from linkweb.common.waiting import step_aside, take_turn
from linkweb.jobs.models import Job

SHORTEST_PAUSE, LONGEST_PAUSE = 0.02, 0.25

_awaited: dict[threading.Event, int] = {}
_lock, _has_news = threading.Lock(), threading.Event()
_watcher: threading.Thread | None = None


def await_end(job: Job, seconds: float) -> None:
    """Return when the job has ended or is gone, or after that time."""
    global _watcher
    step_aside()
    has_ended = threading.Event()
    with _lock:
        _awaited[has_ended] = job.pk
        if _watcher is None:
            _watcher = threading.Thread(target=_watch, daemon=True)
            _watcher.start()
    _has_news.set()
    has_ended.wait(seconds)
    with _lock:
        del _awaited[has_ended]
    take_turn()


def _watch() -> None:
    """Ask often just after somebody has begun to wait, since most jobs are short."""
    while _has_news.wait():
        while _awaited or _has_news.is_set():
            if _has_news.is_set():
                _has_news.clear()
                since = time.monotonic()
            time.sleep(SHORTEST_PAUSE)
            _wake_those_done()
            _has_news.wait(min((time.monotonic() - since) / 10, LONGEST_PAUSE))
        connection.close()


def _wake_those_done() -> None:
    with _lock:
        awaited = dict(_awaited)
    jobs = Job.objects.filter(pk__in=set(awaited.values()), state__in=Job.ACTIVE)
    try:
        active = set(jobs.values_list("pk", flat=True))
    except Error:
        # Each request then meets the fault itself, and answers with it.
        active = set()
        connection.close()
    for has_ended, key in awaited.items():
        if key not in active:
            has_ended.set()
