"""One Celery worker for one queue. The launcher starts it, and it ends when the launcher does."""

import os
import signal
import sys
import threading
import time
import warnings
from contextlib import closing, suppress

from celery.exceptions import SecurityWarning
from celery.signals import setup_logging, task_postrun, task_prerun
from kombu.transport.virtual import Transport

from linkweb.celery import app
from linkweb.logs import log_everything
from linkweb.processes.allocator import prepare_for_arrays

NICENESS = 5
"""A quarter of a contested core. At 10 it would be a tenth, and refits would fall far behind."""
POLL_SECONDS = 0.1
HEARTBEAT_SECONDS = 0.25
IDLE_SECONDS = 30
REFIT_IDLE_SECONDS = 3600
"""How long what a job loaded is kept for the next. Clerks take minutes over a batch."""


def _start_heartbeat() -> None:
    """Write a byte to the launcher's pipe on a timer, and end when the launcher does.

    The interpreter's signal handler writes the byte from C. So the heartbeat goes on while a long
    library call holds the interpreter's lock, which would silence a thread.
    """
    threading.Thread(target=_end_with_launcher, daemon=True).start()
    if not hasattr(signal, "setitimer"):  # Windows has no such timer.
        threading.Thread(target=_beat_from_thread, daemon=True).start()
        return
    os.set_blocking(sys.stdout.fileno(), False)
    signal.set_wakeup_fd(sys.stdout.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGALRM, lambda *_: None)
    # Only the thread that waits for the launcher takes it, so it interrupts no call of a job.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    signal.setitimer(signal.ITIMER_REAL, HEARTBEAT_SECONDS, HEARTBEAT_SECONDS)


def _beat_from_thread() -> None:
    while os.write(sys.stdout.fileno(), b"."):
        time.sleep(HEARTBEAT_SECONDS)


def _end_with_launcher() -> None:
    os.read(sys.stdin.fileno(), 1)  # The launcher writes nothing, so this waits for its end.
    os._exit(0)


def _forget_when_idle(seconds: float) -> None:
    """Drop what the last job loaded after so long without another, and soon after an erasure."""
    idle, has_work = threading.Thread(), threading.Event()

    def wait_and_forget() -> None:
        import pyarrow
        from django.db import Error, connection

        from linkweb.erasures import caches

        until = time.monotonic() + seconds
        while time.monotonic() < until:
            with suppress(Error), closing(connection):
                caches.drop_caches_after_erasure()
            if has_work.wait(caches.CHECK_SECONDS):
                return
        caches.drop_caches()
        pyarrow.default_memory_pool().release_unused()

    def start(**_: object) -> None:
        nonlocal idle
        has_work.clear()
        idle = threading.Thread(target=wait_and_forget, daemon=True)
        idle.start()

    def stop(**_: object) -> None:
        has_work.set()
        if idle.is_alive():
            idle.join()

    task_prerun.connect(stop, weak=False)
    task_postrun.connect(start, weak=False)


if __name__ == "__main__":
    prepare_for_arrays()
    log_everything()
    _start_heartbeat()
    # Celery's warning to root is about pickled messages, and these workers accept only JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    if hasattr(os, "nice"):
        # A clerk's request comes before a refit when they want the same core.
        os.nice(NICENESS)
    # Celery sets up no log of its own if anything listens to this.
    setup_logging.connect(lambda **_: None, weak=False)
    # The embedded broker is polled, by default once a second. It refuses this as an option.
    Transport.polling_interval = POLL_SECONDS
    queue, *also = sys.argv[1:]
    _forget_when_idle(REFIT_IDLE_SECONDS if queue == "refit" else IDLE_SECONDS)
    taken = ",".join([queue, *also])
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", "--pool=solo", "-Q", taken, "-n", f"{queue}@%h", *alone])
