"""From numbers of errors to the rates that are published (Scanu 8.1, 8.2)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from linkage_core.base.arrays import Floats
from linkage_core.quality.totals import Total


@dataclass(frozen=True)
class Rate:
    estimate: float
    low: float
    high: float
    """With `low`, a 95% interval."""
    count: float = 0
    denominator: float = 0
    sample_size: int = 0
    """The audited pairs on which it rests."""

    def complement(self) -> "Rate":
        rest = max(self.denominator - self.count, 0)
        return replace(
            self, estimate=1 - self.estimate, low=1 - self.high, high=1 - self.low, count=rest
        )


@dataclass(frozen=True)
class Rates:
    fmr: Rate
    """False links among all links (Scanu 8.1)."""
    fnr: Rate
    """Missed matches among all pairs that are not links (Scanu 8.2)."""
    missed_match_rate: Rate
    """Missed matches among all matches."""
    lost_in_blocking: Rate
    """The part of the missed-match rate that lies in pairs which were never compared."""


@dataclass(frozen=True)
class Errors:
    false: Total
    missed: Total
    lost: Total
    """The missed matches that were never compared."""
    shared_variance: float = 0
    """What false links add to the variance of the missed-match rate, through its denominator."""
    audited: tuple[int, int, int] = (0, 0, 0)
    """The audited links, non-links, and pairs that were never compared."""

    def __add__(self, other: "Errors") -> "Errors":
        totals = self.false + other.false, self.missed + other.missed, self.lost + other.lost
        return Errors(*totals, self.shared_variance, self.audited)


def rates_from(errors: Errors, links: float, others: float) -> Rates:
    """`others` are the pairs that are not links."""
    false, missed = (
        np.minimum(errors.false.figures, links),
        np.minimum(errors.missed.figures, others),
    )
    in_rate = errors.missed + Total(variance=errors.shared_variance)
    among_matches, lost = (np.minimum(each.figures, others) for each in (in_rate, errors.lost))
    right, (on_links, on_others, on_uncompared) = links - false[0], errors.audited
    return Rates(
        fmr=_rate(false, np.full(3, links), on_links),
        fnr=_rate(missed, np.full(3, others), on_others),
        missed_match_rate=_rate(among_matches, right + among_matches, on_links + on_others),
        lost_in_blocking=_rate(lost, right + missed[0] - lost[0] + lost, on_uncompared),
    )


def _rate(counts: Floats, among: Floats, audited: int) -> Rate:
    estimate, low, high = np.clip(counts / np.maximum(among, 1), 0, 1).tolist()
    return Rate(estimate, low, high, float(counts[0]), float(among[0]), audited)


def spanning(middle: Rates, extremes: Sequence[Rates]) -> Rates:
    """The same estimates, with intervals that take in those of the extremes."""
    widened = {}
    for name, rate in vars(middle).items():
        every = [rate, *(getattr(rates, name) for rates in extremes)]
        widened[name] = replace(
            rate, low=min(r.low for r in every), high=max(r.high for r in every)
        )
    return Rates(**widened)
