"""linkclerk and Splink side by side on generated people, from CSV in to links out. Linux only.

    python benchmarks/speed.py PEERS FOLDER 20000 500000 --splink-python PYTHON

PEERS holds the generator, make_people.py, and Splink's side, splink_people.py. PYTHON has faker
and splink installed. The generated files are kept in FOLDER for the next run.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import click
import pandas as pd

import linkage_core

RULES = Path(__file__).with_name("splink_rules.toml")
ONE_THREAD = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
QUEUE, BATCH, ROUNDS = 200, 20, 3

Result = TypeVar("Result")


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    gb: float
    f1: float


def apart(function: Callable[[Path], Result], path: Path) -> Result:
    """In a process of its own, since a later child's peak memory would count ours."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, path).result()


def f1_of(links: Path) -> float:
    found, truth = pd.read_csv(links), pd.read_csv(links.with_name("truth.csv"))
    return 2 * len(found.merge(truth)) / (len(found) + len(truth))


def ours(
    data: Path, *options: str, repeats: int = 1, cap: Callable[[], None] | None = None
) -> Cost:
    """The run with the median wall time. `cap` is called in its process before it starts."""
    out, costs = data / "ours.csv", []
    command = [Path(sys.executable).with_name("linkclerk"), "link", data / "a.csv", data / "b.csv"]
    for _ in range(repeats):
        started = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--out", out, *options], stderr=subprocess.DEVNULL, preexec_fn=cap
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        if status:
            raise click.ClickException(f"linkclerk link failed with {options} on {data}.")
        cpu, gb = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
        costs.append((wall, cpu, gb))
    wall, cpu, gb = sorted(costs)[repeats // 2]
    return Cost(cpu, wall, gb, apart(f1_of, out))


def splink(data: Path, python: str, peers: Path, rules: str) -> tuple[Cost, float]:
    """The first linkage, and the CPU seconds to retrain and relink."""
    (out := data / "splink.csv").unlink(missing_ok=True)
    command = [python, peers / "splink_people.py", data, out, "--rules", rules]
    command += ["--retrain"] * (rules == "wide")
    started, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=ONE_THREAD) as process:
        # Its memory counts only until the first links are written.
        while not out.exists() and process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status))])
            time.sleep(0.1)
        wall = time.perf_counter() - started
        cpu = json.loads(process.communicate()[0].splitlines()[-1])
    again = sum(seconds for stage, seconds in cpu.items() if stage.startswith("re_"))
    return Cost(cpu["total"], wall, peak * 1024 / 1e9, apart(f1_of, out)), again


def refit(data: Path) -> tuple[float, int]:
    """The CPU seconds from a batch of verdicts to the new links and queue; the candidate pairs."""
    run, truth = linkage_core.link(data / "a.csv", data / "b.csv"), pd.read_csv(data / "truth.csv")
    queue, verdicts, seconds = run.review_batch(QUEUE), [], []
    for _ in range(ROUNDS):
        batch = queue[:BATCH].merge(truth.assign(verdict="match"), how="left")
        verdicts.append(batch.fillna({"verdict": "non_match"}))
        started = time.process_time()
        run = run.refit(pd.concat(verdicts))
        queue, _ = run.review_batch(QUEUE), run.links()
        seconds.append(time.process_time() - started)
    return statistics.median(seconds), len(run.evidence.keys)


def show(name: str, cost: Cost, remark: str = "") -> None:
    figures = f"{cost.cpu:7.1f} {cost.wall:7.1f} {cost.gb:6.2f} {cost.f1:7.4f}"
    click.echo(f"  {name:<28}{figures}  {remark}")


@click.command(help=__doc__)
@click.argument("peers", type=click.Path(exists=True, path_type=Path))
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("sizes", type=int, nargs=-1)
@click.option("--splink-python", "python", default=sys.executable)
@click.option("--repeats", default=3, help="Of each linkclerk run.")
@click.option("--alone", is_flag=True, help="Only linkclerk with no settings.")
def main(
    peers: Path, folder: Path, sizes: list[int], python: str, repeats: int, alone: bool
) -> None:
    for rows in sizes:
        if not (data := folder / str(rows)).exists():
            subprocess.run([python, peers / "make_people.py", data, str(rows)], check=True)
        click.echo(f"{f'{rows:,} rows a file':<30}  CPU s  wall s     GB      F1")
        seconds, pairs = apart(refit, data)  # This also compiles the loops.
        plain = ours(data, "--threads", "1", repeats=repeats)
        show("no settings", plain, f"{pairs:,} pairs; refit {seconds:.2f} s")
        both = ours(data, "--threads", "2", repeats=repeats)
        show("no settings, two threads", both, f"{plain.wall / both.wall:.2f} times as fast")
        if alone:
            continue
        show("Splink's rules", ours(data, "--spec", str(RULES), "--threads", "1", repeats=repeats))
        for rules in ("wide", "tight"):
            peer, retrain = splink(data, python, peers, rules)
            ratios = (
                f"{peer.cpu / plain.cpu:.1f} times the CPU, {plain.gb / peer.gb:.2f} of its memory"
            )
            again = f"; retrain and relink {retrain:.1f} s" if retrain else ""
            show(f"Splink, {rules} rules", peer, ratios + again)


if __name__ == "__main__":
    main()
