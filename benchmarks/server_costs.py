"""What a running server spends on each thing that is asked of a large project.

    python -m benchmarks.server_costs FOLDER [--home FOLDER] [--parts refits pages exports batches]

FOLDER has a.csv, b.csv and truth.csv. The last rows of B are held back and sent as batches. Each
figure is the CPU time of the web process and its workers, on one thread each, from the request to
the end of the answer. A --home is kept, and a later run on it skips the fit. The server keeps its
answers about a round, so run the refits before any part that is timed again. It needs Linux.
"""

import argparse
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import requests

from benchmarks.web_job import cpu_seconds
from linkage_core.reading import read_table
from tests.support.servers import PASSWORD, Client, Installation

FEW, MANY = 10, 10_000
REFITS, VERDICTS = 5, 20
POLL_SECONDS = 1
"""Asking whether the work is done costs CPU time too."""
PAGES = "error-rates thresholds model links export entities releases batches verdicts clerks trail"
CALLS = "overview/ rounds/ quality/ model/ thresholds/ audit/ clerks/ disputes/ report.html"
TABLES = "links entities records best-records"


@dataclass
class Session:
    site: Installation
    server: int
    api: Client
    path: str
    b: pd.DataFrame
    truth: pd.DataFrame

    @contextmanager
    def timed(self, what: str) -> Iterator[None]:
        started = cpu_seconds(self.server)
        yield
        print(f"{what:56} {cpu_seconds(self.server) - started:6.2f} s", flush=True)

    def call(self, method: str, name: str, note: str = "", **options: object) -> requests.Response:
        with self.timed(f"{method} {name} {note}"):
            reply: requests.Response = self.api.request(method, self.path + name, **options)
        return reply

    def wait(self, name: str, is_done: Callable[[dict[str, object]], object]) -> None:
        while not is_done(found := self.api.get(self.path + name).json()):
            assert found["status"] != "failed", found
            time.sleep(POLL_SECONDS)

    def stored_bytes(self) -> int:
        return sum(x.stat().st_size for x in self.site.home.glob("files/projects/*/*/*"))


def refits(on: Session) -> None:
    matches = set(zip(on.truth["id_a"], on.truth["id_b"], strict=True))
    for _ in range(REFITS):
        number, size = on.api.get(on.path).json()["round"], on.stored_bytes()
        for given in range(1, VERDICTS + 1):
            task = on.api.post(f"{on.path}next/").json()
            is_match = (task["record_a"]["id"], task["record_b"]["id"]) in matches
            verdict = {"verdict": "match" if is_match else "non_match"}
            if given < VERDICTS:
                on.api.post(f"tasks/{task['id']}/verdict/", json=verdict)
        with on.timed(f"From the last of {VERDICTS} verdicts to round {number + 1}"):
            on.api.post(f"tasks/{task['id']}/verdict/", json=verdict)
            on.wait("", lambda project, number=number: project["round"] != number)  # type: ignore[misc]
        print(f"{'  which stores':56} {(on.stored_bytes() - size) / 1000:6.0f} kB")


def pages(on: Session) -> None:
    for column in on.b.columns[1:]:
        on.call("GET", f"quality/subgroups/?column={column}")
    record, ids = on.b.iloc[0], on.truth[on.truth["id_b"].isin(on.b["id"][:-MANY][:999])].iloc[0]
    searches = [{}, {"page": 2}, *({"text": x} for x in (*record[:3], " ".join(record[1:4])))]
    for search in searches:
        on.call("POST", "links/search/", str(search)[:36], json=search)
    on.call("POST", "explain/", "of a match", json=ids.to_dict())
    for row in (1, 2):
        pair = {"id_a": ids["id_a"], "id_b": on.b["id"].iloc[row]}
        on.call("POST", "explain/", "of an uncompared pair", json=pair)
    on.call("POST", "entities/search/", json={"source": "a", "id": ids["id_a"]})
    for name in CALLS.split():
        on.call("GET", name)
    browser, name = requests.Session(), secrets.token_hex(4)
    on.site.add_user(name)
    on.api.post(f"{on.path}members/", json={"username": name, "role": "supervisor"})
    form = browser.get(f"{on.site.url}/{on.path}")
    token = next(value for key, value in browser.cookies.items() if "csrf" in key)
    login = {"username": name, "password": PASSWORD, "csrfmiddlewaretoken": token}
    browser.post(form.url, login, allow_redirects=False)
    for page in ["", "", *(f"{each}/" for each in PAGES.split())]:
        with on.timed(f"The page {page or 'of the overview'}"):
            reply = browser.get(f"{on.site.url}/{on.path}{page}")
        assert reply.ok and not reply.url.startswith(form.url.partition("?")[0]), page


def exports(on: Session) -> None:
    for table in TABLES.split():
        for suffix in ("csv", "parquet", "xlsx"):
            on.call("GET", f"{table}.{suffix}")
    with on.timed("A release"):
        body = {"name": secrets.token_hex(4), "columns": [f"b.{x}" for x in on.b.columns[3:5]]}
        release = f"releases/{on.api.post(f'{on.path}releases/', json=body).json()['id']}/"
        on.wait(release, lambda found: found["status"] == "ready")
    for name in ("links.csv", "entities.csv", "keys.csv?study=x", "report.html"):
        with on.timed(f"Its {name}"):
            on.api.get(on.path + release + name)


def batches(on: Session) -> None:
    b, held = on.b, on.b[-MANY - 2 * FEW :]
    corrected = b[:FEW].assign(**{b.columns[2]: b[b.columns[2]][FEW : 2 * FEW].array})
    for what, table, mode in [
        (f"The worker's first batch, {FEW} new", held[:FEW], "add"),
        (f"{FEW} new", held[FEW : 2 * FEW], "add"),
        (f"{FEW} corrected", corrected, "update"),
        (f"{FEW} deleted", b[FEW : 2 * FEW], "delete"),
        (f"{MANY:,} new", held[-MANY:], "add"),
    ]:
        files, options = {"file": ("b.csv", table.to_csv(index=False))}, {"to": "b", "mode": mode}
        with on.timed(what):
            batch = on.api.post(f"{on.path}batches/", files=files, data=options).json()
            on.wait(f"batches/{batch['id']}/", lambda found: found["status"] == "added")


PARTS = {part.__name__: part for part in (refits, pages, exports, batches)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    a, b, truth = (read_table(options.folder / f"{x}.csv") for x in ("a", "b", "truth"))
    with tempfile.TemporaryDirectory() as scratch:
        (home := (options.home or Path(scratch)).resolve()).mkdir(exist_ok=True)
        site, token = Installation(home, LINKCLERK_THREADS="1"), home / "benchmark-token"
        with site.serving() as server:
            if not token.exists():
                token.write_text(site.client("timer").headers["Authorization"].split()[1])
            api = Client(site.url, token.read_text())
            on = Session(site, server.pid, api, "", b, truth)
            if projects := api.get("projects/").json()["results"]:
                on.path = f"projects/{projects[0]['id']}/"
            else:
                with on.timed("Uploading, reading and the first fit"):
                    on.path = api.start_project(a, b[: -MANY - 2 * FEW])
                    on.wait("", lambda project: project["status"] == "reviewing")
            with on.timed("Idle for five seconds"):
                time.sleep(5)
            for name in options.parts:
                PARTS[name](on)


if __name__ == "__main__":
    main()
