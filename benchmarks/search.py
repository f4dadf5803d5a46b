"""How long the search for one record takes, on generated people.

    python benchmarks/search.py A.csv B.csv

Each search is for a record of A.
"""

import argparse
import mmap
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from linkage_core import link, read_dataset
from linkage_core.linkage.registry import Registry
from linkage_core.linkage.search.index import Index, write_index
from linkage_core.linkage.search.searching import search

SEARCHES = 200


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.process_time()
    yield
    print(f"{what}: {time.process_time() - start:.1f} CPU seconds")


def time_searches(registry: Registry, index: Index, columns: list[str]) -> None:
    links = registry.run.links(rows=True)
    partners = links[links["probability"] > 0.9].sample(SEARCHES, random_state=0)
    records = registry.datasets[0].values[columns].iloc[partners["row_a"]].to_dict("records")
    times, firsts = [], 0
    for record, partner in zip(records, partners["row_b"], strict=True):
        start = time.perf_counter(), time.process_time()
        found = (
            search(index, registry.run.model, len(links), record) if any(record.values()) else []
        )
        times.append([time.perf_counter() - start[0], time.process_time() - start[1]])
        firsts += [match.row for match in found if match.file == "b"][:1] == [partner]
    median, high = 1000 * np.quantile(times[1:], [0.5, 0.99], axis=0)
    print(
        f"Search on {len(columns)} columns: median {median[0]:.0f} ms (CPU {median[1]:.0f}), 99th "
        f"percentile {high[0]:.0f} ms (CPU {high[1]:.0f}), the first {1000 * times[0][0]:.0f} ms; "
        f"the linked record came first in {firsts} of {SEARCHES}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=2)
    given = parser.parse_args()
    a, b = map(read_dataset, given.files)
    with timed(f"Linking {len(a):,} and {len(b):,} records"):
        run = link(a, b)
        run.links()
    registry = Registry.of(run, a, b)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "index")
        with timed("Indexing"), path.open("wb") as file:
            write_index(registry.run, registry.datasets, registry.fields, file)
        print(f"The index has {path.stat().st_size / 1e6:.0f} MB")
        with path.open("rb") as stored:
            index = Index(mmap.mmap(stored.fileno(), 0, access=mmap.ACCESS_READ))
        time_searches(registry, index, a.columns)
        time_searches(registry, index, a.columns[:4])


if __name__ == "__main__":
    main()
