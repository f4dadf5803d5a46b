"""Run the workers, and the periodic chores that watch them, requeue lost jobs and prune."""

import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection

from linkweb import logs
from linkweb.erasures import caches
from linkweb.faults import passing_fault
from linkweb.processes import pruning
from linkweb.processes.pool import LISTEN_SECONDS, Pool

CHECK_SECONDS = 3
GLANCE_SECONDS = 0.3
"""How often the launcher looks for work for the spares and the workers that start late."""
RELAYS_PER_SILENCE = 9
PRUNE_SECONDS = 600

logger = logging.getLogger(__name__)


@contextmanager
def workers(queues: Sequence[str], heartbeat_file: Path | None = None) -> Iterator[None]:
    """One Celery worker for each queue, so that a refit never waits behind a long fit."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    logs.log_everything()
    pool, stopping = Pool(queues, heartbeat_file), threading.Event()
    check_seconds = min(CHECK_SECONDS, settings.RETRY.total_seconds())
    # The shared store is pruned where the refits are made, and not by every partition worker.
    prunes = [pruning.prune_temporary, *([pruning.prune] if "refit" in queues else [])]
    chores = [
        (pool.check, check_seconds),
        (caches.drop_caches_after_erasure, caches.CHECK_SECONDS),
        (pool.start_needed, GLANCE_SECONDS),
        (pool.listen, LISTEN_SECONDS),
        (pool.relay_heartbeats, settings.SILENCE.total_seconds() / RELAYS_PER_SILENCE),
    ]
    try:
        pool.start()
        for chore, seconds in [*chores, *((prune, PRUNE_SECONDS) for prune in prunes)]:
            threading.Thread(target=_repeat, args=(chore, seconds, stopping), daemon=True).start()
        yield
    finally:
        stopping.set()
        pool.stop()


def _repeat(chore: Callable[[], object], seconds: float, stopping: threading.Event) -> None:
    """Repeat a chore until told to stop, even if it fails. A row of failures is logged once.

    A frequent one keeps its connection to the database, which costs more to open than to use.
    """
    was_failing = False
    while not stopping.is_set():
        try:
            chore()
            was_failing = False
        except Exception as error:
            connection.close()
            if not was_failing:
                fault = passing_fault(error)
                what = fault.what if fault else "A chore of the launcher failed"
                logger.warning("%s.", what, extra=logs.about(error))
            was_failing = True
        if seconds >= PRUNE_SECONDS:
            connection.close()
        stopping.wait(seconds)
