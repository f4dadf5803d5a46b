"""The M-step for u: one class of unrelated pairs, and several of pairs that share something."""

import numpy as np

from linkage_core.base.arrays import Bools, Floats, Ints
from linkage_core.comparing.evidence import ABSENT, CLOSE, NAMES, NEAR
from linkage_core.models.default.assumptions import Assumptions
from linkage_core.models.default.identifying import IdentifyingShares
from linkage_core.models.priors import expected_u
from linkage_core.models.table import PatternTable


class NonMatchStep:
    """u_k(level) is the smoothed share of that level among a class's expected non-matches.

    Related non-matches may agree on anything but what identifies, so they cannot take the matches.
    """

    def __init__(
        self, table: PatternTable, identifying: IdentifyingShares, assumed: Assumptions
    ) -> None:
        self.table, self.identifying, self.assumed = table, identifying, assumed
        cells = table.cells
        self.chance = expected_u(table.evidence)[cells.level, None]
        self.among_all = self._smoothed(table.indicators.T @ table.totals[:, None], self.chance)
        self.shared = self._shared_comparisons()
        # A second comparison of a field, such as of its serial numbers, identifies too.
        is_detail = np.array(
            [not comparison.exact_count for comparison in table.evidence.comparisons]
        )
        self.is_detail = is_detail[cells.comparison, None]
        self.is_capped = self._capped()[cells.comparison] | self.is_detail
        self.most = self._thinned()

    def start(self) -> Floats:
        """A row for each class, with its share of each pattern. Rarer agreement takes more."""
        table = self.table
        states = table.states[self.shared]
        agrees = ((states != ABSENT) & (states <= CLOSE)) / table.chances[self.shared, None] ** 0.5
        shares = np.vstack([np.ones(len(table.totals)), agrees])
        return shares / shares.sum(axis=0)

    def pooled(self, counts: Floats) -> Floats:
        """u over all its classes. A level that no non-match has counts as half a pair."""
        pooled = self._smoothed(counts.sum(axis=1, keepdims=True), self.among_all)
        pull = self.assumed.pooled_share * self.table.cells.has_parents[:, None]
        pairs = max(float(self.table.totals.sum()), 1)
        return pooled + pull * (self.chance - pooled) + 0.5 / pairs

    def estimate(self, counts: Floats, pooled: Floats, m: Floats) -> Floats:
        """On an identifying comparison, a class has u ≤ chance^(1 − lift) × m^lift."""
        cells, u = self.table.cells, self._smoothed(counts, pooled)
        u += self.assumed.pooled_share * (pooled - u)
        chance = np.where(self.is_detail, self.chance, pooled)
        # Among the few non-matches whose titles are alike, any shared number is close agreement.
        is_few = cells.row_sums(counts.sum(axis=1)) < self.table.evidence.sources.records
        is_close = cells.state <= np.where(self.is_detail[:, 0] & is_few, NEAR, CLOSE)
        lift = np.where(is_close[:, None], self.assumed.related_lift, 1)
        cap = np.where(self.is_capped & (m > chance), chance ** (1 - lift) * m**lift, 1)
        return cells.probabilities(np.minimum(u, np.minimum(cap, self.most)))

    def _smoothed(self, counts: Floats, prior: Floats) -> Floats:
        return self.table.cells.probabilities(counts + self.assumed.prior_pairs * prior)

    def _shared_comparisons(self) -> Ints:
        """Each class of related non-matches starts from the pairs that agree on one of these."""
        identifying = self.identifying
        may_share = identifying.shares < self.assumed.unshared_share
        is_title = np.array(
            [comparison.role == "title" for comparison in self.table.evidence.comparisons]
        )
        # Where a thing has several names, any of them may be its maker's.
        may_share |= is_title & (is_title.sum() > 1)
        most_telling = np.argsort(-identifying.information, kind="stable")
        return most_telling[may_share[most_telling]][: self.assumed.related_classes]

    def _capped(self) -> Bools:
        """For each comparison and each class, whether it is held near chance."""
        is_capped = np.zeros((len(self.table.states), 1 + len(self.shared)), bool)
        for column, shared in enumerate(self.shared, 1):
            shares = self.identifying.shares.copy()
            shares[shared] = 0
            order = np.argsort(-shares, kind="stable")
            before = np.cumsum(shares[order]) - shares[order]
            is_capped[order, column] = before < self.assumed.capped_share * shares.sum()
        return is_capped

    def _thinned(self) -> Floats:
        """The most that u may be in each cell.

        With one name to go by, no other comparison shows which pairs are matches. But non-matches
        thin out from each level to the next better one, so the matches are the excess. The bound
        gives way as fast as the other comparisons bring evidence.
        """
        table, evidence, assumed = self.table, self.table.evidence, self.assumed
        at, most = int(self.identifying.shares.argmax()), np.ones((table.cells.size, 1))
        comparison, shares = evidence.comparisons[at], evidence.shares[at][1:]
        if comparison.role not in NAMES or comparison.given or not comparison.exact_count:
            return most
        reached = np.cumsum(shares)[comparison.exact_count - 1 :]
        fall = assumed.thinning ** np.arange(len(reached))[::-1]
        bounds = np.diff(np.minimum.accumulate((reached / fall)[::-1])[::-1] * fall, prepend=0)
        exact = shares[: comparison.exact_count]
        bounds = np.append(bounds[0] * exact / exact.sum(), bounds[1:])
        # Things of one name are seldom different, unless the context could tell them apart.
        is_coarse = [
            comparison.role == "title" and each.role == "context" for each in evidence.comparisons
        ]
        reach = np.where(is_coarse, -np.log(table.chances) - assumed.coarse_context, np.inf)
        # The numbers in a title are part of it, and no second witness. But alike titles whose
        # numbers conflict show how many look-alikes there are.
        is_other = np.array([each.field != comparison.field for each in evidence.comparisons])
        for detail in set(np.flatnonzero(~is_other).tolist()) - {at}:
            bounds = np.maximum(bounds, assumed.unseen_lookalikes * self._conflicting(at, detail))
        others = np.minimum(self.identifying.information, reach.clip(0))[is_other].sum()
        most[table.cells.comparison == at, 0] = bounds * np.exp(
            min(assumed.giving_way * others, 50)
        )
        return most

    def _conflicting(self, at: int, detail: int) -> Floats:
        """The share of each level of one comparison among the pairs that differ in the other."""
        table, comparisons = self.table, self.table.evidence.comparisons
        differs = table.patterns[:, detail] == len(comparisons[detail].labels) - 1
        pairs = np.bincount(
            table.patterns[:, at], table.totals * differs, len(comparisons[at].labels)
        )
        shares: Floats = pairs[1:] / max(pairs[1:].sum(), 1)
        return shares
