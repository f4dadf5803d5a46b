"""Child processes that end when their parent does, on Linux, macOS and Windows alike."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

CREATE_NEW_PROCESS_GROUP = 0x200


def start(module: str, *arguments: str, **streams: Any) -> "subprocess.Popen[bytes]":
    """Run a module that calls `follow_parent`. Ctrl-C reaches the parent alone."""
    python, options = sys.executable, dict[str, Any](process_group=0)
    if sys.platform == "win32":
        # A virtual environment's python.exe starts the interpreter as a further process, whose id
        # we would not know. `multiprocessing` goes round it in the same way.
        python = getattr(sys, "_base_executable", python)
        marker = {} if python == sys.executable else {"__PYVENV_LAUNCHER__": sys.executable}
        options = {"creationflags": CREATE_NEW_PROCESS_GROUP, "env": os.environ | marker}
    command = [python, "-P", "-m", module, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, **streams, **options)


def follow_parent(hear: Callable[[bytes], object] = lambda line: None) -> None:
    """Pass on each line that the parent writes, and end this process when the parent has gone."""
    # On Windows, loading NumPy or SciPy hangs while a thread waits on standard input itself.
    pipe = os.fdopen(os.dup(0), "rb", buffering=0)
    os.dup2(nothing := os.open(os.devnull, os.O_RDONLY), 0)
    os.close(nothing)

    def listen() -> None:
        for line in pipe:
            hear(line)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
