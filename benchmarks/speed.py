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
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import click
import pandas as pd

import linkage_core

RULES = Path(__file__).with_name("splink_rules.toml")
ONE_THREAD = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
QUEUE, BATCH, ROUNDS = 200, 20, 3


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    gb: float
    f1: float


def f1_of(links: Path) -> float:
    found, truth = pd.read_csv(links), pd.read_csv(links.with_name("truth.csv"))
    return 2 * len(found.merge(truth)) / (len(found) + len(truth))


def ours(data: Path, *options: str, repeats: int = 1) -> Cost:
    """The run with the median wall time."""
    out, costs = data / "ours.csv", []
    command = [Path(sys.executable).with_name("linkclerk"), "link", data / "a.csv", data / "b.csv"]
    for _ in range(repeats):
        started = time.perf_counter()
        process = subprocess.Popen([*command, "--out", out, *options], stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        if status:
            raise click.ClickException(f"linkclerk link failed with {options} on {data}.")
        cpu, gb = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
        costs.append(Cost(cpu, wall, gb, f1_of(out)))
    return sorted(costs, key=lambda cost: cost.wall)[repeats // 2]


def splink(data: Path, python: str, peers: Path) -> tuple[Cost, float]:
    """The first linkage, and the CPU seconds to retrain and relink."""
    (out := data / "splink.csv").unlink(missing_ok=True)
    command = [python, peers / "splink_people.py", data, out, "--retrain"]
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
    return Cost(cpu["total"], wall, peak * 1024 / 1e9, f1_of(out)), again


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
        # This also compiles the loops. It is kept apart, as a child's peak memory counts ours.
        with ProcessPoolExecutor(1) as apart:
            again, pairs = apart.submit(refit, data).result()
        plain = ours(data, repeats=repeats)
        each = f"{plain.cpu / pairs * 1e6:.1f} µs and {plain.gb / pairs * 1e9:.0f} bytes"
        show("no settings", plain, f"{pairs:,} pairs, {each} a pair; refit {again:.2f} s")
        if alone:
            continue
        both = ours(data, "--threads", "2", repeats=repeats)
        show("no settings, two threads", both, f"{plain.wall / both.wall:.2f} times as fast")
        ruled = ours(data, "--spec", str(RULES), repeats=repeats)
        show("Splink's rules", ruled)
        both = ours(data, "--spec", str(RULES), "--threads", "2", repeats=repeats)
        show("Splink's rules, two threads", both, f"{ruled.wall / both.wall:.2f} times as fast")
        peer, retrain = splink(data, python, peers)
        show("Splink", peer, f"retrain and relink {retrain:.1f} s")
        click.echo(
            f"  Less CPU than Splink: {peer.cpu / plain.cpu:.1f} times with no settings, "
            f"{peer.cpu / ruled.cpu:.1f} with its rules, {retrain / again:.0f} for a refit. "
            f"Memory with no settings: {plain.gb / peer.gb:.2f} of Splink's."
        )


if __name__ == "__main__":
    main()
