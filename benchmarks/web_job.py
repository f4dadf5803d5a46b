"""The same job through the web application and on the command line, from CSV files to links.csv.

    python -m benchmarks.web_job FOLDER [--threads 2] [--repeats 3]

FOLDER has a.csv and, unless it is a deduplication, b.csv. The server is running before the clock
starts, and both have linked a small file, so that nothing is compiled meanwhile. It needs Linux.
"""

import argparse
import os
import resource
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from tests.support.servers import Client, Installation

POLL_SECONDS = 0.1


def on_the_command_line(site: Installation, files: list[Path], threads: int, out: Path) -> None:
    site.call("link", *map(str, files), "--threads", str(threads), "--out", str(out))


def through_the_web(api: Client, files: list[Path], out: Path) -> str:
    def upload(path: Path) -> str:
        with path.open("rb") as file:
            return str(api.post("datasets/", files={"file": file}).json()["id"])

    with ThreadPoolExecutor() as pool:
        datasets = dict(zip(("dataset_a", "dataset_b"), pool.map(upload, files), strict=False))
    path = f"projects/{api.post('projects/', json={'name': 'Timed', **datasets}).json()['id']}/"
    while api.get(path).json()["status"] == "fitting":
        time.sleep(POLL_SECONDS)
    out.write_bytes(api.get(f"{path}links.csv").content)
    return path


def cpu_seconds(server: int) -> float:
    """Of the server with its workers, and of the commands that have ended."""
    threads = Path(f"/proc/{server}/task").glob("*/children")
    family = [server, *(child for file in threads for child in file.read_text().split())]
    figures = [Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split() for each in family]
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    ticks = sum(int(each[11]) + int(each[12]) for each in figures)
    return ticks / os.sysconf("SC_CLK_TCK") + ended.ru_utime + ended.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    files = sorted(options.folder.resolve().glob("[ab].csv"))
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        small = [home / file.name for file in files]
        for file, head in zip(files, small, strict=True):
            pd.read_csv(file, dtype=str, nrows=5000).to_csv(head, index=False)
        site = Installation(home, LINKCLERK_THREADS=str(options.threads))
        with site.serving() as server:
            api, outs = site.client("timer"), [home / "command.csv", home / "web.csv"]
            ways = {
                "command line": lambda x: on_the_command_line(site, x, options.threads, outs[0]),
                "web application": lambda x: through_the_web(api, x, outs[1]),
            }
            for way in ways.values():
                way(small)
            seconds: dict[str, list[float]] = {name: [] for name in ways}
            for _ in range(options.repeats):
                for name, way in ways.items():
                    started, used = time.perf_counter(), cpu_seconds(server.pid)
                    way(files)
                    seconds[name].append(time.perf_counter() - started)
                    used = cpu_seconds(server.pid) - used
                    print(f"{name:16} {seconds[name][-1]:6.1f} s {used:6.1f} CPU s", flush=True)
            assert outs[0].read_bytes() == outs[1].read_bytes(), "The links differ."
            command, web = map(statistics.median, seconds.values())
            print(f"The web application takes {web / command:.2f} times as long.")


if __name__ == "__main__":
    main()
