"""waitress, which takes in the whole of a request before Django sees any of it."""

import logging
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.task import ThreadedTaskDispatcher
from waitress.utilities import Error

from linkage_core.reading.limits import MOST_BYTES
from linkweb import logs
from linkweb.common import waiting
from linkweb.faults import FULL_DISK

THREADS = 12
"""For the requests that are at work. One that waits has a thread of its own."""
LARGEST_REQUEST = 2 * MOST_BYTES + 10**7
"""Two files and a form. A longer request is refused by its header, before it is sent."""

logger = logging.getLogger(__name__)


def web_server(host: str, port: int) -> Any:
    """Return a server that is listening. It answers requests once `run` is called."""
    HTTPChannel.parser_class = _Parser
    return create_server(
        get_wsgi_application(),
        host=host,
        port=port,
        _dispatcher=_Threads(),
        asyncore_use_poll=True,  # `select` takes no more than 1,024 open files.
        connection_limit=500,
        max_request_body_size=LARGEST_REQUEST,
        clear_untrusted_proxy_headers=False,  # A middleware judges them, by LINKCLERK_PROXIES.
        url_scheme="https" if settings.BEHIND_HTTPS else "http",
    )


class _Threads(ThreadedTaskDispatcher):
    """The pool of threads, which grows by one for each request that steps aside to wait."""

    def __init__(self) -> None:
        super().__init__()
        self.size, self.resizing = 0, threading.Lock()
        self.resize(THREADS)

    def resize(self, change: int) -> None:
        with self.resizing:
            self.size += change
            self.set_thread_count(max(self.size, 0))

    def add_task(self, task: Any) -> None:
        super().add_task(_Request(task, self))  # type: ignore[arg-type]

    def handler_thread(self, thread_no: int) -> None:
        super().handler_thread(thread_no)
        connection.close()

    def shutdown(self, cancel_pending: bool = True, timeout: int = 5) -> bool:
        self.size = -(2**31)  # A request that ends now must not start the threads again.
        return super().shutdown(cancel_pending, timeout)


@dataclass
class _Request:
    channel: HTTPChannel
    threads: _Threads

    def service(self) -> None:
        with waiting.in_pool(self.threads.resize):
            self.channel.service()

    def cancel(self) -> None:
        self.channel.cancel()


class _NoRoom(Error):
    code, reason = FULL_DISK.status, "Insufficient Storage"


class _Spool(OverflowableBuffer):
    """A request's body. If the disk fills, the rest is discarded, so the sender gets an answer."""

    has_failed = False

    def append(self, s: bytes) -> None:
        if self.has_failed:
            return
        try:
            super().append(s)
        except OSError as error:
            logger.error("An upload could not be taken in.", extra=logs.about(error))
            with suppress(OSError):
                self.close()
            self.has_failed, self.buf = True, None


class _Parser(HTTPRequestParser):
    spool: _Spool | None = None

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self.spool = self.body_rcv.buf = _Spool(self.adj.inbuf_overflow)

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        if self.completed and self.spool is not None and self.spool.has_failed:
            self.error = _NoRoom(FULL_DISK.for_request)
        return consumed
