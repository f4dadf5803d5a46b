"""The default method: a latent class model that verdicts refit (Larsen and Rubin; Scanu 7.2)."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from linkage_core.base.arrays import Floats, Ints
from linkage_core.base.messages import Message
from linkage_core.base.progress import Progress
from linkage_core.base.resources import in_parallel
from linkage_core.comparing.evidence import Evidence
from linkage_core.matching.marginals import prior_log_odds
from linkage_core.matching.rivals import among_rivals
from linkage_core.models.cells import Cells
from linkage_core.models.default.assumptions import Assumptions
from linkage_core.models.default.classes import LatentClasses, SourcePair
from linkage_core.models.default.correction import Correction
from linkage_core.models.default.em import Estimator
from linkage_core.models.default.identifying import IdentifyingShares
from linkage_core.models.default.lookalikes import discounted
from linkage_core.models.default.second_opinion import SecondOpinion
from linkage_core.models.default.source_pairs import pair_prior
from linkage_core.models.protocol import MOST_DOUBT, Labels, LevelWeight, Scores, level_weights
from linkage_core.models.shortlist import shortlist
from linkage_core.models.table import PatternTable, sampled_table
from linkage_core.spec import Spec

CHUNK_PATTERNS = 20_000
HOPELESS = -20.0
"""Below these log-odds, a pair is not weighed again by the m and u of its own sources."""
ASSUMED = Assumptions()


@dataclass(frozen=True, eq=False)
class LarsenRubin:
    seed: int
    assumed: Assumptions
    identifying: IdentifyingShares
    classes: LatentClasses
    disputed: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The keys of the pairs on which the first fit and the second opinion differ."""
    doubt: float = 0.0
    """Their share of the pairs on which the two could."""
    correction: Correction | None = None
    remarks: tuple[Message, ...] = ()

    @classmethod
    def fit(cls, evidence: Evidence, spec: Spec, seed: int, progress: Progress) -> Self:
        assumed = ASSUMED
        progress(Message("stage.fitting"), 0)
        table = sampled_table(evidence, Labels(), seed)
        identifying = IdentifyingShares.find(table, assumed)
        progress(Message("stage.fitting"), 0.2)
        classes = Estimator(table, identifying, assumed).fit()
        model = cls(seed, assumed, identifying, classes)
        if spec.model.choice == "kullback-leibler":
            from linkage_core.models.default.variants import nearest_variant

            assumed, classes, note = nearest_variant(table, identifying, spec, assumed)
            model = replace(model, assumed=assumed, classes=classes, remarks=(note,))
        progress(Message("stage.fitting"), 0.8)
        return model._checked(table)

    def _checked(self, table: PatternTable) -> Self:
        """If the second opinion doubts this fit, EM starts again from that opinion's matches."""
        opinion = SecondOpinion.of(table.evidence, self.assumed)
        model = self._judged(table.evidence, opinion)
        if model.doubt < MOST_DOUBT:
            return model
        start = np.isin(table.pairs, table.evidence.plausible[opinion.matches]).astype(float)
        identifying = IdentifyingShares.find(table, self.assumed, start)
        classes = Estimator(table, identifying, self.assumed).fit(start)
        note = Message("restarted_from_second_opinion")
        other = replace(
            self, identifying=identifying, classes=classes, remarks=(*self.remarks, note)
        )
        other = other._judged(table.evidence, opinion)
        return other if other.doubt < model.doubt / 2 else model

    def _judged(self, evidence: Evidence, opinion: SecondOpinion) -> Self:
        keys, own = evidence.keys[evidence.plausible], self.log_odds_of_plausible(evidence)
        log_odds = among_rivals(keys, own, evidence.sources, exact=False)
        return replace(
            self,
            disputed=keys[opinion.disputed(log_odds)],
            doubt=opinion.doubt(log_odds, self.classes.matches),
        )

    def refit(self, evidence: Evidence, labels: Labels) -> Self:
        if not len(labels.pairs):
            return self
        table = sampled_table(evidence, labels, self.seed)
        estimator = Estimator(table, self.identifying, self.assumed)
        classes = estimator.run(self.classes, labels, self.assumed.refit_iterations)
        return replace(self, classes=classes).corrected(evidence, labels)

    def corrected(self, evidence: Evidence, labels: Labels) -> Self:
        """The last step of a refit."""
        if not len(labels.pairs):
            return self
        own = self.log_odds_of_plausible(evidence)
        return replace(self, correction=Correction.learn(evidence, own, labels, self.assumed))

    def score(self, evidence: Evidence) -> Scores:
        prior, log_odds = self._prior(evidence), self._log_odds(evidence, evidence.patterns)
        deviations = np.full(len(log_odds), self.assumed.deviation)
        scores = Scores(
            prior, log_odds - prior, deviations, disputed=self.disputed, doubt=self.doubt
        )
        # A record typed into a search is of no source.
        if self.classes.source_pairs and evidence.resemblance:
            terms = self._source_terms(
                evidence, evidence.keys, evidence.pattern_of, log_odds, evidence.patterns
            )
            scores = replace(scores, pair_terms=terms)
        if self.correction is None or not len(pairs := evidence.plausible):
            return scores
        terms, deviations = np.zeros((2, len(evidence.keys)), np.float32)
        deviations[:] = self.assumed.deviation
        terms[pairs], deviations[pairs] = self.correction.terms, self.correction.deviations
        terms += 0 if scores.pair_terms is None else scores.pair_terms
        return replace(scores, pair_terms=terms, pair_deviations=deviations)

    def levels(self, evidence: Evidence) -> list[LevelWeight]:
        fewer, scores, pairs = shortlist(evidence, self.score(evidence))
        return level_weights(evidence, expit(scores.marginals(fewer)), pairs)

    @property
    def converged(self) -> bool:
        return self.classes.converged

    @property
    def notes(self) -> list[Message]:
        unsettled = [Message("em_unconverged")]
        return [*([] if self.converged else unsettled), *self.remarks]

    def _prior(self, evidence: Evidence) -> float:
        return prior_log_odds(
            self.classes.matches, evidence.fitted_sources, evidence.sources.exclusive
        )

    def log_odds_of_plausible(self, evidence: Evidence) -> Floats:
        position, distinct = pd.factorize(evidence.pattern_of[evidence.plausible])
        keys, patterns = evidence.keys[evidence.plausible], evidence.patterns[distinct]
        common = self._log_odds(evidence, patterns)
        if not self.classes.source_pairs:
            return common[position]
        return common[position] + self._source_terms(evidence, keys, position, common, patterns)

    def _source_terms(
        self, evidence: Evidence, keys: Ints, pattern_of: Ints, common: Floats, patterns: Ints
    ) -> Floats:
        """For each pair, what its two sources add to the `common` log-odds of its pattern."""
        terms, between = np.zeros(len(keys), np.float32), evidence.sources.split(keys)
        for own in self.classes.source_pairs:
            pairs = between[own.one, own.other]
            terms[pairs] = shift = pair_prior(own, evidence.fitted_sources) - self._prior(evidence)
            pairs = pairs[common[pattern_of[pairs]] + shift > HOPELESS]
            position, rows = pd.factorize(pattern_of[pairs])
            terms[pairs] = (self._log_odds(evidence, patterns[rows], own) - common[rows])[position]
        return terms

    def _log_odds(
        self, evidence: Evidence, patterns: Ints, own: SourcePair | None = None
    ) -> Floats:
        """log(N / F) + log m(γ) − log u(γ) for each pattern, less what look-alikes take away."""
        cells, classes = Cells(evidence), self.classes
        m, u = (own.m, own.u) if own else (classes.m, classes.u)
        prior = pair_prior(own, evidence.fitted_sources) if own else self._prior(evidence)

        def of_chunk(start: int) -> Floats:
            some = patterns[start : start + CHUNK_PATTERNS]
            indicators, states = cells.indicators(some), evidence.states_of(some)
            weights = m.expect(indicators)[0] - u.expect(indicators)[0]
            if evidence.resemblance:  # A record typed into a search says nothing by its gaps.
                weights += classes.missingness_weight * self.identifying.are_sparse(
                    states, self.assumed
                )
            genuine = classes.lookalikes.genuine_shares(evidence, some, states)
            return discounted(prior + weights, genuine)

        return np.concatenate(in_parallel(of_chunk, range(0, len(patterns) or 1, CHUNK_PATTERNS)))
