"""Run the web server and keep the workers alive."""

import logging
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import cycle
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import Error, close_old_connections
from waitress.server import create_server

from linkage_core.reading.limits import MOST_BYTES
from linkweb.celery import app
from linkweb.jobs.actions import announce, recover
from linkweb.jobs.queries import queues_with_work
from linkweb.runs.inquiries import forget_old_inquiries

CHECK_SECONDS = 3
GLANCES = 10
"""How often between two checks the launcher looks for work for the workers that start late."""
STARTED_LATE = ("export", "study")
"""Many installations never need these, so each starts with its first job."""
LARGEST_REQUEST = 2 * MOST_BYTES + 10**7
"""Two files and a form. A longer request is refused by its header, before it is sent."""

logger = logging.getLogger(__name__)


def web_server(host: str, port: int) -> Any:
    """Listening, but not yet answering: call `run`."""
    return create_server(
        get_wsgi_application(),
        host=host,
        port=port,
        threads=12,
        connection_limit=500,
        max_request_body_size=LARGEST_REQUEST,
        url_scheme="https" if settings.BEHIND_HTTPS else "http",
    )


@contextmanager
def workers(queues: Sequence[str], heartbeat_file: Path | None = None) -> Iterator[None]:
    """One Celery worker for each queue, so that a refit never waits behind a long fit."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if settings.BROKER_IS_EMBEDDED and queues:
        # Created here, since workers that start together would race to create the tables.
        with app.connection_for_write() as connection:
            for queue in (*queues, "partition"):
                connection.SimpleQueue(queue).close()
        recover(silence=timedelta(0))
    running = {queue: _start(queue, queues) for queue in queues if queue not in STARTED_LATE}
    stopping, key = threading.Event(), uuid4()
    helpers = len({"fit", "partition"} & set(queues))

    def check() -> None:
        stopped = [queue for queue, process in running.items() if process.poll() is not None]
        for queue in stopped:
            logger.warning("The %s worker stopped. Starting another.", queue)
            running[queue] = _start(queue, queues)
        close_old_connections()
        recover()
        forget_old_inquiries()
        if helpers:
            announce(launcher=key, helpers=helpers)
        if heartbeat_file and not stopped:
            heartbeat_file.touch()

    def watch() -> None:
        for glance in cycle(range(GLANCES)):
            if stopping.wait(CHECK_SECONDS / GLANCES):
                return
            try:
                if glance == 0:
                    check()
                if unstarted := set(queues) - set(running):
                    running.update({q: _start(q, queues) for q in unstarted & queues_with_work()})
            except Error:
                if glance == 0:
                    logger.warning("The database cannot be reached.")

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join(CHECK_SECONDS)
        # No worker holds anything that is not safe to redo, so none is waited for.
        for process in running.values():
            process.kill()
            process.wait()
        with suppress(Error):
            announce(launcher=key, helpers=0)


def _start(queue: str, queues: Sequence[str]) -> "subprocess.Popen[bytes]":
    # While the fit worker is free it helps to read, so that two files are read at once.
    also = ["partition", *{"read"} & set(queues)] if queue == "fit" else []
    command = [sys.executable, "-P", "-m", "linkweb.worker", queue, *also]
    return subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0)
