"""A number of errors, with Fay and Feuer's gamma interval (1997) for a weighted count."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaincinv

from linkage_core.base.arrays import Floats
from linkage_core.base.intervals import TAILS

GUESS_ERRORS, GUESS_SHARE = 2, 0.01
"""The model's own count has no interval. As a rule of thumb, it is given that of an audit which
found so many errors, and in which one more would stand for this share of the links."""


@dataclass(frozen=True)
class Total:
    known: float = 0
    """The errors that were seen, and still stand."""
    unseen: float = 0
    """The estimate of the others."""
    variance: float = 0
    next_weight: float = 0
    """The unseen errors that one more would stand for. The upper limit allows for one."""

    @classmethod
    def guessed(cls, errors: float, links: float) -> "Total":
        return cls(0, errors, errors**2 / GUESS_ERRORS, max(GUESS_SHARE * links, 1))

    def __add__(self, other: "Total") -> "Total":
        return Total(
            self.known + other.known,
            self.unseen + other.unseen,
            self.variance + other.variance,
            max(self.next_weight, other.next_weight),
        )

    @property
    def estimate(self) -> float:
        return self.known + self.unseen

    @property
    def figures(self) -> Floats:
        """The estimate, and the limits of its 95% interval."""
        low, high = self.quantiles(np.array(TAILS))[0], self.wary.quantiles(np.array(TAILS))[1]
        # A number of errors is whole, and the last of them may well have been found.
        low, high = np.floor(low + 1e-6), np.ceil(high - 1e-6)
        return np.array([self.estimate, min(low, self.estimate), max(high, self.estimate)])

    @property
    def wary(self) -> "Total":
        """As it would be with one more error found."""
        more = self.next_weight
        return replace(self, unseen=self.unseen + more, variance=self.variance + more * (more + 1))

    def quantiles(self, levels: Floats) -> Floats:
        if min(self.unseen, self.variance) < 1e-9:
            return np.full(len(levels), self.estimate)
        scale = self.variance / self.unseen
        quantiles: Floats = self.known + gammaincinv(self.unseen / scale, levels) * scale
        return quantiles

    def draws(self, count: int, seed: int) -> Floats:
        """Values in random order whose 2.5% and 97.5% points are the limits of the interval."""
        levels = np.random.default_rng(seed).permutation((np.arange(count) + 0.5) / count)
        usual, wary = self.quantiles(levels), self.wary.quantiles(levels)
        caution = np.clip((levels - TAILS[0]) / (TAILS[1] - TAILS[0]), 0, 1)
        return usual + caution * (wary - usual)
