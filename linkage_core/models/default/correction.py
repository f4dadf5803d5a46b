"""What the verdicts show that the classes lack: a Gaussian process on the pairs' features.

A few hundred verdicts hardly move EM, and never out of a wrong optimum. They do move this, and
the more they contradict the model, the further they may.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from linkage_core.arrays import Floats, Ints, positions_in
from linkage_core.evidence import Evidence
from linkage_core.models.default.assumptions import Assumptions
from linkage_core.models.default.features import pair_features
from linkage_core.models.protocol import NEAR_CERTAIN, Labels
from linkage_core.models.regression import before_verdicts, regress
from linkage_core.spec import Cardinality

MOST_LANDMARKS = 200
"""The labelled pairs on which the curved part of the correction is built (Nyström)."""
MOST_CURVED = 50_000
"""Only so many pairs, the most doubtful, get that part. It could not turn the others."""
CHUNK_PAIRS = 8_000


@dataclass(frozen=True, eq=False)
class Correction:
    terms: Floats
    """For each plausible pair, the change in its log-odds."""
    deviations: Floats
    """The standard deviation of each."""

    @classmethod
    def learn(
        cls,
        evidence: Evidence,
        own: Floats,
        labels: Labels,
        cardinality: Cardinality,
        assumed: Assumptions,
    ) -> Self | None:
        """`own` holds the model's log-odds of the plausible pairs."""
        pairs, resemblance = evidence.plausible, evidence.resemblance
        at = positions_in(pairs, labels.pairs)
        labels = Labels(at[at >= 0], labels.is_match[at >= 0], labels.votes[at >= 0])
        if resemblance is None or not len(labels.pairs):
            return None
        patterns, surest = evidence.pattern_of[pairs], assumed.surest_log_odds
        posterior, contrasts = before_verdicts(
            resemblance.keys, own, labels.pairs, evidence.layout, cardinality
        )
        # One verdict alone against long odds is taken for a slip. It is asked again.
        against = np.where(labels.is_match, -1, 1) * posterior[labels.pairs]
        is_slip = (against > NEAR_CERTAIN) & (labels.votes == 1)
        contrasts = contrasts * (~is_slip | (is_slip.sum() > 1))[:, None]
        bounded = own.clip(-surest, surest)
        basis = _Basis(
            pair_features(evidence, resemblance, patterns, own), bounded / surest, labels
        )
        involved = np.unique(contrasts.nonzero()[1])
        design = contrasts.tocsc()[:, involved] @ basis.at(involved)[0]
        offset = posterior[labels.pairs].clip(-surest, surest)
        fits = {
            size: regress(size * design, offset, labels, design.shape[1])
            for size in assumed.correction_sizes
        }
        usual = np.log(assumed.usual_correction)
        size = max(fits, key=lambda x: fits[x].log_evidence - (np.log(x) - usual) ** 2)
        coefficients, root = (
            np.float32(size) * x.astype(np.float32)
            for x in (fits[size].coefficients, fits[size].root)
        )
        terms, deviations = basis.straight(coefficients), np.full(len(pairs), size)
        doubtful = np.argsort(np.abs(posterior.clip(-2 * surest, 2 * surest) + terms), stable=True)
        for start in range(0, min(len(pairs), MOST_CURVED), CHUNK_PAIRS):
            rows = doubtful[start : start + CHUNK_PAIRS]
            columns, unexplained = basis.at(rows)
            terms[rows] = columns @ coefficients
            variance = ((columns @ root) ** 2).sum(axis=1) + size**2 * unexplained
            deviations[rows] = np.sqrt(variance)
        # A pair that the correction contradicts loses its certainty beyond the bound too.
        terms += (bounded - own) * (-np.sign(own) * terms / surest).clip(0, 1)
        return cls(terms.astype(np.float16), deviations.astype(np.float16))


class _Basis:
    """Columns whose coefficients have a standard normal prior: a shift, the model's own log-odds,
    the features, and a Gaussian kernel on them."""

    def __init__(self, features: Floats, log_odds: Floats, labels: Labels) -> None:
        self.features = features
        self.own = np.column_stack([np.full(len(log_odds), 0.7), 1.5 * log_odds]).astype(np.float32)
        spaced = np.linspace(0, len(labels.pairs) - 1, min(len(labels.pairs), MOST_LANDMARKS))
        self.landmarks = features[labels.pairs[spaced.astype(int)]]
        kernel = self._kernel(self.landmarks) + 1e-3 * np.eye(len(self.landmarks))
        self.whitening = np.linalg.inv(np.linalg.cholesky(kernel)).T.astype(np.float32)

    def at(self, rows: Ints) -> tuple[Floats, Floats]:
        """The columns for these pairs, and the kernel's variance that the landmarks leave out."""
        features = self.features[rows]
        curved = self._kernel(features) @ self.whitening
        unexplained = np.maximum(1 - np.einsum("ij,ij->i", curved, curved), 0)
        return np.hstack([self.own[rows], features, curved]), unexplained

    def straight(self, coefficients: Floats) -> Floats:
        """For every pair, without the kernel."""
        own, linear, _ = np.split(coefficients, [2, 2 + self.features.shape[1]])
        return self.own @ own + self.features @ linear

    def _kernel(self, features: Floats) -> Floats:
        exponents = features @ self.landmarks.T
        exponents -= np.einsum("ij,ij->i", features, features)[:, None] / 2
        exponents -= np.einsum("ij,ij->i", self.landmarks, self.landmarks) / 2
        return np.exp(np.minimum(exponents, 0))
