"""EM for the default model (Scanu 6.3.2), under the constraints that anchor it (6.4.2)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from linkage_core.arrays import Bools, Floats, Ints
from linkage_core.evidence import ABSENT, APART, CLOSE, NAMES
from linkage_core.models.competition import compete, prior_log_odds
from linkage_core.models.default.assumptions import Assumptions
from linkage_core.models.default.classes import LatentClasses, Mixture
from linkage_core.models.default.lookalikes import LookAlikes, discounted
from linkage_core.models.default.witnesses import AGREEMENT, Witnesses, agreeing, sure_pairs
from linkage_core.models.priors import expected_m, expected_u
from linkage_core.models.protocol import CLERICAL_ERROR, Labels
from linkage_core.models.table import PatternTable
from linkage_core.spec import Cardinality


@dataclass(frozen=True, eq=False)
class Expectation:
    posterior: Floats
    """For each pair of the table."""
    in_m: Floats
    in_u: Floats
    """A row for each class, with its share of each pattern's matches, or of its non-matches."""
    genuine: Floats | float = 1.0
    """The share of each pattern's seeming matches that are no look-alikes."""


class Estimator:
    """The E-step and the M-step on one table."""

    def __init__(
        self,
        table: PatternTable,
        witnesses: Witnesses,
        cardinality: Cardinality,
        assumed: Assumptions,
    ) -> None:
        self.table, self.witnesses = table, witnesses
        self.cardinality, self.assumed = cardinality, assumed
        self.cells = cells = table.cells
        self.prior_m = expected_m(table.evidence)[:, None]
        self.chance = expected_u(table.evidence)[cells.level, None]
        self.by_cell = table.indicators.T
        self.among_all = self._smoothed(self.by_cell @ table.totals[:, None], self.chance)
        self.vouching, vouched = self._vouching(0), table.indicators.copy()
        vouched.data = self._vouching(assumed.own_say).T[table.patterns > 0]
        self.vouched = vouched.T
        is_detail = np.array([not scale.exact_count for scale in table.evidence.scales])
        self.is_detail = is_detail[cells.comparison, None]
        self.is_bare = witnesses.are_bare(table.states)
        self.shared = self._shared_comparisons()
        self.is_capped = self._capped()[cells.comparison]
        self.most_u = self._thinned()
        self.lookalikes = LookAlikes.possible(table.evidence, witnesses)

    def fit(self, start: Floats | None = None) -> LatentClasses:
        """`start` holds a probability for each pair of the table."""
        table, assumed = self.table, self.assumed
        if start is None:
            start = sure_pairs(table, self.witnesses.shares, self.cardinality, assumed)
        states = table.states[self.shared]
        agrees = ((states != ABSENT) & (states <= CLOSE)) / table.chances[self.shared, None] ** 0.5
        everyone = np.ones((1, len(table.totals)))
        in_u = np.vstack([everyone, agrees])
        model = self.maximise(Expectation(start, everyone, in_u / in_u.sum(axis=0)))
        if assumed.match_classes == 2:
            model = self.run(model, Labels(), assumed.first_iterations)
            model = self.maximise(self._with_careless_matches(self.expect(model, Labels())))
        return self.run(model, Labels(), assumed.iterations)

    def run(self, model: LatentClasses, labels: Labels, iterations: int) -> LatentClasses:
        """Verdicts enter every E-step (Larsen and Rubin; Scanu 7.2.2)."""
        weights, previous = self.table.weights, np.inf
        for _ in range(iterations):
            expectation = self.expect(model, labels)
            moved = np.abs(expectation.posterior - previous) @ weights if len(weights) else 0
            if moved < self.assumed.tolerance * max(expectation.posterior @ weights, 1):
                return replace(model, converged=True)
            model, previous = self.maximise(expectation), expectation.posterior
        return model

    def expect(self, model: LatentClasses, labels: Labels) -> Expectation:
        table = self.table
        (log_m, in_m), (log_u, in_u) = (x.expect(table.indicators) for x in (model.m, model.u))
        prior = prior_log_odds(model.matches, table.evidence.fitted_layout, self.cardinality)
        genuine = model.lookalikes.genuine_shares(table.evidence, table.patterns, table.states)
        log_odds = discounted(prior + log_m - log_u + model.bare_weight * self.is_bare, genuine)[
            table.rows
        ]
        verdicts = np.where(labels.is_match, labels.votes, -labels.votes)
        log_odds[np.searchsorted(table.pairs, labels.pairs)] -= verdicts * logit(CLERICAL_ERROR)
        posterior = expit(compete(*table.records, log_odds, self.cardinality, exact=False))
        return Expectation(posterior, in_m, in_u, genuine)

    def maximise(self, expected: Expectation) -> LatentClasses:
        table = self.table
        matches = table.by_pattern(expected.posterior)
        seeming = np.minimum(matches / expected.genuine, table.totals)
        in_m, in_u = expected.in_m * matches, expected.in_u * (table.totals - seeming)
        counts_u, sizes = self.by_cell @ in_u.T, in_m.sum(axis=1) + 1e-9
        pooled = self._pooled(counts_u)
        m, housemates = self._m(in_m, pooled), self.witnesses.sharing[self.lookalikes.home]
        return LatentClasses(
            Mixture.of(m, sizes),
            Mixture.of(self._u(counts_u, pooled, m @ sizes[:, None] / sizes.sum()), in_u.sum(1)),
            self.lookalikes.estimated(table, seeming * self.vouching, housemates, self.assumed),
            self._bare_weight(matches),
            max(float(matches.sum()), 1e-3),
        )

    def _bare_weight(self, matches: Floats) -> float:
        totals, prior = self.table.totals, self.assumed.prior_pairs
        expected = matches.sum() * (totals @ self.is_bare) / max(totals.sum(), 1)
        return min(float(np.log((matches @ self.is_bare + prior) / (expected + prior))), 0)

    def _pooled(self, counts: Floats) -> Floats:
        """u over all its classes. A level that no non-match has counts as half a pair."""
        pooled = self._smoothed(counts.sum(axis=1, keepdims=True), self.among_all)
        pull = self.assumed.pooled_share * self.cells.has_parents[:, None]
        return pooled + pull * (self.chance - pooled) + 0.5 / max(self.table.totals.sum(), 1)

    def _m(self, in_m: Floats, pooled: Floats) -> Floats:
        """Each comparison's m is learnt from the pairs that the other witnesses vouch for.

        It can then neither shrink to the matches that agree on it, nor spread to the non-matches
        that it let in. No pair needs vouching for where nearly every record has a match, since
        rivals then keep the non-matches out, or where there is no other comparison.
        """
        cells, assumed, information = self.cells, self.assumed, self.witnesses.information
        trust = np.exp(information.max() - information.sum())
        if self.cardinality == "one-to-one":
            overlap = min(in_m.sum() / self.table.evidence.fitted_layout.smaller, 1)
            trust = max(trust, overlap**assumed.overlap_power)
        counts = trust * (self.by_cell @ in_m.T) + (1 - trust) * (self.vouched @ in_m.T)
        by_level = cells.by_level(counts) + assumed.prior_pairs * self.prior_m
        # Where few matches have a state of its parents, a comparison adds little to them.
        halfway = (cells.level_probabilities(by_level)[cells.level] + pooled) / 2
        prior = np.where(cells.has_parents[:, None], halfway, self.prior_m[cells.level])
        counts += assumed.prior_share * cells.row_sums(counts) * prior
        bounds = {"name": assumed.names_apart, "title": assumed.titles_apart}
        for at, scale in enumerate(self.table.evidence.scales):
            if most := bounds.get(scale.role):
                is_own = cells.comparison == at
                is_far = is_own & (cells.state == APART)
                allowed = most / (1 - most) * counts[is_own & ~is_far].sum(axis=0)
                counts[is_far] *= np.minimum(allowed / (counts[is_far].sum(axis=0) + 1e-9), 1)
        m, sizes = self._smoothed(counts, prior), in_m.sum(axis=1) + 1e-9
        # A class that could differ on the witnesses would fill up with records that are left over.
        tie = np.minimum(assumed.witness_tie * self.witnesses.shares, 1)[cells.comparison, None]
        return m + tie * (m @ sizes[:, None] / sizes.sum() - m)

    def _u(self, counts: Floats, pooled: Floats, m: Floats) -> Floats:
        """Agreement on a witness is at most part of the way from chance to m, in logarithms."""
        u, lift = self._smoothed(counts, pooled), self.assumed.related_lift
        u += self.assumed.pooled_share * (pooled - u)
        chance = np.where(self.is_detail, self.chance, pooled)
        is_capped = (self.is_capped | self.is_detail) & (m > chance)
        lift = np.where(self.cells.state[:, None] <= CLOSE, lift, 1)
        most = np.where(is_capped, chance ** (1 - lift) * m**lift, 1)
        return self.cells.probabilities(np.minimum(u, np.minimum(most, self.most_u)))

    def _smoothed(self, counts: Floats, prior: Floats) -> Floats:
        return self.cells.probabilities(counts + self.assumed.prior_pairs * prior)

    def _vouching(self, own_say: float) -> Floats:
        """A row for each comparison, with how well each pattern's other witnesses agree."""
        table, assumed, shares = self.table, self.assumed, self.witnesses.shares
        others = np.tile(shares, (len(shares), 1))
        for at, scale in enumerate(table.evidence.scales):
            others[at, [*scale.given, *scale.repeats]] = 0
            others[at, at] = own_say * shares[at] * (scale.role == "name")
        return agreeing(table.states, others, assumed.vouching_agreement, assumed.steepness)

    def _shared_comparisons(self) -> Ints:
        """Each class of related non-matches starts from the pairs that agree on one of these."""
        most_telling = np.argsort(-self.witnesses.information, kind="stable")
        has_witnesses = self.witnesses.shares[most_telling] < self.assumed.capped_share
        return most_telling[has_witnesses][: self.assumed.related_classes]

    def _capped(self) -> Bools:
        """For each comparison and each class of non-matches, whether it is held near chance."""
        is_capped = np.zeros((len(self.table.states), 1 + len(self.shared)), bool)
        for column, shared in enumerate(self.shared, 1):
            shares = self.witnesses.shares.copy()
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
        evidence, information = self.table.evidence, self.witnesses.information
        at, most = int(self.witnesses.shares.argmax()), np.ones((self.cells.size, 1))
        scale, shares = evidence.scales[at], evidence.shares[at][1:]
        if scale.role not in NAMES or scale.given or not scale.exact_count:
            return most
        reached = np.cumsum(shares)[max(scale.exact_count - 1, 0) :]
        fall = self.assumed.thinning ** np.arange(len(reached))[::-1]
        bounds = np.diff(np.minimum.accumulate((reached / fall)[::-1])[::-1] * fall, prepend=0)
        exact = shares[: scale.exact_count]
        bounds = np.append(bounds[0] * exact / exact.sum(), bounds[1:])
        # Things of one name are seldom different, unless the context could tell them apart.
        is_coarse = [scale.role == "title" and each.role == "context" for each in evidence.scales]
        beyond = np.where(
            is_coarse, -np.log(self.table.chances) - self.assumed.coarse_context, np.inf
        )
        others = np.delete(np.minimum(information, beyond.clip(0)), at).sum()
        most[self.cells.comparison == at, 0] = bounds * np.exp(
            min(self.assumed.giving_way * others, 50)
        )
        return most

    def _with_careless_matches(self, expected: Expectation) -> Expectation:
        """Errors come together, so the matches that agree least start a class of their own."""
        states, matches = self.table.states, self.table.by_pattern(expected.posterior)
        share = AGREEMENT[states].sum(axis=0) / np.maximum((states != ABSENT).sum(axis=0), 1)
        careful = expit(
            self.assumed.steepness * (share - share @ matches / (matches.sum() + 1e-9)) + 1
        )
        return replace(expected, in_m=np.array([careful, 1 - careful]))
