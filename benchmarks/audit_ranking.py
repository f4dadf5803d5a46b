"""How well an audit drawn for one run judges the links of others.

    python -m benchmarks.audit_ranking [A.csv B.csv TRUTH.csv] [--audits 20] [--size 300]

Without files it links generated people, and leaves out the matches that nobody could tell.
The truth answers the audits, and checks the intervals.
"""

import argparse

import numpy as np
import pandas as pd

from linkage_core import link, synthetic
from linkage_core.base.progress import silent
from linkage_core.experiments.cuts import links_at
from linkage_core.experiments.design import Design
from linkage_core.experiments.ranking import Outcome, rank
from linkage_core.experiments.standards import Audit, Standard, Truth
from linkage_core.experiments.trials import fit_trial
from linkage_core.reading import read_datasets, read_table
from tests.support.scoring import can_be_told

DESIGN = Design(
    methods=("larsen-rubin", "em", "fixed-weights"),
    weights=("as-set", "exact-only"),
    thresholds=(0.1, 0.5, 0.99),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--audits", type=int, default=20)
    parser.add_argument("--size", type=int, default=300)
    options = parser.parse_args()
    if options.files:
        a, b, truth = *options.files[:2], read_table(options.files[2])
    else:
        files = synthetic.two_files(4_000, noise=3)
        a, b, truth = files.a, files.b, files.truth
    reference = link(a, b)
    truth = truth if options.files else can_be_told(truth, a, b, reference)
    datasets, link_sets = read_datasets([a, b], reference.spec), []
    for levels in DESIGN.trials(reference.spec):
        run, _ = fit_trial(reference, levels, lambda: datasets, None, silent)
        link_sets += [links_at(run, cut) for cut in DESIGN.cuts]
    link_sets.insert(0, reference.decisions.resolution.link_keys)

    def ranked(standard: Standard) -> pd.DataFrame:
        outcomes = [
            Outcome({"trial": f"{n:02}"}, standard.judge(x)) for n, x in enumerate(link_sets)
        ]
        table = rank("audit", outcomes, with_analyses=False).table()
        return table.set_index("trial").sort_index()

    known = Truth(reference, truth)
    exact, rows = ranked(known), []
    for seed in range(options.audits):
        sample = reference.audit_sample(options.size, seed)
        is_match = np.isin(reference.roster.keys_of(sample), known.matches)
        found = ranked(
            Audit(reference, sample.assign(verdict=np.where(is_match, "match", "non_match")))
        )
        row = {
            f"{name} covered": exact[name]
            .between(found[f"{name}_low"] - 1e-9, found[f"{name}_high"] + 1e-9)[
                exact["disputed"] > 0
            ]
            .mean()
            for name in ("f1", "fmr", "missed_match_rate", "gain")
        }
        row["rank correlation"] = exact["f1"].rank().corr(found["f1"].rank())
        row["F1 lost by taking its first"] = exact["f1"].max() - exact["f1"][found["f1"].idxmax()]
        rows.append(row)
    print(f"{len(exact) - 1} trials, F1 from {exact['f1'].min():.4f} to {exact['f1'].max():.4f}")
    print(pd.DataFrame(rows).mean().round(4).to_string())


if __name__ == "__main__":
    main()
