"""Among more than two sources, each pair of sources s has its own overlap and its own errors.

    log-odds = log(N_s / F_s) + log m_s(γ) − log u_s(γ)

N_s and F_s are as in a linkage of those two sources alone. m_s has a Dirichlet prior whose mean is
the m of all sources together, so two sources that share few entities keep close to that. u_s is the
common u, adapted to their populations. A source that may have duplicates is paired with itself too.
"""

from dataclasses import dataclass

import numpy as np

from linkage_core.base.arrays import Floats, Ints
from linkage_core.matching.marginals import prior_log_odds
from linkage_core.models.default.classes import LatentClasses, Mixture, SourcePair
from linkage_core.models.default.matches import MatchStep
from linkage_core.models.default.populations import adapted, chance_ratios
from linkage_core.reading.sources import Sources


def pair_prior(own: SourcePair, sources: Sources) -> float:
    """log(N_s / F_s)."""
    alone = sources.only(own.one, own.other)
    return prior_log_odds(own.matches, alone, alone.exclusive)


@dataclass(frozen=True, eq=False)
class SourcePairStep:
    """The E-step and the M-step for the pairs of the table that lie between two sources."""

    one: int
    other: int
    pairs: Ints
    """Their positions among the table's pairs."""
    rows: Ints
    """The rows of the table that they have."""
    row_of: Ints
    """For each pair, its position among those rows."""
    m_step: MatchStep
    """On those rows alone."""
    chance_ratios: Floats

    @classmethod
    def of_each(cls, m_step: MatchStep) -> "list[SourcePairStep]":
        """There are none for one source or two."""
        table, steps = m_step.table, []
        sources = table.evidence.fitted_sources
        if len(sources) > 2:
            between = table.evidence.sources.split(table.keys).items()
            ratios = chance_ratios(table.evidence, m_step.assumed)
            for ((one, other), pairs), own_ratios in zip(between, ratios, strict=True):
                rows, row_of = np.unique(table.rows[pairs], return_inverse=True)
                own = m_step.within(rows, sources.only(one, other))
                steps.append(cls(one, other, pairs, rows, row_of, own, own_ratios))
        return steps

    def expect(self, own: SourcePair) -> tuple[Floats, Floats]:
        """For each row, its log-odds; and each class's share of its matches."""
        (log_m, in_m), (log_u, _) = (x.expect(self.m_step.indicators) for x in (own.m, own.u))
        return pair_prior(own, self.m_step.table.evidence.fitted_sources) + log_m - log_u, in_m

    def maximise(
        self, posterior: Floats, in_m: Floats, common: LatentClasses, pooled_u: Floats
    ) -> SourcePair:
        """`posterior` is for all the table's pairs, and `in_m` for these rows."""
        table, assumed = self.m_step.table, self.m_step.assumed
        counted = posterior[self.pairs] * table.weights[self.pairs]
        in_classes = in_m * np.bincount(self.row_of, counted, len(self.rows))
        sizes = in_classes.sum(axis=1) + assumed.borrowed_matches * np.exp(common.m.log_shares)
        m = self.m_step.estimate(in_classes, pooled_u, np.exp(common.m.log_cells))
        return SourcePair(
            self.one,
            self.other,
            float(counted.sum()) + assumed.least_shared,
            Mixture.of(m, sizes),
            adapted(common.u, self.chance_ratios, table.cells),
        )
