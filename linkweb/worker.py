"""One Celery worker for one queue. The launcher starts it, and it ends when the launcher does."""

import os
import sys
import threading
import warnings

from celery.exceptions import SecurityWarning
from kombu.transport.virtual import Transport

from linkweb.celery import app

POLL_SECONDS = 0.1


def _end_with_launcher() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_launcher, daemon=True).start()
    # Celery's warning to root is about pickled messages, and these workers accept only JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    if hasattr(os, "nice"):
        # A clerk's request comes before a refit when they want the same core.
        os.nice(10)
    # The embedded broker is polled, by default once a second. It refuses this as an option.
    Transport.polling_interval = POLL_SECONDS
    queue = sys.argv[1]
    taken = "fit,partition" if queue == "fit" else queue
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", "--pool=solo", "-Q", taken, "-n", f"{queue}@%h", *alone])
