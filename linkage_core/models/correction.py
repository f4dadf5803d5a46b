"""A small ridge-penalised logistic regression that moves the weights towards the verdicts.

A few hundred verdicts hardly move EM, and never out of a wrong optimum. They do move this.
Beside the features, each region of similar patterns that has a verdict gets a term of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from linkage_core.arrays import Floats, Ints, positions_in
from linkage_core.deciding.clusters import clustered_log_odds
from linkage_core.evidence import STATES
from linkage_core.models.competition import compete, rival_shares
from linkage_core.models.protocol import Labels
from linkage_core.models.table import PatternTable
from linkage_core.spec import Cardinality

CLERK_ERROR = 0.02
SHIFT_SD, LEVEL_SD, REGION_SD = 1.0, 1.5, 1.2
"""How far verdicts are expected to move all weights alike, the levels together, and a region."""


@dataclass(frozen=True, eq=False)
class Correction:
    coefficients: Floats
    root: Floats
    """Its product with its transpose is the covariance of the coefficients."""
    regions: Ints
    region_terms: Floats

    def apply(self, features: Floats, regions: Ints) -> tuple[Floats, Floats]:
        """The change in each log-odds, and its standard deviation."""
        own = np.append(self.region_terms, 0)[positions_in(self.regions, regions)]
        spread = np.linalg.norm(features @ self.root.astype(features.dtype), axis=1)
        return features @ self.coefficients + own, spread


def features_of(states: Ints, further: Floats | None = None) -> tuple[Floats, Ints]:
    """What verdicts may correct, scaled for a standard normal prior; and each pattern's region.

    `states` has a row for each comparison whose weights may move, and a column for each pattern.
    """
    comparisons, patterns = states.shape
    first_level = 1 if further is None else 1 + further.shape[1]
    features = np.zeros((patterns, first_level + len(STATES) * comparisons), np.float32)
    features[:, 0] = SHIFT_SD
    if further is not None:
        features[:, 1:first_level] = further
    rows, regions = np.arange(patterns), np.zeros(patterns, np.int64)
    for at, state in enumerate(states.astype(np.int64)):
        features[rows, first_level + len(STATES) * at + state] = LEVEL_SD / comparisons**0.5
        # With many comparisons this wraps around, and serves as a hash.
        regions = regions * len(STATES) + state
    return features, regions


def fit_correction(
    table: PatternTable,
    log_odds: Floats,
    cardinality: Cardinality,
    labels: Labels,
    features_at: Callable[[Ints], tuple[Floats, Ints]],
) -> Correction:
    """`log_odds` are those of the table's pairs, and `features_at` takes some of its rows."""
    evidence = table.cells.evidence
    if evidence.layout.is_deduplication:
        keys = evidence.keys[table.pairs]
        posterior = clustered_log_odds(keys, log_odds, evidence.layout.records)
    else:
        posterior = compete(*table.records, log_odds, cardinality)
    labelled = np.searchsorted(table.pairs, labels.pairs)
    # A verdict on one of two rivals speaks only of what sets them apart.
    contrasts = rival_shares(*table.records, posterior, labelled, cardinality)
    involved = np.unique(contrasts.indices)
    features, regions = features_at(table.rows[involved])
    return _regress(contrasts[:, involved], features, regions, posterior[labelled], labels)


def _regress(
    contrasts: sparse.csr_array, features: Floats, regions: Ints, offset: Floats, labels: Labels
) -> Correction:
    """The posterior mode, with Laplace's approximation around it. Any verdict may be a slip.

    `contrasts` has a row for each label, and a column for each row of `features` and `regions`.
    The features' coefficients have a standard normal prior.
    """
    from scipy.optimize import minimize  # Slow to import, and a first fit does without it.

    distinct, region = np.unique(regions, return_inverse=True)
    members = (np.full(len(region), REGION_SD), (np.arange(len(region)), region))
    shared, own = contrasts @ features, contrasts @ sparse.csr_array(members)
    width, sign = features.shape[1], np.where(labels.is_match, 1.0, -1.0)
    slip = CLERK_ERROR**labels.votes

    def log_odds(terms: Floats) -> Floats:
        result: Floats = offset + shared @ terms[:width] + own @ terms[width:]
        return result

    def loss(terms: Floats) -> tuple[float, Floats]:
        agreement = expit(sign * log_odds(terms))
        likelihood = slip + (1 - 2 * slip) * agreement + 1e-300
        slope = sign * (1 - 2 * slip) * agreement * (1 - agreement) / likelihood
        value = terms @ terms / 2 - np.log(likelihood).sum()
        return float(value), terms - np.append(slope @ shared, slope @ own)

    mode = minimize(loss, np.zeros(width + len(distinct)), jac=True, method="L-BFGS-B").x
    fitted = expit(log_odds(mode))
    precision = np.eye(width) + (shared.T * fitted * (1 - fitted)) @ shared
    root = np.linalg.inv(np.linalg.cholesky(precision)).T
    return Correction(mode[:width], root, distinct, REGION_SD * mode[width:])
