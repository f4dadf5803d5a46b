import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from django.db import Error, connection
from django.db.models import QuerySet
from django.utils import timezone


@contextmanager
def heartbeat(rows: QuerySet[Any], every: timedelta) -> Iterator[None]:
    """Renew their `heard_at` from a thread, for as long as the block runs."""
    stopped = threading.Event()

    def beat() -> None:
        while not stopped.wait(every.total_seconds()):
            with suppress(Error):
                rows.update(heard_at=timezone.now())
            connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
