"""What the verdicts show that the latent classes lack, as a term f that is added to the log-odds.

    f(x) = τ × (a + b × the model's log-odds + β·x + g(x))

x holds the pair's features and g is a Gaussian process, fitted by Laplace's approximation
(Rasmussen and Williams, chapter 3). The verdicts choose the size τ by their marginal likelihood. A
few hundred verdicts hardly move EM, and never out of a wrong optimum, but they do move f.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from linkage_core.base.arrays import Floats, Ints, positions_in, split_keys
from linkage_core.comparing.evidence import Evidence
from linkage_core.matching.marginals import rival_shares
from linkage_core.models.default.assumptions import Assumptions
from linkage_core.models.default.features import pair_features
from linkage_core.models.protocol import NEAR_CERTAIN, Labels
from linkage_core.models.regression import before_verdicts, regress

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
        assumed: Assumptions,
    ) -> Self | None:
        """`own` holds the model's log-odds of the plausible pairs."""
        pairs, resemblance = evidence.plausible, evidence.resemblance
        at = positions_in(pairs, labels.pairs)
        labels = replace(labels, pairs=at).among(at >= 0)
        if resemblance is None or not len(labels.pairs):
            return None
        patterns, surest = evidence.pattern_of[pairs], assumed.surest_log_odds
        posterior = before_verdicts(resemblance.keys, own, evidence.sources)
        bounded = own.clip(-surest, surest)
        features = pair_features(evidence, resemblance, patterns, own)
        basis = _Basis(features, bounded / surest, labels.pairs)
        labels = _with_anchors(_without_lone_error(labels, posterior), posterior, assumed)
        contrasts = rival_shares(
            *split_keys(resemblance.keys), posterior, labels.pairs, evidence.sources.exclusive
        )
        involved = np.unique(contrasts.indices)
        design = contrasts[:, involved] @ basis.at(involved)[0]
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


def _without_lone_error(labels: Labels, posterior: Floats) -> Labels:
    """One verdict alone against long odds is taken for a clerical error. It is asked again."""
    against = np.where(labels.is_match, -1, 1) * posterior[labels.pairs]
    is_error = (against > NEAR_CERTAIN) & (labels.votes == 1)
    return labels.among(~is_error | (is_error.sum() > 1))


def _with_anchors(labels: Labels, posterior: Floats, assumed: Assumptions) -> Labels:
    """Verdicts crowd around even odds. Some of the pairs that the model is sure of stand in as
    weak labels, so that no trend among the doubtful is carried on to overturn them."""
    is_sure = np.abs(posterior) > NEAR_CERTAIN / 2
    is_sure[labels.pairs] = False
    sure = np.flatnonzero(is_sure)
    sure = sure[np.argsort(posterior[sure], stable=True)]
    sides = np.split(sure, [np.searchsorted(posterior[sure], 0)])
    anchors = np.concatenate([_spaced(side, assumed.anchors) for side in sides])
    return Labels(
        np.append(labels.pairs, anchors),
        np.append(labels.is_match, posterior[anchors] > 0),
        np.append(labels.votes, np.full(len(anchors), assumed.anchor_votes)),
    )


def _spaced(items: Ints, most: int) -> Ints:
    count = min(len(items), most)
    return items[((np.arange(count) + 0.5) * len(items) / max(count, 1)).astype(int)]


class _Basis:
    """Columns whose coefficients have a standard normal prior: a shift, the model's own log-odds,
    the features, and a Gaussian kernel on them."""

    def __init__(self, features: Floats, log_odds: Floats, labelled: Ints) -> None:
        self.features = features
        self.own = np.column_stack([np.full(len(log_odds), 0.7), 1.5 * log_odds]).astype(np.float32)
        self.landmarks = features[_spaced(labelled, MOST_LANDMARKS)]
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
