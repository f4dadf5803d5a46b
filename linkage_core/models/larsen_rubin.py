"""The default method: several latent class models, blended, and corrected by verdicts (7.2)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from linkage_core.arrays import Floats, Ints
from linkage_core.evidence import APART, Evidence
from linkage_core.models.cells import Cells
from linkage_core.models.competition import compete, prior_log_odds
from linkage_core.models.correction import Correction, fit_correction
from linkage_core.models.latent_classes import LatentClasses, run_em
from linkage_core.models.protocol import BITS, Labels, LevelWeight, Scores
from linkage_core.models.starts import lenient_log_odds, start
from linkage_core.models.table import make_table
from linkage_core.progress import Progress
from linkage_core.spec import Cardinality

FIT_ITERATIONS = 80
REFIT_ITERATIONS = 4


@dataclass(frozen=True, eq=False)
class LarsenRubin:
    cardinality: Cardinality
    seed: int
    candidates: tuple[LatentClasses, ...]
    correction: Correction | None = None

    @classmethod
    def fit(
        cls, evidence: Evidence, cardinality: Cardinality, seed: int, progress: Progress
    ) -> Self:
        table = make_table(evidence, lenient_log_odds(evidence), Labels(), seed)
        rarest = np.argsort(
            [x[s != APART].sum() for x, s in zip(evidence.shares, evidence.states, strict=True)]
        )[:7].tolist()
        one, two = [(0.6, 0.1)], [(0.8, 0.03), (0.4, 0.2)]
        designs = [(one, rarest[:0]), (two, rarest[:0]), (one, rarest), (two, rarest)]
        candidates = []
        for done, (guesses, anchors) in enumerate(designs):
            progress("Fitting the model", done / len(designs))
            first = start(table, guesses, anchors)
            candidates.append(run_em(first, table, cardinality, Labels(), FIT_ITERATIONS))
        return cls(cardinality, seed, tuple(candidates))

    def refit(self, evidence: Evidence, labels: Labels) -> Self:
        if not len(labels.pairs):
            return self
        table = make_table(evidence, lenient_log_odds(evidence), labels, self.seed)
        refitted = replace(
            self,
            candidates=tuple(
                run_em(candidate, table, self.cardinality, labels, REFIT_ITERATIONS)
                for candidate in self.candidates
            ),
        )
        odds = refitted._candidate_log_odds(evidence, evidence.patterns)
        offset = compete(
            *evidence.records, odds.mean(axis=1)[evidence.pattern_of], self.cardinality
        )
        features = _features(odds[evidence.pattern_of[labels.pairs]])
        correction = fit_correction(
            features, offset[labels.pairs], labels.is_match, labels.votes, _prior_sd(features)
        )
        return replace(refitted, correction=correction)

    def score(self, evidence: Evidence) -> Scores:
        odds = self._candidate_log_odds(evidence, evidence.patterns)
        features, blended = _features(odds), odds.mean(axis=1)
        if self.correction:
            blended += features @ self.correction.coefficients
        root = self.correction.root if self.correction else np.diag(_prior_sd(features))
        prior = float(np.mean([self._prior(evidence, c) for c in self.candidates]))
        return Scores(
            prior, blended - prior, np.minimum(np.linalg.norm(features @ root, axis=1), 1.5)
        )

    def levels(self, evidence: Evidence) -> list[LevelWeight]:
        """Each level's share among the matches and the non-matches that the model expects."""
        posterior = compete(
            *evidence.records, self.score(evidence).log_odds(evidence), self.cardinality
        )
        matches = np.bincount(evidence.pattern_of, expit(posterior), len(evidence.patterns))
        rows = []
        for scale, levels in zip(evidence.scales, evidence.patterns.T, strict=True):
            m, u = (
                np.bincount(levels, counts, len(scale.labels))[1:] + 0.5
                for counts in (matches, np.maximum(evidence.totals - matches, 0))
            )
            rows += [
                LevelWeight(scale.name, label, float(x), float(y), float(np.log(x / y) * BITS))
                for label, x, y in zip(scale.labels[1:], m / m.sum(), u / u.sum(), strict=True)
            ]
        return rows

    @property
    def converged(self) -> bool:
        return all(candidate.converged for candidate in self.candidates)

    def _prior(self, evidence: Evidence, candidate: LatentClasses) -> float:
        return prior_log_odds(candidate.matches, evidence.layout, self.cardinality)

    def _candidate_log_odds(self, evidence: Evidence, patterns: Ints) -> Floats:
        indicators = Cells(evidence).indicators(patterns)
        return np.column_stack(
            [c.weights(indicators) + self._prior(evidence, c) for c in self.candidates]
        )


def _features(odds: Floats) -> Floats:
    return np.column_stack([np.ones(len(odds)), odds - odds.mean(axis=1, keepdims=True)])


def _prior_sd(features: Floats) -> Floats:
    return np.append(1.0, np.full(features.shape[1] - 1, 0.4))
