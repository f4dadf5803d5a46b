"""How long batches take beside the first linkage, on generated people.

    python benchmarks/batches.py A.csv B.csv TRUTH.csv

The last rows of B are held back and sent as batches, before and after 200 correct verdicts.
Their times are medians of three.
"""

import argparse
import io
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from linkage_core import Registry, link
from linkage_core.base.resources import resources
from linkage_core.linkage.storage import save_entities, save_first_fit, save_plan
from linkage_core.reading.dataset import read_table

FEW, MANY, VERDICTS = 10, 10_000, 200

Result = TypeVar("Result")


def timed(what: str, work: Callable[[], Result], repeats: int = 1) -> Result:
    times = []
    for _ in range(repeats):
        start, result = time.process_time(), work()
        times.append(time.process_time() - start)
    print(f"{what}: {np.median(times):.2f} CPU seconds")
    return result


def time_batches(registry: Registry, b: pd.DataFrame) -> None:
    stored = len(registry.datasets[1])
    corrected = b[:FEW].assign(**{b.columns[2]: b[b.columns[2]][FEW : 2 * FEW].array})
    for what, batch, mode in (
        (f"{FEW} new records", b[stored : stored + FEW], "add"),
        (f"{FEW} corrected", corrected, "update"),
        (f"{FEW} deleted", b[:FEW], "delete"),
        (f"{MANY:,} new", b[-MANY:], "add"),
        (f"An extract with {MANY:,} new and {FEW} deleted", b[FEW:], "replace"),
    ):
        timed(f"  {what}", partial(registry.add, batch, "b", mode=mode), 3)  # type: ignore[arg-type]


def store(registry: Registry) -> None:
    save_first_fit(registry.run, io.BytesIO())
    save_plan(registry.plan, io.BytesIO())
    save_entities(registry.entities, io.BytesIO())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=3)
    a, b, truth = map(read_table, parser.parse_args().files)
    first = b[: -MANY - FEW]
    run = timed("The first linkage", lambda: link(a, first, threads=1))
    with resources(1, None):
        registry = Registry.of(run, a, first)
        registry = timed("The first batch", partial(registry.add, b[-MANY - FEW : -MANY], "b"))
        print("Without verdicts")
        time_batches(registry, b)
        asked = registry.run.review_batch(VERDICTS)
        is_match = (asked["id_a"] + " " + asked["id_b"]).isin(truth["id_a"] + " " + truth["id_b"])
        registry = registry.refit(asked.assign(verdict=np.where(is_match, "match", "non_match")))
        print(f"After {VERDICTS} verdicts")
        time_batches(registry, b)
        timed("Storing the fit, the plan and the entities", partial(store, registry))


if __name__ == "__main__":
    main()
