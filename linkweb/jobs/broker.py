"""The embedded broker: a kombu transport that keeps its messages in one SQLite table."""

import sqlite3
import time
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils.json import dumps, loads

POLL_SECONDS = 0.1
TABLE = "CREATE TABLE IF NOT EXISTS message (id INTEGER PRIMARY KEY, queue TEXT, payload TEXT)"


class Channel(virtual.Channel):
    def __init__(self, connection: Any, **options: Any) -> None:
        super().__init__(connection, **options)
        path = connection.client.transport_options["path"]
        # Celery lends a channel to one thread at a time.
        self.database = sqlite3.connect(
            path, timeout=30, isolation_level=None, check_same_thread=False
        )
        self.database.execute(TABLE)

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        self.database.execute("INSERT INTO message VALUES (NULL, ?, ?)", (queue, dumps(message)))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        first = "SELECT id, payload FROM message WHERE queue = ? ORDER BY id LIMIT 1"
        for found in self.database.execute(first, (queue,)).fetchall():
            # Another worker may have taken it meanwhile, and a new message its id.
            taken = self.database.execute("DELETE FROM message WHERE id = ? AND payload = ?", found)
            if taken.rowcount:
                return loads(found[1])
        raise Empty

    def drain_events(self, timeout: float | None = None, callback: Any = None) -> Any:
        """Wait here with one small query, so that an idle worker costs next to nothing."""
        queues, until = list(self._active_queues), time.monotonic() + (timeout or 0)
        waiting = f"SELECT 1 FROM message WHERE queue IN ({', '.join('?' * len(queues))}) LIMIT 1"
        while not self.database.execute(waiting, queues).fetchall() and time.monotonic() < until:
            time.sleep(POLL_SECONDS)
        return super().drain_events(timeout, callback)

    def close(self) -> None:
        super().close()
        self.database.close()


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "sqlite"
    polling_interval = POLL_SECONDS
    connection_errors = (*virtual.Transport.connection_errors, sqlite3.OperationalError)
