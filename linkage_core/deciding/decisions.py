"""Bring the model's scores and the clerks' verdicts together."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from linkage_core.arrays import Bools, Ints, positions_in
from linkage_core.deciding.adoption import adopt
from linkage_core.deciding.assignment import assign
from linkage_core.deciding.band import Band, find_band
from linkage_core.deciding.clusters import cluster
from linkage_core.deciding.hedging import hedged
from linkage_core.deciding.resolution import Resolution
from linkage_core.evidence import Evidence
from linkage_core.models.protocol import Scores
from linkage_core.review.tally import Tally
from linkage_core.spec import Cardinality, ReviewRules

NEAR_CERTAIN = 7.0
"""Log-odds beyond which a lone verdict against the model waits for a second look."""
LARGE_STAKE = 9
"""A lone verdict that would overturn this many pairs waits for a second look too."""


@dataclass(frozen=True, eq=False)
class Decisions:
    keys: Ints
    """The candidate pairs, then any other pairs that have a verdict."""
    resolution: Resolution
    band: Band
    is_ruled: Bools
    """For each question, whether verdicts settle it."""
    is_asked: Bools
    """For each question, whether a clerk has seen it, even if only to be unsure."""
    second_looks: Ints
    """The pairs whose verdicts wait for another."""

    @cached_property
    def is_uncertain(self) -> Bools:
        return self.band.holds(self.resolution.probability) & ~self.is_ruled

    @cached_property
    def work_left(self) -> int:
        return int((self.is_uncertain & ~self.is_asked).sum()) + len(self.second_looks)


def decide(
    evidence: Evidence, scores: Scores, tally: Tally, cardinality: Cardinality, rules: ReviewRules
) -> Decisions:
    judged = positions_in(evidence.keys, tally.keys)
    extra = tally.keys[judged < 0]
    judged[judged < 0] = len(evidence.keys) + np.arange(len(extra))
    keys = np.append(evidence.keys, extra)
    # A pair that blocking left out was never scored, so the model has no say on its verdict.
    has_competed = scores.posterior is not None
    own = scores.log_odds(evidence) if scores.posterior is None else scores.posterior
    log_odds = np.append(own, np.zeros(len(extra)))
    spread = np.append(scores.spread[evidence.pattern_of], np.zeros(len(extra)))
    rulings = np.zeros(len(keys), np.int64)

    def resolve() -> Resolution:
        if evidence.layout.is_deduplication:
            found = cluster(keys, log_odds, rulings, evidence.layout.records)
            contested = None
        elif has_competed:
            found = adopt(keys, log_odds, rulings, cardinality)
        else:
            found = assign(keys, log_odds, rulings, cardinality)
            contested = np.where(found.log_odds < log_odds - 2, log_odds, 0)
        if has_competed:
            return found
        return replace(found, log_odds=hedged(found.log_odds, spread[found.pairs], contested))

    resolution = resolve()
    waiting = _needs_second_look(tally, resolution, judged)
    rulings[judged] = np.where(waiting, 0, tally.lead)
    log_odds[len(evidence.keys) :] = -np.inf
    if len(judged):
        resolution = resolve()
    is_ruled, is_asked = np.zeros((2, len(resolution.pairs) + 1), bool)
    is_ruled[resolution.question_of[rulings != 0]] = True
    is_asked[resolution.question_of[judged]] = True
    is_ruled, is_asked = is_ruled[:-1], is_asked[:-1]
    ruled_odds = np.where(resolution.is_link, np.inf, -np.inf)
    resolution = replace(resolution, log_odds=np.where(is_ruled, ruled_odds, resolution.log_odds))
    band = find_band(resolution.probability, resolution.stakes, ~is_ruled, rules)
    return Decisions(keys, resolution, band, is_ruled, is_asked, keys[judged[waiting]])


def _needs_second_look(tally: Tally, unaided: Resolution, judged: Ints) -> Bools:
    question = unaided.question_of[judged]
    against = -np.sign(tally.lead) * np.append(unaided.log_odds, -np.inf)[question].clip(-99, 99)
    stakes = np.append(unaided.stakes, 1)[question]
    surprising = (against > NEAR_CERTAIN) | ((against > 0) & (stakes >= LARGE_STAKE))
    split = (tally.lead == 0) & (tally.decided == 2) & (tally.looks == 2)
    return ((tally.looks == 1) & surprising) | split
