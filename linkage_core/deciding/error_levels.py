"""μ and λ by the model: which pairs of them are admissible, and what blocking does to them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import expit, logit

from linkage_core.base.arrays import Floats
from linkage_core.base.messages import Message
from linkage_core.comparing.evidence import Evidence
from linkage_core.deciding.decisions import Decisions
from linkage_core.deciding.fellegi_sunter import Distributions
from linkage_core.deciding.succession import first_pass
from linkage_core.matching.rivals import is_taken
from linkage_core.models.protocol import Scores
from linkage_core.spec import Spec

THRESHOLDS = (0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999)


class DecidedRun(Protocol):
    """What is needed of a run."""

    @property
    def spec(self) -> Spec: ...
    @property
    def evidence(self) -> Evidence: ...
    @property
    def scores(self) -> Scores: ...
    @property
    def decisions(self) -> Decisions: ...
    @property
    def pass_names(self) -> list[str]: ...


@dataclass(frozen=True)
class Limit:
    """The errors of one threshold. No admissible rule has more of both (Scanu, comment 4.4)."""

    probability: float
    mu: float
    lambda_: float


@dataclass(frozen=True)
class Stage:
    """The errors of the thresholds in force, had blocking ended here (Scanu 5.2, 5.3)."""

    name: str
    pairs: int
    mu: float
    lambda_: float


@dataclass(frozen=True)
class ErrorLevels:
    is_admissible: bool
    """False if the rules ask for a μ and a λ that one threshold already keeps."""
    limits: list[Limit]
    stages: list[Stage]
    """Each pass with those before it; last, no blocking at all."""


def error_levels(run: DecidedRun) -> ErrorLevels:
    decisions = run.decisions
    distributions = Distributions.of(decisions.resolution, run.evidence.sources.all_pairs)
    mu, lambda_ = distributions.frontier()
    places = np.searchsorted(distributions.log_odds, logit(THRESHOLDS), side="right")
    return ErrorLevels(
        is_admissible=decisions.rule is None or decisions.rule.is_admissible,
        limits=[
            Limit(threshold, float(mu[at]), float(lambda_[at]))
            for threshold, at in zip(THRESHOLDS, places, strict=True)
        ],
        stages=_stages(run),
    )


def _stages(run: DecidedRun) -> list[Stage]:
    evidence, decisions, passes = run.evidence, run.decisions, len(run.pass_names)
    resolution, stage = decisions.resolution, first_pass(evidence.found_by)
    units = resolution.unit_of[: len(stage)]
    asked, units = stage[units >= 0], units[units >= 0]
    unblocked, weights = _unblocked_probability(run), evidence.unblocked.weights
    is_decided, is_link = ~decisions.is_uncertain[units], resolution.is_link[units]

    def by_stage(compared: Floats, left_out: Floats) -> Floats:
        return np.cumsum(np.append(np.bincount(asked, compared, passes), left_out @ weights))

    probability = resolution.probability[units]
    matches = by_stage(probability, unblocked)
    kept = by_stage(
        probability * (is_link | ~is_decided), unblocked * (unblocked >= decisions.band.low)
    )
    false = by_stage(
        (1 - probability) * (is_link & is_decided),
        (1 - unblocked) * (unblocked > decisions.band.high),
    )
    pairs = [*np.cumsum(np.bincount(stage, minlength=passes)).tolist(), evidence.sources.all_pairs]
    mu = false / max(evidence.sources.all_pairs - matches[-1], 1)
    lambda_ = (matches[-1] - kept) / max(matches[-1], 1e-9)
    names = [*run.pass_names, Message("no_blocking")]
    return [Stage(*row) for row in zip(names, pairs, mu.tolist(), lambda_.tolist(), strict=True)]


def _unblocked_probability(run: DecidedRun) -> Floats:
    """For the sample of uncompared pairs. A record that has its one link is out of the running."""
    unblocked, sources = run.evidence.unblocked, run.evidence.sources
    probability: Floats = expit(run.scores.prior + run.scores.weights[unblocked.pattern_of])
    for taken in is_taken(unblocked.keys, run.decisions.resolution.link_keys, sources):
        probability[taken] = 0
    return probability
