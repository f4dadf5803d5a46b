"""The default method: several latent class models, blended, and corrected by verdicts (7.2)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from linkage_core.arrays import Floats, Ints
from linkage_core.evidence import Evidence
from linkage_core.models.candidate_models import CandidateModel, fit_candidate_models
from linkage_core.models.cells import Cells
from linkage_core.models.competition import prior_log_odds
from linkage_core.models.correction import Correction, features_of, fit_correction
from linkage_core.models.latent_classes import run_em
from linkage_core.models.protocol import Labels, LevelWeight, Scores, level_weights
from linkage_core.models.shortlist import shortlist
from linkage_core.models.starts import lenient_log_odds
from linkage_core.models.table import make_table
from linkage_core.progress import Progress
from linkage_core.resources import in_parallel
from linkage_core.spec import Cardinality, Spec

REFIT_WORK = 500_000
"""Pairs times iterations. Without competition, more than a few let the candidates drift."""
CHUNK_PATTERNS = 20_000
DOUBTED_RANGE = (-8.0, 20.0)
"""Outside these log-odds, it does not matter by how much the candidates differ."""
CANDIDATE_SD = 0.3
"""How far verdicts are expected to move a candidate's say."""
WIDE_DISAGREEMENT = 0.15


@dataclass(frozen=True, eq=False)
class LarsenRubin:
    cardinality: Cardinality
    seed: int
    candidates: tuple[CandidateModel, ...]
    correction: Correction | None = None
    remarks: tuple[str, ...] = ()

    @classmethod
    def fit(cls, evidence: Evidence, spec: Spec, seed: int, progress: Progress) -> Self:
        cardinality = spec.cardinality or "many-to-many"
        table = make_table(evidence, lenient_log_odds(evidence), Labels(), seed, cardinality)
        return cls(cardinality, seed, tuple(fit_candidate_models(table, cardinality, progress)))

    def refit(self, evidence: Evidence, labels: Labels) -> Self:
        if not len(labels.pairs):
            return self
        table = make_table(
            evidence, lenient_log_odds(evidence), labels, self.seed, self.cardinality
        )
        is_whole = self.cardinality == "one-to-one" and not table.is_sample
        iterations = int(np.clip(REFIT_WORK / len(table.pairs), 3, 20)) if is_whole else 3
        candidates = in_parallel(
            lambda c: replace(
                c, classes=run_em(c.classes, table, self.cardinality, labels, iterations)
            ),
            self.candidates,
        )
        refitted = replace(self, candidates=tuple(candidates))
        odds = refitted._log_odds(evidence, table.indicators)
        correction = fit_correction(
            table,
            refitted._blend(odds)[table.rows],
            self.cardinality,
            labels,
            lambda rows: refitted._features(evidence, table.patterns[rows], odds[rows]),
        )
        return replace(refitted, correction=correction)

    def score(self, evidence: Evidence) -> Scores:
        cells = Cells(evidence)
        log_odds, spread = np.zeros((2, len(evidence.patterns)))

        def fill(start: int) -> None:
            chunk = slice(start, start + CHUNK_PATTERNS)
            odds = self._log_odds(evidence, cells.indicators(evidence.patterns[chunk]))
            features, regions = self._features(evidence, evidence.patterns[chunk], odds)
            if self.correction:
                log_odds[chunk], spread[chunk] = self.correction.apply(features, regions)
            else:
                spread[chunk] = np.sqrt(np.einsum("ij,ij->i", features, features))
            log_odds[chunk] += self._blend(odds)

        in_parallel(fill, range(0, len(log_odds), CHUNK_PATTERNS))
        prior = float(self._blend(self._priors(evidence)[None, :])[0])
        return Scores(prior, log_odds - prior, spread)

    def levels(self, evidence: Evidence) -> list[LevelWeight]:
        scores, probability = self.score(evidence), np.zeros(len(evidence.keys))
        fewer, pairs = shortlist(evidence, scores)
        probability[pairs] = expit(scores.competed(fewer, self.cardinality))
        return level_weights(evidence, probability)

    @property
    def converged(self) -> bool:
        return self.candidates[0].classes.converged

    @property
    def notes(self) -> list[str]:
        notes = []
        if not self.converged:
            notes.append("EM reached its limit of iterations before it converged.")
        found = [
            c.classes.matches for c in self.candidates if c.is_trusted or c is self.candidates[0]
        ]
        if max(found) - min(found) > max(WIDE_DISAGREEMENT * max(found), 10):
            notes.append(
                f"The candidate models disagree widely: they expect from {min(found):,.0f} to "
                f"{max(found):,.0f} matches. The pairs that they disagree on go to clerks first."
            )
        return [*notes, *self.remarks]

    def _priors(self, evidence: Evidence) -> Floats:
        matches = [candidate.classes.matches for candidate in self.candidates]
        return np.array([prior_log_odds(n, evidence.layout, self.cardinality) for n in matches])

    def _log_odds(self, evidence: Evidence, indicators: sparse.csr_array) -> Floats:
        """A column for each candidate."""
        weights = np.column_stack([c.classes.weights(indicators) for c in self.candidates])
        return weights + self._priors(evidence)

    def _blend(self, odds: Floats) -> Floats:
        blended: Floats = odds[:, [c.is_trusted for c in self.candidates]].mean(axis=1)
        return blended

    def _features(self, evidence: Evidence, patterns: Ints, odds: Floats) -> tuple[Floats, Ints]:
        bounded = np.clip(odds, *DOUBTED_RANGE)
        deviations = CANDIDATE_SD * (bounded - self._blend(bounded)[:, None])
        return features_of(evidence.states_of(patterns), deviations)
