"""Whether what linkclerk stands on is there."""

import math
import os
import shutil
import time
from collections.abc import Callable

from django.conf import settings
from django.core.files.storage import default_storage

from linkweb.celery import app
from linkweb.jobs.models import Job
from linkweb.jobs.queries import count_workers
from linkweb.jobs.queues import QUEUES

LEAST_FREE_BYTES = 100 * 2**20
VITAL = ("database", "files")
"""Without the others clerks can still work, and jobs only wait."""
FULL_SECONDS = 60

_last_full = -math.inf


def note_full_disk() -> None:
    """The database's own disk cannot be measured from here, so a refused write is remembered."""
    global _last_full
    _last_full = time.monotonic()


def checks() -> dict[str, bool]:
    probes = (_database, _files, _broker, _workers, _disk)
    return {probe.__name__.strip("_"): _passes(probe) for probe in probes}


def _passes(probe: Callable[[], bool]) -> bool:
    try:
        return probe()
    except Exception:
        return False


def _database() -> bool:
    Job.objects.exists()
    return True


def _files() -> bool:
    if settings.FILES_ARE_REMOTE:
        default_storage.reach()  # type: ignore[attr-defined]
    return os.access(settings.HOME, os.W_OK)


def _broker() -> bool:
    if not settings.BROKER_IS_EMBEDDED:
        with app.connection_for_write() as connection:
            connection.channel().close()  # type: ignore[attr-defined]
    return True


def _workers() -> bool:
    return set(QUEUES) <= set(count_workers())


def _disk() -> bool:
    was_full = time.monotonic() - _last_full < FULL_SECONDS
    return not was_full and shutil.disk_usage(settings.HOME).free >= LEAST_FREE_BYTES
