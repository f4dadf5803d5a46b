"""What m and u are expected to be before any fit."""

import numpy as np

from linkage_core.arrays import Floats
from linkage_core.evidence import Evidence

PRIOR_PAIRS = 5.0
"""The weight, in pairs, of the prior on each comparison of each class."""


def expected_m(evidence: Evidence, exact: float = 0.6, different: float = 0.1) -> Floats:
    """What matches look like before seeing any: mostly exact, and the closer the likelier."""
    levels = []
    for scale, shares in zip(evidence.scales, evidence.shares, strict=True):
        graded = (1 if scale.kind == "text" else 0.85) ** np.arange(
            len(scale.labels) - scale.exact_count - 2
        )
        # A level that few pairs are left to take is as unlikely among matches.
        inexact = shares[scale.exact_count + 1 : -1]
        graded = graded * inexact / np.maximum.accumulate(inexact)
        # Two sources seldom word a long text alike.
        equal = exact / 3 if scale.kind == "text" else exact
        guess = np.concatenate([
            equal * np.array(scale.exact_shares),
            (1 - equal - different) * graded / max(graded.sum(), 1),
            [different * shares[-1]],
        ])  # fmt: skip
        guess += different * shares[1:] * (1 - shares[-1])
        levels.append(shares[1:] if scale.is_stray else guess / guess.sum())
    return np.concatenate(levels)


def expected_u(evidence: Evidence) -> Floats:
    return np.concatenate([shares[1:] for shares in evidence.shares])
