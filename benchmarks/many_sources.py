"""What it gains to fit each two sources' overlap and errors, and the time of a large linkage.

python benchmarks/many_sources.py [ROWS]
"""

import sys
import time
from itertools import combinations
from statistics import fmean
from unittest.mock import patch

import pandas as pd

from linkage_core import link, synthetic
from linkage_core.models.default.source_pairs import SourcePairStep

SEEDS = range(3)
ROWS, NOISE = (4_000, 3_000, 2_000, 500), (0.2, 1, 5, 1)


def f1(links: pd.DataFrame, truth: pd.DataFrame) -> float:
    return 2 * len(links.merge(truth, on=["id_a", "id_b"])) / (len(links) + len(truth))


def compare(seed: int) -> dict[str, tuple[float, float]]:
    """For each way to link, its F1 on all pairs and on those with the noisiest source."""
    made = synthetic.many_files(ROWS, noise=NOISE, seed=seed)
    ways = {
        "each two files alone": pd.concat(link(*x).links() for x in combinations(made.files, 2))
    }
    with patch.object(SourcePairStep, "of_each", return_value=[]):
        ways["one model for all pairs of sources"] = link(*made.files).links()
    ways["the default"] = link(*made.files).links()

    def noisy(pairs: pd.DataFrame) -> pd.DataFrame:
        return pairs[pairs["id_a"].str.startswith("C") | pairs["id_b"].str.startswith("C")]

    return {way: (f1(x, made.truth), f1(noisy(x), noisy(made.truth))) for way, x in ways.items()}


def main() -> None:
    if len(sys.argv) > 1:
        made = synthetic.many_files([int(sys.argv[1])] * 4)
        start = time.process_time()
        links = link(*made.files, threads=1).links()
        print(f"{time.process_time() - start:.1f} CPU s, F1 {f1(links, made.truth):.3f}")
        return
    trials = [compare(seed) for seed in SEEDS]
    for way in trials[0]:
        whole, noisy = map(fmean, zip(*(trial[way] for trial in trials), strict=True))
        print(f"{way:36} F1 {whole:.3f}, with the noisy source {noisy:.3f}")


if __name__ == "__main__":
    main()
