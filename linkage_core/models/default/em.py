"""EM for the default model (Dempster, Laird and Rubin; Scanu 6.3.2).

The E-step gives each pair its probability of being a match, from log(N / F) + log m(γ) − log u(γ)
and its rivals. The M-step counts the levels among the expected matches and non-matches, under the
constraints of `matches.py` and `non_matches.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from linkage_core.base.arrays import Floats
from linkage_core.comparing.evidence import ABSENT
from linkage_core.matching.marginals import prior_log_odds
from linkage_core.models.default.assumptions import Assumptions
from linkage_core.models.default.classes import LatentClasses, Mixture
from linkage_core.models.default.identifying import AGREEMENT, IdentifyingShares, sure_pairs
from linkage_core.models.default.lookalikes import LookAlikes, discounted
from linkage_core.models.default.matches import MatchStep
from linkage_core.models.default.non_matches import NonMatchStep
from linkage_core.models.default.source_pairs import SourcePairStep
from linkage_core.models.protocol import CLERICAL_ERROR, Labels
from linkage_core.models.table import PatternTable


@dataclass(frozen=True, eq=False)
class Expectation:
    posterior: Floats
    """For each pair of the table."""
    in_m: Floats
    in_u: Floats
    """A row for each class, with its share of each pattern's matches, or of its non-matches."""
    genuine: Floats | float = 1.0
    """The share of each pattern's seeming matches that are no look-alikes."""
    in_m_by_sources: Sequence[Floats] = ()
    """For each two of many sources, once they have their own m."""


class Estimator:
    """The E-step and the M-step on one table."""

    def __init__(
        self,
        table: PatternTable,
        identifying: IdentifyingShares,
        assumed: Assumptions,
    ) -> None:
        self.table, self.identifying = table, identifying
        self.assumed = assumed
        self.m_step = MatchStep(table, identifying, assumed)
        self.source_steps = SourcePairStep.of_each(self.m_step)
        self.u_step = NonMatchStep(table, identifying, assumed)
        self.lookalikes = LookAlikes.possible(table.evidence, identifying, assumed)
        self.corroboration, self.is_sparse = (
            self.m_step.corroboration(),
            identifying.are_sparse(table.states, assumed),
        )

    def fit(self, start: Floats | None = None) -> LatentClasses:
        """`start` holds a probability for each pair of the table."""
        table, assumed = self.table, self.assumed
        if start is None:
            start = sure_pairs(table, self.identifying.shares, assumed)
        one_class = np.ones((1, len(table.totals)))
        model = self.maximise(Expectation(start, one_class, self.u_step.start()))
        if assumed.match_classes == 2:
            model = self.run(model, Labels(), assumed.first_iterations)
            model = self.maximise(self._with_careless_matches(self.expect(model, Labels())))
        return self.run(model, Labels(), assumed.iterations)

    def run(self, model: LatentClasses, labels: Labels, iterations: int) -> LatentClasses:
        """Verdicts enter every E-step (Larsen and Rubin; Scanu 7.2.2)."""
        weights = self.table.weights
        previous: Floats = np.full(len(weights), np.inf)
        for _ in range(iterations):
            expectation = self.expect(model, labels)
            moved = float(np.abs(expectation.posterior - previous) @ weights)
            if moved < self.assumed.tolerance * max(model.matches, 1):
                return replace(model, converged=True)
            model, previous = self.maximise(expectation), expectation.posterior
        return model

    def expect(self, model: LatentClasses, labels: Labels) -> Expectation:
        """The E-step. A verdict is worth log((1 − ε) / ε), at a clerical error rate ε."""
        table = self.table
        (log_m, in_m), (log_u, in_u) = (x.expect(table.indicators) for x in (model.m, model.u))
        sources = table.evidence.fitted_sources
        prior = prior_log_odds(model.matches, sources, sources.exclusive)
        genuine = model.lookalikes.genuine_shares(table.evidence, table.patterns, table.states)
        for_gaps = model.missingness_weight * self.is_sparse
        weights = log_m - log_u + for_gaps
        log_odds = discounted(prior + weights, genuine)[table.rows]
        in_m_by_sources = []
        for step, own in zip(self.source_steps, model.source_pairs, strict=True):
            of_rows, in_own_m = step.expect(own)
            of_rows = discounted(of_rows + for_gaps[step.rows], genuine[step.rows])
            log_odds[step.pairs] = of_rows[step.row_of]
            in_m_by_sources.append(in_own_m)
        verdicts = np.where(labels.is_match, labels.votes, -labels.votes)
        log_odds[np.searchsorted(table.pairs, labels.pairs)] -= verdicts * logit(CLERICAL_ERROR)
        return Expectation(table.marginals(log_odds), in_m, in_u, genuine, in_m_by_sources)

    def maximise(self, expected: Expectation) -> LatentClasses:
        table = self.table
        matches = table.by_pattern(expected.posterior)
        seeming = np.minimum(matches / expected.genuine, table.totals)
        in_m, in_u = expected.in_m * matches, expected.in_u * (table.totals - seeming)
        counts_u, sizes = table.indicators.T @ in_u.T, in_m.sum(axis=1) + 1e-9
        pooled = self.u_step.pooled(counts_u)
        m = self.m_step.estimate(in_m, pooled)
        u = self.u_step.estimate(counts_u, pooled, m @ sizes[:, None] / sizes.sum())
        housemates = self.identifying.sharing[self.lookalikes.home]
        common = LatentClasses(
            Mixture.of(m, sizes),
            Mixture.of(u, in_u.sum(axis=1)),
            self.lookalikes.estimated(
                table, seeming * self.corroboration, housemates, self.assumed
            ),
            self._missingness_weight(matches),
            max(float(matches.sum()), 1e-3),
        )
        steps = self.source_steps
        in_own_m = expected.in_m_by_sources or [expected.in_m[:, step.rows] for step in steps]
        source_pairs = (
            step.maximise(expected.posterior, own, common, pooled)
            for step, own in zip(steps, in_own_m, strict=True)
        )
        return replace(common, source_pairs=tuple(source_pairs))

    def _missingness_weight(self, matches: Floats) -> float:
        """log(observed / expected) matches among the pairs that lack many values, and at most 0."""
        totals, prior = self.table.totals, self.assumed.prior_pairs
        expected = matches.sum() * (totals @ self.is_sparse) / max(totals.sum(), 1)
        return min(float(np.log((matches @ self.is_sparse + prior) / (expected + prior))), 0)

    def _with_careless_matches(self, expected: Expectation) -> Expectation:
        """Errors come together, so the matches that agree least start a class of their own."""
        states, matches = self.table.states, self.table.by_pattern(expected.posterior)
        share = AGREEMENT[states].sum(axis=0) / np.maximum((states != ABSENT).sum(axis=0), 1)
        usual = share @ matches / (matches.sum() + 1e-9)
        careful = expit(self.assumed.steepness * (share - usual) + 1)
        return replace(expected, in_m=np.array([careful, 1 - careful]), in_m_by_sources=())
