"""Belin and Rubin's false match rate against the truth, on real runs.

    python benchmarks/belin_rubin.py [FOLDER ...] [--runs 1] [--audits 10]

The files are those of linked_regression.py. Each is judged before and after 200 verdicts.
"""

import argparse
from pathlib import Path

import pandas as pd
from linked_regression import AUDIT, cases, judged

from linkage_core import link


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--audits", type=int, default=10)
    options, rows = parser.parse_args(), []
    for name, files in cases(options.folders, options.runs):
        first = link(files.a, files.b, cardinality="one-to-one")
        reviewed = first.refit(judged(first.review_batch(200), files.truth))
        for stage, run in (("first fit", first), ("reviewed", reviewed)):
            true = (judged(run.links(), files.truth)["verdict"] != "match").mean()
            for seed in range(options.audits):
                rate = run.quality(judged(run.audit_sample(AUDIT, seed), files.truth)).belin_rubin
                rows.append({"files": name, "stage": stage, "true": true, "fitted": bool(rate)})
                if rate:
                    rows[-1] |= {
                        "estimate": rate.estimate,
                        "held": 1 * (rate.low <= true <= rate.high),
                    }
    print(pd.DataFrame(rows).groupby(["files", "stage"]).mean().round(3).to_string())


if __name__ == "__main__":
    main()
