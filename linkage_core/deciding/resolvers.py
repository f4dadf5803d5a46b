"""The ways from the pairs' log-odds to links. One is chosen at the start of each decision."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from linkage_core.base.arrays import Floats, Ints, split_keys
from linkage_core.deciding.adoption import adopt, uncontested
from linkage_core.deciding.calibration import calibrated
from linkage_core.deciding.fellegi_sunter import Rule
from linkage_core.deciding.likeliest import link_likeliest
from linkage_core.matching.assignment import after_assignment
from linkage_core.matching.clusters import Barrier, cluster
from linkage_core.matching.resolution import Resolution
from linkage_core.matching.rivals import squeezed
from linkage_core.reading.sources import Sources
from linkage_core.spec import ReviewRules


@dataclass(frozen=True)
class Resolver(ABC):
    sources: Sources
    takes_marginals: bool = False
    """The method has weighed each pair's rivals itself, and its log-odds are final."""
    barrier: Barrier | None = None
    """The never rules, where they must hold between pairs that have no vote."""

    @abstractmethod
    def resolve(self, keys: Ints, log_odds: Floats, net_votes: Ints) -> Resolution:
        """`net_votes` is above 0 where clerks said match, and below 0 where they said non-match."""

    def calibrated(self, found: Resolution, log_odds: Floats, deviations: Floats) -> Floats:
        """The log-odds of its units, with the uncertainty of the weights allowed for."""
        return found.log_odds

    def under_rule(
        self, found: Resolution, keys: Ints, log_odds: Floats, net_votes: Ints, rule: Rule
    ) -> Resolution:
        """The rule's links, and those of its uncertain pairs that are likelier than not."""
        keys, net_votes = keys[found.pairs], net_votes[found.pairs]
        linked, rejected = rule.apply(found.log_odds, keys)
        is_claimed = np.where(net_votes == 0, linked | (found.is_link & ~rejected), found.is_link)
        is_link = uncontested(keys, is_claimed, found.log_odds, net_votes, self.sources.exclusive)
        links = np.flatnonzero(is_link)
        return replace(found, is_link=is_link, link_keys=keys[links], link_units=links)


class ByMarginals(Resolver):
    """Between two files, link the pairs that are likelier than not among their rivals."""

    def resolve(self, keys: Ints, log_odds: Floats, net_votes: Ints) -> Resolution:
        return link_likeliest(keys, log_odds, net_votes, self.sources.exclusive)

    def calibrated(self, found: Resolution, log_odds: Floats, deviations: Floats) -> Floats:
        return calibrated(found.log_odds, deviations, alone=squeezed(log_odds))


class ByPosterior(Resolver):
    """The same, from the marginals that a sampler has drawn."""

    def resolve(self, keys: Ints, log_odds: Floats, net_votes: Ints) -> Resolution:
        return adopt(keys, log_odds, net_votes, self.sources.exclusive)


class ByAssignment(Resolver):
    """Between two files, Jaro's links of the greatest total weight."""

    def resolve(self, keys: Ints, log_odds: Floats, net_votes: Ints) -> Resolution:
        held = after_assignment(*split_keys(keys), log_odds, net_votes, self.sources.exclusive)
        return adopt(keys, held, net_votes, self.sources.exclusive)


class ByClusters(Resolver):
    """Within one file, or among more than two, merge the records into entities."""

    def resolve(self, keys: Ints, log_odds: Floats, net_votes: Ints) -> Resolution:
        return cluster(keys, log_odds, net_votes, self.sources, self.barrier)

    def calibrated(self, found: Resolution, log_odds: Floats, deviations: Floats) -> Floats:
        if self.takes_marginals:
            return found.log_odds
        return calibrated(found.log_odds, deviations[found.pairs])

    def under_rule(
        self, found: Resolution, keys: Ints, log_odds: Floats, net_votes: Ints, rule: Rule
    ) -> Resolution:
        """Groups merge as far as the rule's cut, in place of even odds."""
        if not rule.cut:
            return found
        shifted = self.resolve(keys, log_odds - rule.cut, net_votes)
        return replace(shifted, log_odds=shifted.log_odds + rule.cut)


def choose_resolver(sources: Sources, rules: ReviewRules, *, has_marginals: bool) -> Resolver:
    if sources.is_clustered:
        return ByClusters(sources, has_marginals)
    if rules.assignment == "jaro":
        return ByAssignment(sources)
    return ByPosterior(sources, takes_marginals=True) if has_marginals else ByMarginals(sources)
