"""Installations of their own, each step in a new process that starts with the libraries loaded."""

import multiprocessing
import os
import pkgutil
import sys
import tempfile
import traceback
from contextlib import contextmanager
from pathlib import Path

SERVICES = ("DATABASE_URL", "CELERY_BROKER_URL", "LINKCLERK_S3_URL")
PATIENCE = 300

forking = multiprocessing.get_context("forkserver")
# None of these reads the settings or starts a thread that a child would need.
forking.set_forkserver_preload(
    [
        *("linkage_core", "linkage_core.analysis", "linkage_core.experiments"),
        *(
            "linkage_core.linkage.pipeline",
            "linkage_core.linkage.storage",
            "linkage_core.linkage.registry",
        ),
        *("numba.np.arraymath", "numba.np.arrayobj", "numba.cpython.unicode", "scipy.stats"),
        *("django.db.migrations", "django.test", "celery.app.base", "boto3", "pytest"),
    ]
)


class Home:
    def __init__(self, folder, release=None, **environment):
        """`release` is a folder with another linkweb in it."""
        self.folder, self.release = Path(folder), release
        self.environment = environment | {"LINKCLERK_HOME": str(folder)}

    @contextmanager
    def started(self, function, *arguments):
        """Yields a pipe to `function(pipe, *arguments)`, named as "module:function"."""
        ours, theirs = forking.Pipe()
        process = forking.Process(target=_child, args=(self, theirs, function, arguments))
        process.start()
        theirs.close()
        try:
            yield ours
        finally:
            process.kill()
            process.join()

    def run(self, function, *arguments):
        """Its result. Django is set up for it, and nothing is migrated."""
        return self._finish("_with_django", function, *arguments)

    def command(self, *arguments, fails=False):
        """What `linkclerk` prints."""
        code, output = self._finish("run_command", *arguments)
        assert bool(code) == fails, output
        return output

    def _finish(self, function, *arguments):
        with self.started(f"{__name__}:{function}", *arguments) as pipe:
            result = heard(pipe)
            pipe.poll(PATIENCE)  # Its end closes the pipe.
        return result


def heard(pipe):
    assert pipe.poll(PATIENCE), "The process does not answer."
    if isinstance(message := pipe.recv(), Exception):
        raise message
    return message


def _child(home, pipe, function, arguments):
    for name in SERVICES:
        os.environ.pop(name, None)
    os.environ.update(home.environment, DJANGO_SETTINGS_MODULE="linkweb.settings")
    if home.release:
        sys.path.insert(0, str(home.release))
        os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    try:
        pipe.send(pkgutil.resolve_name(function)(pipe, *arguments))
    except Exception:
        pipe.send(AssertionError(traceback.format_exc()))


def _with_django(pipe, function, *arguments):
    import django
    from django.test.utils import setup_test_environment

    os.environ["CELERY_BROKER_URL"] = "memory://localhost"
    django.setup()
    setup_test_environment()
    from linkweb.jobs import watching
    from tests.support.web import run_jobs

    watching.await_end = lambda *_: run_jobs()
    return pkgutil.resolve_name(function)(*arguments)


def run_command(pipe, *arguments):
    from linkweb.cli import main

    sys.argv, code = ["linkclerk", *map(str, arguments)], 0
    with tempfile.TemporaryFile("w+") as output:
        sys.stdout = sys.stderr = output
        try:
            main()
        except SystemExit as end:
            code = end.code
        output.seek(0)
        return code, output.read()


def paused_backup(pipe, target):
    """It stops between two tables, until it is told to go on."""
    import django

    django.setup()
    from linkweb.archives import packing

    write_rows = packing.write_rows

    def wait_and_write(writer, rows):
        if rows.model.__name__ == "Verdict":
            pipe.send("paused")
            pipe.recv()
        write_rows(writer, rows)

    packing.write_rows = wait_and_write
    return run_command(pipe, "backup", target)
