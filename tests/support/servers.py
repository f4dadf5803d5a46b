"""Real processes on loopback: PostgreSQL, Redis and linkclerk itself."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
import requests

LINKCLERK = str(Path(sys.executable).with_name("linkclerk"))
PASSWORD = "plum-lantern-41"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(ready, seconds=180):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError, ConnectionError):
            if result := ready():
                return result
        time.sleep(0.1)
    pytest.fail(f"Still waiting after {seconds} s")


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    return found or pytest.skip(f"{name} is not installed")


@contextmanager
def running(command, **options):
    process = subprocess.Popen(command, **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(30)


@dataclass
class Service:
    """`stop` ends it as a crash would."""

    url: str
    start: Callable
    stop: Callable

    @contextmanager
    def up(self):
        self.start()
        try:
            yield self
        finally:
            self.stop()

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()


@contextmanager
def postgres():
    """Yields the URL of an empty database."""
    with postgres_service() as service:
        yield service.url


@contextmanager
def postgres_service():
    programs = Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).resolve().parent
    # PostgreSQL refuses to run as root.
    owner = {"user": "postgres"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, "postgres")

        def call(name, *arguments):
            command = [programs / name, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=folder, **owner)

        port = free_port()
        options = f"-h 127.0.0.1 -p {port} -k {folder}"
        call("initdb", "-U", "linkclerk", "-A", "trust", "-E", "UTF8", "--no-sync")
        with Service(
            f"postgres://linkclerk@127.0.0.1:{port}/postgres",
            start=partial(call, "pg_ctl", "-l", f"{folder}/log", "-o", options, "start"),
            stop=partial(call, "pg_ctl", "-m", "immediate", "stop"),
        ).up() as service:
            yield service


@contextmanager
def redis():
    with redis_service() as service:
        yield service.url


def redis_service():
    """It keeps nothing when it stops."""
    port, processes = free_port(), []
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]

    def start():
        processes.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        wait_for(lambda: socket.create_connection(("127.0.0.1", port)).close() is None)

    def stop():
        processes[-1].kill()
        processes[-1].wait()

    return Service(f"redis://127.0.0.1:{port}/0", start, stop).up()


@contextmanager
def s3():
    """Yields the environment that points linkclerk at a bucket on a SeaweedFS of its own."""
    with s3_service() as (_, environment):
        yield environment


@contextmanager
def s3_service():
    weed, key, secret = program("weed"), secrets.token_hex(8), secrets.token_hex(16)
    ports = set()
    while len(ports) < 8:
        ports.add(free_port())
    parts = ("s3", "master", "volume", "filer")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    options = dict(zip(names, ports, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        options |= {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false"}
        options |= {"dir": folder, "s3": "true", "s3.port.iceberg": 0}
        options |= {f"{part}.localSocket": f"{folder}/{part}.sock" for part in ("s3", "filer")}
        options |= {"master.volumeSizeLimitMB": 1000, "volume.max": 30}
        command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
        url = f"http://127.0.0.1:{options['s3.port']}"
        environment = {"HOME": folder, "TMPDIR": folder, "AWS_EC2_METADATA_DISABLED": "true"}
        environment |= {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret}
        quiet, processes = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL), []

        def start():
            processes.append(subprocess.Popen(command, cwd=folder, env=environment, **quiet))
            wait_for(lambda: requests.get(f"{url}/status").ok)

        def stop():
            processes[-1].kill()
            processes[-1].wait()
            # It puts these in /tmp whatever it is told.
            for part in parts:
                port = options[f"{part}.port.grpc"]
                Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)

        given = {"URL": f"{url}/linkclerk", "KEY": key, "SECRET": secret}
        with Service(url, start, stop).up() as service:
            yield service, {f"LINKCLERK_S3_{name}": value for name, value in given.items()}


class Installation:
    """A data folder, and the linkclerk command pointed at it."""

    def __init__(self, home, command=LINKCLERK, **environment):
        self.home, self.command, self.port = home, command, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        services = ("CELERY_BROKER_URL", "LINKCLERK_S3_URL")
        inherited = {k: v for k, v in os.environ.items() if k not in services}
        self.options = {
            "env": inherited | {"LINKCLERK_HOME": str(home)} | environment,
            "cwd": home,
        }

    @contextmanager
    def serving(self, *arguments):
        arguments = arguments or ("serve",)
        with running(
            [self.command, *arguments, "--port", str(self.port)], **self.options
        ) as server:
            wait_for(lambda: requests.get(f"{self.url}/healthz").ok)
            yield server

    def call(self, *arguments, **options):
        command = [self.command, *arguments]
        return subprocess.check_output(command, text=True, **self.options, **options)

    def add_user(self, name, *flags):
        """One who logs in with PASSWORD."""
        flags = "--creates-projects", *flags
        self.call("adduser", name, *flags, input=f"{PASSWORD}\n" * 2, start_new_session=True)

    def client(self, name, *flags):
        return Client(
            self.url,
            self.call("adduser", name, "--token", "--creates-projects", *flags).split()[-1],
        )


class Client(requests.Session):
    """The REST API as one user. Any error status fails the test."""

    def __init__(self, url, token):
        super().__init__()
        self.base, self.headers["Authorization"] = f"{url}/api/v1/", f"Token {token}"

    def request(self, method, url, **options):
        reply = super().request(method, self.base + url, timeout=60, **options)
        assert reply.ok, f"{method} {url}: {reply.status_code} {reply.text[:300]}"
        return reply

    def create_project(self, *tables, **settings):
        """Returns its path once it is fitted."""
        path = self.start_project(*tables, **settings)
        self.fitted(path)
        return path

    def fitted(self, path):
        wait_for(lambda: self.get(path).json()["status"] != "fitting")
        return self.get(path).json()

    def start_project(self, *tables, **settings):
        for side, table in zip("ab", tables, strict=False):
            file = {"file": (f"{side}.csv", table.to_csv(index=False))}
            settings[f"dataset_{side}"] = self.post("datasets/", files=file).json()["id"]
        return f"projects/{self.post('projects/', json={'name': 'Test', **settings}).json()['id']}/"
