"""What EM may not make of the class of matches (Scanu 6.4.2)."""

import numpy as np

from linkage_core.arrays import Floats
from linkage_core.evidence import APART, CLOSE, EQUAL, NEAR, Evidence, Scale
from linkage_core.models.cells import Cells

MOST_APART = 0.3
SPANS_YEARS = 1 / 2_000
"""Dates that agree by chance less often than this are spread as widely as births are."""


def personal_comparisons(evidence: Evidence) -> list[int]:
    """The comparisons of people's names and, in files that have those, of their birth dates."""
    kinds = [None if scale.is_stray else scale.kind for scale in evidence.scales]
    if "person_name" not in kinds:
        return []
    return [
        at
        for at, (kind, scale) in enumerate(zip(kinds, evidence.scales, strict=True))
        if kind == "person_name"
        or (kind == "date_part" and kinds.count(kind) == 3)
        or (kind == "date" and evidence.shares[at][: scale.exact_count + 1].sum() < SPANS_YEARS)
    ]


def least_far(scale: Scale) -> int:
    """The state from which a personal comparison counts as differing wholly.

    Relatives are born close together, but their names are no nearer than strangers'.
    """
    return APART if scale.kind == "person_name" else NEAR


def without_relatives(cells: Cells, counts: Floats, personal: list[int]) -> Floats:
    """A class in which names or birth dates mostly differ is one of relatives, not of matches."""
    for at in personal:
        far = (cells.comparison == at) & (cells.state >= least_far(cells.evidence.scales[at]))
        close = counts[(cells.comparison == at) & ~far].sum(axis=0)
        allowed = close * MOST_APART / (1 - MOST_APART)
        counts[far] *= np.minimum(allowed / (counts[far].sum(axis=0) + 1e-9), 1)
    return counts


def no_better_than_exact(cells: Cells, log_m: Floats, log_u: Floats) -> Floats:
    """A rare kind of near-agreement would otherwise vouch for itself, and outweigh equality."""
    weights = np.where(cells.state[:, None] == EQUAL, log_m - log_u, -np.inf)
    best = np.maximum.reduceat(weights, np.flatnonzero(np.diff(cells.row, prepend=-1)))[cells.row]
    is_near = np.isin(cells.state, [CLOSE, NEAR])[:, None] & np.isfinite(best)
    return np.where(is_near, np.minimum(log_m, log_u + np.maximum(best, 1)), log_m)
