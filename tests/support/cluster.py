"""The compose file's own commands on several "machines", which share no folder."""

import os
import signal
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from tests.support.servers import Installation, postgres, redis, running, s3, wait_for

ROOT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
WORKERS = {"main": "worker", "first": "helper", "second": "helper"}


class Cluster:
    """`site` is the web server. The workers are watched through spying/sitecustomize.py."""

    def __init__(self, site, folder):
        self.site, self.folder = site, folder

    def hold(self, *names):
        """From now on these workers, and no others, stop in the middle of a partition."""
        for name in WORKERS:
            mark = self.folder / f"hold-{name}"
            mark.touch() if name in names else mark.unlink(missing_ok=True)

    def is_held(self, name):
        return (self.folder / f"held-{name}").exists()

    def kill(self, name):
        wait_for(lambda: self.is_held(name))
        held = self.folder / f"held-{name}"
        os.kill(int(held.read_text()), signal.SIGKILL)
        held.unlink()

    def done_by(self, name):
        log = self.folder / f"done-{name}"
        return [*map(int, log.read_text().split())] if log.exists() else []

    def reset(self):
        self.hold()
        for log in self.folder.glob("done-*"):
            log.unlink()


def command_of(service, **options):
    command = COMPOSE["services"][service]["command"][1:]
    for name, value in options.items():
        command[command.index(f"--{name.replace('_', '-')}") + 1] = str(value)
    return command


@contextmanager
def cluster(folder, partition_pairs):
    with ExitStack() as stack:
        shared = stack.enter_context(s3()) | {
            "DATABASE_URL": stack.enter_context(postgres()),
            "CELERY_BROKER_URL": stack.enter_context(redis()),
        }

        def machine(name, **environment):
            (folder / name).mkdir()
            return Installation(folder / name, **shared, **environment)

        site = machine("web")
        stack.enter_context(site.serving(*command_of("web", host="127.0.0.1")))
        for threads, (name, service) in enumerate(WORKERS.items(), 1):
            worker = machine(
                name,
                PYTHONPATH=os.pathsep.join([str(ROOT / "tests/support/spying"), str(ROOT)]),
                SPY_FOLDER=str(folder),
                SPY_NAME=name,
                SPY_PAIRS=str(partition_pairs),
                LINKCLERK_THREADS=str(threads),
            )
            command = command_of(service, heartbeat_file=folder / f"alive-{name}")
            stack.enter_context(running([worker.command, *command], **worker.options))
        wait_for(lambda: len([*folder.glob("alive-*")]) == len(WORKERS))
        yield Cluster(site, folder)
