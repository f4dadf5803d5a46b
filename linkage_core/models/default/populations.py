"""Sources may cover different populations. A surname that is rare among all their records can be
common within one of them, and then says little between two of its records.
"""

import numpy as np
from scipy.special import expit

from linkage_core.base.arrays import Floats, Ints
from linkage_core.comparing.evidence import Evidence
from linkage_core.models.cells import Cells
from linkage_core.models.default.assumptions import Assumptions
from linkage_core.models.default.classes import Mixture
from linkage_core.models.priors import initial_log_odds


def chance_ratios(evidence: Evidence, assumed: Assumptions) -> list[Floats]:
    """For each two sources, observed / expected non-matches in each cell, counted before any fit.

    The counts come in part from a sample, so each ratio is shrunk towards 1 by a few pairs of the
    cell's usual sampling weight.
    """
    cells, unblocked, size = Cells(evidence), evidence.unblocked, len(evidence.patterns)
    keys = np.append(evidence.keys, unblocked.keys)
    pattern_of = np.append(evidence.pattern_of, unblocked.pattern_of)
    weights = np.append(np.ones(len(evidence.keys)), unblocked.weights)
    weights *= ~evidence.has_surplus(keys)
    unmatched = expit(-initial_log_odds(evidence))
    by_cell = cells.indicators(evidence.patterns).T

    def count(pairs: slice | Ints, power: int = 1) -> Floats:
        counted = np.bincount(pattern_of[pairs], weights[pairs] ** power, size)
        return np.asarray(by_cell @ (counted * unmatched))

    seen = np.column_stack([*map(count, evidence.sources.split(keys).values())])
    total = seen.sum(axis=1, keepdims=True) + 1e-9
    expected = cells.row_sums(seen) * cells.probabilities(total)
    prior = assumed.prior_pairs * (count(slice(None), 2)[:, None] / total).clip(1)
    return list(((seen + prior) / (expected + prior)).T)


def adapted(u: Mixture, ratios: Floats, cells: Cells) -> Mixture:
    """u between two sources, from that among all."""
    return Mixture(np.log(cells.probabilities(np.exp(u.log_cells) * ratios[:, None])), u.log_shares)
