"""CPU time to read, pair and clean two made-up person files.

python benchmarks/reading.py [ROWS]
"""

import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from linkage_core import read_dataset, synthetic
from linkage_core.cleaning import clean_field
from linkage_core.planning.fields import plan_fields
from linkage_core.planning.profiles import profile_dataset


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.process_time()
    yield
    print(f"{what:<44}{time.process_time() - start:6.2f} s")


def people(rows: int) -> pd.DataFrame:
    """Values drawn from a smaller file, which is far quicker than making up each person."""
    rng, small = np.random.default_rng(0), synthetic.two_files(20_000).a
    table = pd.DataFrame({
        name: values.array.take(rng.integers(0, len(small), rows)) for name, values in small.items()
    })  # fmt: skip
    flats = pd.Series(rng.integers(1, 40, rows)).astype("str")
    ids = pd.Series(rng.permutation(rows)).astype("str")
    return table.assign(id="P" + ids, address="Flat " + flats + ", " + table["address"])


def main(rows: int) -> None:
    everybody = people(rows * 13 // 10)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("a.csv", "b.csv")]
        everybody[:rows].to_csv(paths[0], index=False)
        everybody[-rows:].to_csv(paths[1], index=False)
        del everybody
        print(f"{rows:,} rows a file, {paths[0].stat().st_size / 1e6:.0f} MB each")
        with timed("Read both files"):
            a, b = map(read_dataset, paths)
        with timed("Choose the fields"):
            fields, _ = plan_fields([a, b])
        with timed("Clean them"):
            for field in fields:
                clean_field(field, [a, b])
        with timed("Profile one file"):
            profile_dataset(a)
        renamed = read_dataset(b.values.add_prefix("other "), "other id")
        with timed("Choose the fields when no header agrees"):
            assert len(plan_fields([a, renamed])[0]) == len(fields)
        with paths[0].open("a") as file:
            file.write(f"({rows} rows)\n")
        with timed("Read one irregular file, row by row"):
            read_dataset(paths[0])
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
