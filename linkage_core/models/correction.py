"""A small ridge-penalised logistic regression that moves the weights towards the verdicts.

A few hundred verdicts hardly move EM, and never out of a wrong optimum. They do move this.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from linkage_core.arrays import Bools, Floats, Ints

CLERK_ERROR = 0.02


@dataclass(frozen=True, eq=False)
class Correction:
    coefficients: Floats
    root: Floats
    """Its product with its transpose is the covariance of the coefficients."""


def fit_correction(features: Floats, offset: Floats, is_match: Bools, votes: Ints) -> Correction:
    """The posterior mode, with Laplace's approximation around it. Any verdict may be a slip.

    The coefficients have a standard normal prior.
    """
    sign = np.where(is_match, 1.0, -1.0)
    slip = CLERK_ERROR**votes

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        agreement = expit(sign * (offset + features @ coefficients))
        likelihood = slip + (1 - 2 * slip) * agreement
        slope = sign * (1 - 2 * slip) * agreement * (1 - agreement) / likelihood
        value = coefficients @ coefficients / 2 - np.log(likelihood).sum()
        return float(value), coefficients - features.T @ slope

    mode = minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x
    fitted = expit(offset + features @ mode)
    precision = np.eye(features.shape[1]) + (features.T * fitted * (1 - fitted)) @ features
    root = np.linalg.inv(np.linalg.cholesky(precision)).T
    return Correction(mode, root)
