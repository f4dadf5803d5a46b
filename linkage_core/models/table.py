"""The pattern counts of all of A×B, cut down to what EM needs to see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from linkage_core.arrays import Floats, Ints, split_keys
from linkage_core.evidence import Evidence
from linkage_core.models.cells import Cells
from linkage_core.models.protocol import Labels

HOPELESS = -10.0
"""Log-odds under a lenient model, below which a pair is held as a non-match."""
LIVE_PER_RECORD = 8
WHOLE_PATTERNS = 8_000


@dataclass(frozen=True, eq=False)
class Table:
    cells: Cells
    patterns: Ints
    indicators: sparse.csr_array
    totals: Floats
    pairs: Ints
    """The candidate pairs that may be matches. All others are held as non-matches."""
    rows: Ints
    """Each such pair's row of the table."""

    @cached_property
    def records(self) -> tuple[Ints, Ints]:
        """The lower and the higher record of each of `pairs`."""
        return split_keys(self.cells.evidence.keys[self.pairs])


def make_table(evidence: Evidence, lenient_log_odds: Floats, labels: Labels, seed: int) -> Table:
    """Hopeless patterns are thinned at random, and those kept weigh as much more."""
    of_pair = lenient_log_odds[evidence.pattern_of]
    records = evidence.layout.records
    most = int(np.clip(LIVE_PER_RECORD * records, 100_000, max(500_000, records)))
    last = np.partition(of_pair, -most)[-most] if len(of_pair) > most else HOPELESS
    floor = float(np.clip(last, HOPELESS, 0))
    is_live = of_pair >= floor
    is_live[labels.pairs] = True
    pairs = np.flatnonzero(is_live)
    needed = np.zeros(len(evidence.patterns), bool)
    needed[evidence.pattern_of[pairs]] = True
    importance = evidence.totals * np.exp(np.minimum(lenient_log_odds - floor, 0) / 2) * ~needed
    chance = np.maximum(_chances(importance), _chances(evidence.totals * ~needed))
    chance[needed] = 1
    kept = np.random.default_rng(seed).random(len(chance)) < chance
    cells, patterns = Cells(evidence), evidence.patterns[kept]
    return Table(
        cells=cells,
        patterns=patterns,
        indicators=cells.indicators(patterns),
        totals=evidence.totals[kept] / chance[kept],
        pairs=pairs,
        rows=(np.cumsum(kept) - 1)[evidence.pattern_of[pairs]],
    )


def _chances(importance: Floats) -> Floats:
    """Keep the most important patterns whole, and the rest in proportion."""
    if np.count_nonzero(importance) <= WHOLE_PATTERNS:
        return np.ones(len(importance))
    return np.minimum(importance / np.partition(importance, -WHOLE_PATTERNS)[-WHOLE_PATTERNS], 1)
