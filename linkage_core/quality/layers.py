"""The strata from which an audit is drawn (comment 8.3), whatever the run.

Strata are cut by rank, not by probability, so they serve a model that is too sure of itself as
well as one that is not sure enough.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from linkage_core.arrays import Bools

FramePart = Literal[
    "links", "compared", "bordering", "outside", "unseen", "clerk_links", "clerk_others"
]


@dataclass(frozen=True)
class Layer:
    """What a stratum is, whatever the run."""

    name: str
    part: FramePart
    slack: float
    """Its share of the errors that the model does not foresee."""
    reach: float = np.inf
    """It ends at this rank, the most doubtful pair first, as a multiple of the number of links."""
    trust: float = 1
    """The share of the model's errors to expect. Long tails of small probabilities overcount."""
    depth: int = 0
    """How far below the threshold its non-links lie, in steps."""


LAYERS = (
    Layer("Links: the 1% least sure", "links", 0.05, 0.01),
    Layer("Links: the next 3%", "links", 0.1, 0.04),
    Layer("Links: the next 11%", "links", 0.25, 0.15),
    Layer("Links: the next 30%", "links", 0.5, 0.45),
    Layer("Links: the surest 55%", "links", 0.8),
    Layer("Links decided by clerks", "clerk_links", 0.05),
    Layer("Non-links: the nearest misses", "compared", 0.08, 0.01),
    Layer("Non-links: second tier", "compared", 0.15, 0.04),
    Layer("Non-links: third tier", "compared", 0.3, 0.15, depth=1),
    Layer("Non-links: fourth tier", "compared", 0.5, 0.6, depth=1),
    Layer("Non-links: fifth tier", "compared", 0.35, 2.5, depth=2),
    Layer("Non-links: sixth tier", "compared", 0.2, 10, depth=2),
    Layer("Non-links: all others compared", "compared", 0.2, depth=2),
    Layer("Non-links decided by clerks", "clerk_others", 0.05),
    Layer("Not compared: clusters that nearly merged", "bordering", 0.1, 0.05),
    Layer("Not compared: similar clusters", "bordering", 0.2, 0.3, depth=1),
    Layer("Not compared: slightly similar clusters", "bordering", 0.15, trust=0.15, depth=2),
    Layer("Not compared: the likeliest pairs", "outside", 0.03, 0.1),
    Layer("Not compared: second tier", "outside", 0.05, 0.6, depth=1),
    Layer("Not compared: third tier", "outside", 0.05, 3, depth=2),
    Layer("Not compared: all other pairs", "unseen", 0.02),
)


def strata_of(*parts: FramePart) -> Bools:
    return np.array([layer.part in parts for layer in LAYERS])


LINKED = strata_of("links", "clerk_links")
UNCOMPARED = strata_of("bordering", "outside", "unseen")
SLACK = np.array([layer.slack for layer in LAYERS])
TRUST = np.array([layer.trust for layer in LAYERS])
UNSEEN = len(LAYERS) - 1
