"""The compose file's own commands on several "machines", which share no folder."""

import os
import signal
from contextlib import ExitStack, closing, contextmanager

import psycopg2
import yaml
from redis import Redis

from linkweb.storage.bucket import Bucket
from tests.support.rig import ROOT, Machine, Rig, spied_environment
from tests.support.servers import (
    Installation,
    postgres_service,
    redis_service,
    s3_service,
    wait_for,
)

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
WORKERS = {"main": "worker", "first": "helper", "second": "helper"}


class Cluster(Rig):
    """Its partitions are watched through spying/spy_on_partitions.py."""

    def __init__(self, folder, web, main, database, broker, store):
        super().__init__(folder, web, main)
        self.database, self.broker, self.store = database, broker, store
        names = ("URL", "KEY", "SECRET")
        url, key, secret = (self.site.options["env"][f"LINKCLERK_S3_{name}"] for name in names)
        server, name = url.rsplit("/", 1)
        keys = {
            "access_key": key,
            "secret_key": secret,
            "security_token": "",
            "session_profile": "",
        }
        self.bucket = Bucket(endpoint_url=server, bucket_name=name, region_name="us-east-1", **keys)

    def sql(self, query):
        with closing(psycopg2.connect(self.database.url)) as database:
            database.autocommit = True
            (cursor := database.cursor()).execute(query)
            return cursor.fetchall() if cursor.description else []

    def count_messages(self):
        return Redis.from_url(self.broker.url).llen("refit")

    def lose_messages(self):
        Redis.from_url(self.broker.url).delete("refit")

    def stored(self, folder=""):
        return {each.key for each in self.bucket.bucket.objects.filter(Prefix=folder)}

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
        super().reset()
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
        database, broker = map(stack.enter_context, (postgres_service(), redis_service()))
        store, shared = stack.enter_context(s3_service())
        shared |= spied_environment(folder)
        shared |= {"DATABASE_URL": database.url, "CELERY_BROKER_URL": broker.url}

        def machine(name, **environment):
            (folder / name).mkdir()
            return Installation(folder / name, **shared, **environment)

        def run(installation, arguments):
            log = installation.home.with_suffix(".log")
            return stack.enter_context(Machine(installation, arguments, log))

        site = machine("web")
        web, workers = run(site, [*command_of("web", host="127.0.0.1"), f"--port={site.port}"]), []
        for threads, (name, service) in enumerate(WORKERS.items(), 1):
            worker = machine(
                name, SPY_NAME=name, SPY_PAIRS=str(partition_pairs), LINKCLERK_THREADS=str(threads)
            )
            workers.append(
                run(worker, command_of(service, heartbeat_file=folder / f"alive-{name}"))
            )
        wait_for(lambda: len([*folder.glob("alive-*")]) == len(WORKERS))
        yield Cluster(folder, web, workers[0], database, broker, store)
