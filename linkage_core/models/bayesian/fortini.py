"""Bayesian linkage after Fortini, Liseo, Nuccitelli and Scanu (Scanu 7.3)."""

from collections.abc import Callable
from dataclasses import dataclass

from linkage_core.arrays import Ints
from linkage_core.evidence import Evidence
from linkage_core.models.bayesian.design import Design, by_comparison, joint
from linkage_core.models.bayesian.links import Sides
from linkage_core.models.bayesian.parameters import Levels, Parameters, Pooled
from linkage_core.models.bayesian.sampled import Sampled


@dataclass(frozen=True, eq=False)
class Fortini(Sampled):
    def design(self, evidence: Evidence) -> Design:
        if self.options.patterns == "joint":
            return joint(evidence, self.options.theta, self.options.phi)
        return by_comparison(evidence)

    def parameters(self, evidence: Evidence, pairs: Ints) -> Callable[[], Parameters]:
        levels = Levels(self.design(evidence), evidence.pattern_of[pairs])
        choosers = len(Sides.of(evidence, self.cardinality).choosers)
        return lambda: Pooled(levels, choosers, self.options.match_share)
