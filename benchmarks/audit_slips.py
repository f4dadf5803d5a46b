"""What clerks' slips do to the audited error rates, with and without second looks.

python benchmarks/audit_slips.py [--slips 0.02] [--audits 40]

A slip turns the verdict on one pair of a task. Every clerk slips independently, and
an adjudicator is always right.
"""

import argparse

import numpy as np
import pandas as pd

from linkage_core import link, synthetic
from linkage_core.quality.slips import likely_slips

PAIR = ["id_a", "id_b"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slips", type=float, default=0.02)
    parser.add_argument("--audits", type=int, default=40)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    files = synthetic.two_files(5_000)
    run, truth = link(files.a, files.b), files.truth.assign(is_match=True)
    found = len(run.links().merge(truth))
    true = {"fmr": 1 - found / len(run.links()), "missed_match_rate": 1 - found / len(truth)}

    def judged(pairs: pd.DataFrame, slips: float) -> pd.DataFrame:
        is_match = pairs.merge(truth, how="left")["is_match"].notna().to_numpy()
        shown = pairs.groupby("task")["task"].transform("size").to_numpy()
        said = is_match ^ (rng.random(len(pairs)) < slips / shown)
        return pairs.assign(verdict=np.where(said, "match", "non_match"), final=not slips)

    rows = []
    for seed in range(options.audits):
        sample = run.audit_sample(300, seed)
        once = judged(sample, options.slips)
        twice = judged(sample.merge(likely_slips(run, once)), options.slips)
        settled = judged(sample.merge(twice[PAIR]), 0)
        agreed = twice.merge(once[[*PAIR, "verdict"]])[PAIR].assign(agreed=True)
        disputed = settled.merge(agreed, how="left")["agreed"].isna().to_numpy()
        audits = {
            "no slips": judged(sample, 0),
            "one look": once,
            "second looks": pd.concat([once, twice, settled[disputed]]),
        }
        for name, audit in audits.items():
            quality = run.quality(audit)
            for rate, value in true.items():
                figure = getattr(quality, rate)
                covers = figure.low <= value <= figure.high
                rows.append((rate, name, value, figure.estimate, covers, len(audit)))
    table = pd.DataFrame(rows, columns=["rate", "audit", "true", "estimate", "covers", "verdicts"])
    print(table.groupby(["rate", "audit"]).mean().round(4).to_string())


if __name__ == "__main__":
    main()
