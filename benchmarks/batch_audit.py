"""How often the intervals hold the truth after a batch that is worse than the stored records.

python -m benchmarks.batch_audit

The truth leaves out the matches that nobody could tell.
"""

import numpy as np
import pandas as pd

from linkage_core import Registry, link, synthetic
from tests.support.scoring import can_be_told

ROWS, STORED, AUDITS = 4_000, 3_000, 30


def main() -> None:
    files = synthetic.two_files(ROWS, noise=2)
    stored, batch = files.b[:STORED], files.b[STORED:].copy()
    rng = np.random.default_rng(0)
    for column in batch.columns[1:]:
        batch[column] = batch[column].mask(rng.random(len(batch)) < 0.3, "")
    before = Registry.of(link(files.a, stored), files.a, stored)
    after = before.add(batch, "b")
    matches = can_be_told(files.truth, files.a, pd.concat([stored, batch]), after.run)
    true = set(zip(matches["id_a"], matches["id_b"], strict=True))
    links = set(after.run.links()[["id_a", "id_b"]].itertuples(index=False, name=None))
    truth = {
        "fmr": len(links - true) / len(links),
        "missed_match_rate": len(true - links) / len(true),
    }

    def answered(sample: pd.DataFrame) -> pd.DataFrame:
        pairs = zip(sample["id_a"], sample["id_b"], strict=True)
        return sample.assign(verdict=["match" if pair in true else "non_match" for pair in pairs])

    rows = []
    for seed in range(AUDITS):
        earlier = answered(before.run.audit_sample(300, seed))
        extended = pd.concat([earlier, answered(after.extend_audit(earlier, seed))])
        for name, audit in (("earlier audit alone", earlier), ("extended", extended)):
            quality = after.run.quality(audit)
            for what, value in truth.items():
                rate = getattr(quality, what)
                rows.append((name, what, value, rate.estimate, rate.low <= value <= rate.high))
    table = pd.DataFrame(rows, columns=["audit", "rate", "truth", "estimate", "covered"])
    print(table.groupby(["audit", "rate"]).mean().round(4))


if __name__ == "__main__":
    main()
