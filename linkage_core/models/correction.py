"""A small ridge-penalised logistic regression that moves the weights towards the verdicts.

A few hundred verdicts hardly move EM, and never out of a wrong optimum. They do move this.
Beside the features, each region of similar patterns that has a verdict gets a term of its own.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from linkage_core.arrays import Floats, Ints, positions_in
from linkage_core.models.protocol import Labels

CLERK_ERROR = 0.02
REGION_SD = 1.2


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


def fit_correction(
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
