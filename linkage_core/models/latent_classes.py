"""Fellegi–Sunter with mixtures of classes for m and for u, fitted by EM (Scanu 6.3.2, 6.4)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import expit

from linkage_core.arrays import Bools, Floats, Ints, compiled
from linkage_core.models.cells import Cells
from linkage_core.models.competition import compete, prior_log_odds
from linkage_core.models.constraints import (
    no_better_than_exact,
    personal_comparisons,
    without_relatives,
)
from linkage_core.models.priors import PRIOR_PAIRS, expected_m, expected_u
from linkage_core.models.protocol import Labels
from linkage_core.models.table import PatternTable
from linkage_core.spec import Cardinality

VERDICT_WEIGHT = 8.0
"""In log-odds. It settles all but a near-certain pair, where the verdict may well be a slip."""
TOLERANCE = 2e-4
"""EM has converged when the match probabilities move by less than this share of their sum."""
SAMPLED_TOLERANCE = 5e-4
"""Further steps would only follow the sample's noise."""


@dataclass(frozen=True, eq=False)
class Mixture:
    log_cells: Floats
    """A column of log-probabilities for each class."""
    log_shares: Floats

    def expect(self, indicators: sparse.csr_array) -> tuple[Floats, Floats]:
        """Each pattern's log-likelihood, and how it divides among the classes."""
        if self.log_cells.shape != (indicators.shape[1], *self.log_shares.shape):
            raise ValueError("The classes were fitted to other comparisons.")
        # Each cell is scaled by its likeliest class, so that plain products do not underflow.
        top = self.log_cells.max(axis=1)
        scaled, shares = np.exp(self.log_cells - top[:, None]), np.exp(self.log_shares)
        if len(shares) == 1:
            return indicators @ top + self.log_shares[0], np.ones((indicators.shape[0], 1))
        total, memberships = _products(indicators.indptr, indicators.indices, scaled, shares)
        return indicators @ top + np.log(total), memberships


@compiled
def _products(starts: Ints, cells: Ints, scaled: Floats, shares: Floats) -> tuple[Floats, Floats]:
    totals, memberships = np.empty(len(starts) - 1), np.empty((len(starts) - 1, len(shares)))
    for row in range(len(totals)):
        total = 1e-300
        for column in range(len(shares)):
            product = shares[column]
            for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                product *= scaled[np.uint32(cells[at]), column]
            memberships[row, column], total = product, total + product
        totals[row], inverse = total, 1 / total
        for column in range(len(shares)):
            memberships[row, column] *= inverse
    return totals, memberships


def maximise(cells: Cells, counts: Floats, sizes: Floats, prior: Floats) -> Mixture:
    """A thin row of cells leans on its comparison's overall levels, and those on the prior."""
    overall = cells.level_probabilities(cells.by_level(counts) + PRIOR_PAIRS * prior[:, None])
    smoothed = cells.probabilities(counts + PRIOR_PAIRS * overall[cells.level])
    return Mixture(np.log(smoothed), np.log((sizes + 1e-3) / (sizes + 1e-3).sum()))


@dataclass(frozen=True, eq=False)
class LatentClasses:
    m: Mixture
    u: Mixture
    matches: float
    tied: Bools
    """For each cell, the non-match classes that share one probability there."""
    most: Floats
    """For each non-match class, the most pairs that it may hold."""
    held: Bools
    """The cells of m that EM leaves as they are."""
    converged: bool = False

    def weights(self, indicators: sparse.csr_array) -> Floats:
        return self.m.expect(indicators)[0] - self.u.expect(indicators)[0]


def match_probabilities(
    model: LatentClasses, table: PatternTable, cardinality: Cardinality
) -> Floats:
    """For the table's pairs, with no label held fixed."""
    log_odds = model.weights(table.indicators)[table.rows]
    log_odds += prior_log_odds(model.matches, table.cells.evidence.layout, cardinality)
    left, right = table.records
    posterior: Floats = expit(compete(left, right, log_odds, cardinality, exact=False))
    return posterior


def run_em(
    model: LatentClasses,
    table: PatternTable,
    cardinality: Cardinality,
    labels: Labels,
    iterations: int,
) -> LatentClasses:
    """Verdicts enter every E-step (Larsen and Rubin; Scanu 7.2.2)."""
    cells, evidence = table.cells, table.cells.evidence
    left, right = table.records
    labelled = np.searchsorted(table.pairs, labels.pairs)
    prior_m, prior_u = expected_m(evidence), expected_u(evidence)
    by_cell, personal = table.indicators.T, personal_comparisons(evidence)
    # Where hardly any non-match agrees on its parents, a comparison must not count afresh.
    among_all = (
        cells.probabilities((by_cell @ table.totals)[:, None] + 1e-9) * cells.has_parents[:, None]
    )
    tolerance = SAMPLED_TOLERANCE if table.is_sample else TOLERANCE
    previous = np.full(len(table.pairs), np.inf)
    for _ in range(iterations):
        log_m, in_m = model.m.expect(table.indicators)
        log_u, in_u = model.u.expect(table.indicators)
        log_odds = (log_m - log_u)[table.rows]
        log_odds += prior_log_odds(model.matches, evidence.layout, cardinality)
        log_odds[labelled] += VERDICT_WEIGHT * np.where(labels.is_match, 1, -1) * labels.votes
        posterior = expit(compete(left, right, log_odds, cardinality, exact=False))
        posterior *= table.weights
        if np.abs(posterior - previous).sum() < tolerance * max(posterior.sum(), 1):
            return replace(model, converged=True)
        previous = posterior
        matches = np.bincount(table.rows, posterior, len(table.totals))
        in_m *= matches[:, None]
        in_u *= np.maximum(table.totals - matches, 0)[:, None]
        counts_u = by_cell @ in_u
        counts_u += PRIOR_PAIRS * among_all
        all_u = maximise(cells, counts_u.sum(axis=1, keepdims=True), np.ones(1), prior_u).log_cells
        pooled = (counts_u * model.tied).sum(axis=1, keepdims=True)
        counts_u = np.where(model.tied, pooled, counts_u)
        m = maximise(
            cells,
            without_relatives(cells, by_cell @ in_m, personal),
            np.einsum("ij->j", in_m),
            prior_m,
        )
        log_cells = no_better_than_exact(cells, m.log_cells, all_u)
        model = replace(
            model,
            m=replace(m, log_cells=np.where(model.held[:, None], model.m.log_cells, log_cells)),
            u=maximise(cells, counts_u, np.minimum(np.einsum("ij->j", in_u), model.most), prior_u),
            matches=max(float(matches.sum()), 1e-3),
            converged=False,
        )
    return model
