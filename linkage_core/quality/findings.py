"""An audit's verdicts as numbers of errors, with the unsure ones allowed for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Floats, Ints, positions_in
from linkage_core.quality.basis import AuditBasis
from linkage_core.quality.rates import Errors, Rates, rates_from, spanning
from linkage_core.quality.strata import (
    LINKED,
    NAMES,
    UNCOMPARED,
    Stratum,
    count_strata,
    error_chances,
    expectations,
)
from linkage_core.quality.totals import Total
from linkage_core.quality.unsure import Tilt, find_tilt, kernel_log_odds, tilted
from linkage_core.quality.weighting import Audited, read_audit

FEATURE_RANGE = 15
Domain = Callable[[Ints], Bools]
"""For the keys of any pairs, whether they are among those to count."""


def every_pair(keys: Ints) -> Bools:
    return np.ones(len(keys), bool)


@dataclass(frozen=True, eq=False)
class Findings:
    basis: AuditBasis
    audited: Audited | None
    readings: list[Floats]
    """Each audited pair's answer, or if it is unsure its probability of being a match. The first
    reading is the likeliest, and the intervals must allow for the others."""
    tilt: Tilt | None = None

    def rates(self, within: Domain = every_pair, pairs: int | None = None) -> Rates:
        """`pairs` is the number of all the pairs within the domain."""
        links = int(within(self.basis.links).sum())
        others = (self.basis.evidence.sources.all_pairs if pairs is None else pairs) - links
        middle, *extremes = (
            rates_from(self.errors(matches, within), links, others) for matches in self.readings
        )
        return spanning(middle, extremes)

    def errors(self, matches: Floats, within: Domain = every_pair) -> Errors:
        """Weighted counts, and the model's own for the pairs that the audit could not reach."""
        if (audited := self.audited) is None:
            return self._guessed(within)
        links, is_link = self.basis.links, audited.is_link
        errors = _counted(audited, matches, within(audited.keys), int(within(links).sum()))
        if not is_link.any() and len(links):
            errors = replace(errors, false=self._guessed(within).false)
        if self.unreached_share:
            errors += self._guessed(within, *self._unreached)
        return errors

    @cached_property
    def _unreached(self) -> list[Bools]:
        """For the pairs of the expectations and for the links, whether the audit misses them."""
        assert self.audited
        both = expectations(self.basis).keys, self.basis.links
        return [~self.audited.reaches(self.basis.roster.newest(keys)) for keys in both]

    @cached_property
    def unreached_share(self) -> float:
        """Of the records, those that came in a batch on which the audit has no verdict."""
        if self.audited is None:
            return 1
        serials = self.basis.roster.serials[self.basis.evidence.sources.is_live]
        return 1 - float(self.audited.reaches(serials).mean())

    def _guessed(
        self, within: Domain, of_pairs: Bools | bool = True, of_links: Bools | bool = True
    ) -> Errors:
        expected, links = expectations(self.basis), (within(self.basis.links) & of_links).sum()
        kept = np.flatnonzero(within(expected.keys) & of_pairs)
        errors = np.bincount(expected.stratum[kept], expected.errors[kept], len(NAMES))
        totals = errors[LINKED].sum(), errors[~LINKED].sum(), errors[UNCOMPARED]
        false, missed, lost = (Total.guessed(float(each), float(links)) for each in totals)
        return Errors(false, missed, lost)

    def case(self, *, best: bool) -> Floats:
        """Every unsure pair as decided rightly; or else every unsure link as false, and one of
        each task's other unsure pairs as a match."""
        assert self.audited
        is_link, is_unsure = self.audited.is_link, np.isnan(self.audited.matches)
        among = pd.Series(is_unsure & ~is_link).groupby(self.audited.task).transform("sum")
        worst = ~is_link / np.maximum(among.to_numpy(), 1)
        return np.where(is_unsure, is_link if best else worst, self.audited.matches)

    def strata(self) -> list[Stratum]:
        strata = count_strata(self.basis)
        if (audited := self.audited) is None:
            return strata
        wrong = _wrong(audited, self.readings[0])
        _, task, shown = np.unique(audited.task, return_inverse=True, return_counts=True)
        figures = {
            "errors_found": wrong,
            "estimated_errors": wrong * (audited.weights - audited.mended),
            "expected_found": error_chances(audited.stratum, audited.log_odds),
            "tasks": 1 / shown[task],
            "variance": wrong * audited.weights * _unseen(audited),
        }
        sums = pd.DataFrame(figures).groupby(audited.stratum).sum().reindex(range(len(strata)))
        counts = np.bincount(audited.stratum, minlength=len(strata)).tolist()
        weights = np.where(LINKED, *_next_weights(audited)).tolist()
        return [
            replace(
                stratum, audited=count, next_weight=weight, **dict(zip(figures, row, strict=True))
            )
            for stratum, count, weight, row in zip(
                strata, counts, weights, sums.fillna(0).to_numpy().tolist(), strict=True
            )
        ]


def _wrong(audited: Audited, matches: Floats) -> Floats:
    return np.where(audited.is_link, 1 - matches, matches)


def _unseen(audited: Audited) -> Floats:
    """The pairs that each one stands for, less itself or those that its verdict mended."""
    return np.maximum(audited.weights - np.maximum(audited.mended, 1), 0)


def _next_weights(audited: Audited) -> tuple[float, float]:
    """Of a false link, that of a link taken at random.

    Of a missed match, the greatest of three: that of a false link, which may hide one; that of the
    heaviest miss found; and the mean over the tasks' best candidates. The mean is harmonic, since
    a candidate with a greater chance to be drawn is the likelier to be a match. Fay and Feuer take
    the greatest weight of all, which here belongs to a pair that no clerk would take for a match.
    """
    others, is_link = np.maximum(audited.weights - 1, 0), audited.is_link
    of_links = others[is_link] @ audited.weights[is_link] / max(audited.weights[is_link].sum(), 1)
    is_open = ~is_link & (others > 1e-6)
    lightest = pd.Series(audited.weights[is_open]).groupby(audited.task[is_open]).min()
    heaviest = others[~is_link & (audited.matches == 1)].max(initial=0)
    typical = 1 / (1 / lightest).mean() - 1 if len(lightest) else 0
    return float(of_links), float(max(of_links, heaviest, typical))


def _counted(audited: Audited, matches: Floats, kept: Bools, links: int) -> Errors:
    wrong, is_link = _wrong(audited, matches) * kept, audited.is_link
    task, unseen = np.unique(audited.task, return_inverse=True)[1], _unseen(audited)
    others = np.maximum(audited.weights - 1, 0) if audited.is_imported else unseen

    def variance(errors: Floats) -> float:
        """A task's pairs are drawn together. Without `others` this is the sum of squared totals."""
        return float(
            np.bincount(task, errors * audited.weights) @ np.bincount(task, errors * others)
        )

    def total(part: Bools, next_weight: float) -> Total:
        errors, left = wrong * part, audited.weights - audited.mended
        known = float(errors @ (left - unseen))
        return Total(known, float(errors @ unseen), variance(errors), next_weight)

    of_link, of_other = _next_weights(audited)
    parts = is_link, ~is_link, audited.stratum == UNCOMPARED
    false, missed, lost = map(total, parts, (of_link, of_other, of_other))
    odds = missed.estimate / max(links - false.estimate, 1)
    shared = variance(wrong * np.where(is_link, odds, 1)) - missed.variance
    on_links, on_others, on_uncompared = (int((part & kept).sum()) for part in parts)
    return Errors(false, missed, lost, shared, (on_links, on_others, on_uncompared))


def interpret(basis: AuditBasis, audit: pd.DataFrame | None) -> Findings:
    if (audited := read_audit(basis, audit)) is None:
        return Findings(basis, None, [np.zeros(0)])
    matches, is_unsure = audited.matches, np.isnan(audited.matches)
    findings = Findings(basis, audited, [matches])
    if not is_unsure.any():
        return findings
    features, doubted = _features(basis, audited), is_unsure | audited.was_unsure
    log_odds = np.zeros(len(matches))
    log_odds[doubted] = kernel_log_odds(features[~doubted], matches[~doubted], features[doubted])
    tilt = find_tilt(log_odds[doubted & ~is_unsure], matches[doubted & ~is_unsure] > 0)

    def reading(gamma: float) -> Floats:
        return np.where(is_unsure, tilted(log_odds, gamma), matches)

    if tilt is None:
        extremes = [findings.case(best=True), findings.case(best=False)]
        return replace(findings, readings=[reading(0), *extremes])
    return replace(findings, readings=list(map(reading, vars(tilt).values())), tilt=tilt)


def _features(basis: AuditBasis, audited: Audited) -> Floats:
    """A pair's log-odds with its rivals considered and without, and how much of it is missing."""
    evidence, final = basis.evidence, audited.log_odds
    candidate = positions_in(evidence.keys, audited.keys)
    pattern = evidence.pattern_of[candidate[candidate >= 0]]
    own, missing = final.copy(), np.zeros(len(final))
    own[candidate >= 0] = basis.scores.prior + basis.scores.weights[pattern]
    missing[candidate >= 0] = (evidence.patterns[pattern] == 0).mean(axis=1)
    return np.column_stack([final, own, missing]).clip(-FEATURE_RANGE, FEATURE_RANGE)
