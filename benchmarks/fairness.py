"""What one project's long work costs the others on a running server, and what idling costs.

    python -m benchmarks.fairness [--people 70000] [--waiting 50] [--services]

With --services it starts PostgreSQL, Redis and SeaweedFS, as the system tests do, and also times
downloads from a store that has been slowed down.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
import requests

from linkage_core import synthetic
from tests.support.office import NO_REFIT_BY_ITSELF
from tests.support.relay import Relay, relayed
from tests.support.servers import Client, Installation, postgres, redis, s3, wait_for

IDLE_SECONDS = 35
DOWNLOADS, DOWNLOAD_SECONDS = 15, 10
WIDE_PASS = {"passes": [{"keys": ["given_name"]}], "pair_budget": 10**9}
PRUNE = """
from datetime import timedelta
from linkweb.jobs.models import Job
from linkweb.processes import pruning
from linkweb.runs.models import Round
pruning.GRACE, whole = timedelta(0), Round.objects.exclude(model_file="")
before = whole.count()
pruning.prune()
print(before - whole.count(), Job.objects.filter(state="running").count())
"""


def show(what: str, figure: str) -> None:
    print(f"{what:<66}{figure}", flush=True)


def seconds_of(step: Callable[[], object]) -> float:
    started = time.perf_counter()
    step()
    return time.perf_counter() - started


def cpu_seconds(*processes: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def worker_of(server: psutil.Process, queue: str) -> psutil.Process:
    return next(child for child in server.children() if queue in child.cmdline())


def time_next_pairs(api: Client, project: str, when: str) -> None:
    seconds = []
    for _ in range(15):
        started = time.perf_counter()
        task = api.post(f"{project}next/").json()
        seconds.append(time.perf_counter() - started)
        api.post(f"tasks/{task['id']}/skip/")
        time.sleep(0.1)
    show(f"next pair, {when}", f"{statistics.median(seconds):.3f} s, at most {max(seconds):.3f}")


def refit(api: Client, project: str) -> None:
    rules, rounds = api.get(f"{project}rules/").json(), api.get(project).json()["round"]
    api.patch(f"{project}rules/", json={"batch_size": rules["batch_size"] + 1})
    wait_for(lambda: api.get(project).json()["round"] > rounds)


@contextmanager
def fetching(api: Client, paths: list[str]) -> Iterator[list[Any]]:
    """Yield the replies to come, all asked for at once."""
    with ThreadPoolExecutor(len(paths)) as pool:
        yield [pool.submit(requests.get, api.base + path, headers=api.headers) for path in paths]


def idle(server: psutil.Process, api: Client, project: str) -> None:
    processes = [server, *server.children(recursive=True)]
    before = cpu_seconds(*processes)
    time.sleep(IDLE_SECONDS)
    cores = (cpu_seconds(*processes) - before) / IDLE_SECONDS
    show(f"idle after one small project, {len(processes)} processes", f"{cores:.4f} cores")
    memory = [each.memory_full_info() for each in processes]
    resident, shared_once = (sum(getattr(x, name) for x in memory) for name in ("rss", "pss"))
    show("idle, memory", f"{resident / 1e9:.2f} GB resident, {shared_once / 1e9:.2f} GB by PSS")
    searches = [
        seconds_of(lambda text=text: api.post(f"{project}links/search/", json={"text": text}))
        for text in "abcdefghi"
    ]
    show("a search of a small project, idle", f"{statistics.median(searches):.2f} s")


def behind_a_fit(server: psutil.Process, api: Client, tables: Any, people: int) -> str:
    many = synthetic.two_files(people)
    large = api.start_project(many.a, many.b, spec=WIDE_PASS, start=False)
    wait_for(lambda: api.get(f"{large}setup/").json()["preview"])
    setup = api.get(f"{large}setup/").json()
    worker = worker_of(server, "fit")
    started, before = time.perf_counter(), cpu_seconds(worker)
    api.post(f"{large}setup/start/")
    wait_for(lambda: api.get(large).json()["job"]["state"] == "running")
    seconds = seconds_of(lambda: api.create_project(*tables))
    ahead = api.get(large).json()["status"]
    show(f"the same beside a large fit, whose project is then {ahead}", f"{seconds:.1f} s")
    wait_for(lambda: api.get(large).json()["status"] != "fitting", 3600)
    wall, cpu = time.perf_counter() - started, cpu_seconds(worker) - before
    show(
        f"the large fit, of {setup['preview']['candidate_pairs']:,} pairs",
        f"{wall:.0f} s and {cpu:.0f} CPU s, estimated at {setup['estimated_seconds']} s",
    )
    return large


def behind_exports(
    site: Installation, server: psutil.Process, api: Client, small: str, large: str, count: int
) -> None:
    columns = ["id_a", "id_b", "a_surname", "b_surname", "a_address", "b_address", "a_given_name"]
    paths = [
        f"{large}records.xlsx?columns=decision"
        + "".join(f"&columns={name}" for at, name in enumerate(columns) if not number >> at & 1)
        for number in range(count)
    ]
    api.get(f"{small}links.xlsx")
    (worker := worker_of(server, "export")).suspend()
    with fetching(api, paths) as replies:
        wait_for(lambda: len(api.get(f"{large}exports/").json()) == count)
        time_next_pairs(api, small, f"{count} exports waiting for a worker that is paused")
        worker.resume()
        time_next_pairs(api, small, "while the worker writes them")
        for table in ("records", "entities"):
            seconds = seconds_of(lambda table=table: api.get(f"{small}{table}.csv"))
            show(f"a small project's {table}.csv behind them", f"{seconds:.1f} s")
        for _ in range(3):
            refit(api, small)
        pruned, running = site.call("shell", "-v0", "-c", PRUNE).split()
        show(f"another project's rounds pruned, with {running} job running", pruned)
        started = time.perf_counter()
        for export in reversed(api.get(f"{large}exports/").json()):
            api.post(f"{large}exports/{export['id']}/cancel/")
        statuses = pd.Series([reply.result().status_code for reply in replies]).value_counts()
    show("cancelling them", f"{time.perf_counter() - started:.1f} s, {statuses.to_dict()}")


def slow_store(relay: Relay, api: Client, small: str, large: str) -> None:
    size = len(api.get(path := f"{large}records.csv").content)
    relay.received, relay.bytes_a_second = 0, size / DOWNLOAD_SECONDS
    with fetching(api, [path] * DOWNLOADS) as replies:
        time.sleep(1)
        time_next_pairs(api, small, f"{DOWNLOADS} slow downloads of {size / 1e6:.0f} MB")
        assert all(len(reply.result().content) == size for reply in replies)
    show("bytes fetched for each byte downloaded", f"{relay.received / size / DOWNLOADS:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=70_000, help="in the large project")
    parser.add_argument("--waiting", type=int, default=50, help="exports, up to 128")
    parser.add_argument("--services", action="store_true")
    given = parser.parse_args()
    with ExitStack() as stack:
        services, relay = {}, None
        if given.services:
            services = stack.enter_context(s3())
            through = relayed(services["LINKCLERK_S3_URL"])
            relay, services["LINKCLERK_S3_URL"] = stack.enter_context(through)
            services["DATABASE_URL"] = stack.enter_context(postgres())
            services["CELERY_BROKER_URL"] = stack.enter_context(redis())
        site = Installation(Path(stack.enter_context(tempfile.TemporaryDirectory())), **services)
        site.call("warm-up")
        server, api = psutil.Process(stack.enter_context(site.serving()).pid), site.client("lead")
        few = synthetic.two_files(2000, noise=3.5)
        small = api.create_project(few.a, few.b, spec=NO_REFIT_BY_ITSELF)
        idle(server, api, small)
        seconds = seconds_of(lambda: api.create_project(few.a, few.b))
        show("a small project from upload to links, idle", f"{seconds:.1f} s")
        time_next_pairs(api, small, "idle")
        large = behind_a_fit(server, api, (few.a, few.b), given.people)
        behind_exports(site, server, api, small, large, given.waiting)
        if relay:
            slow_store(relay, api, small, large)


if __name__ == "__main__":
    main()
