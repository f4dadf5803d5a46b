"""How large an audit must be for a margin of error."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from linkage_core.quality.posterior import draw_errors
from linkage_core.quality.rates import rates_from
from linkage_core.quality.sampling import allocate
from linkage_core.quality.strata import Stratum, column

PlannedRate = Literal["fmr", "missed_match_rate"]

LARGEST_AUDIT = 20_000
SIZES = [0, *np.unique(np.geomspace(10, LARGEST_AUDIT, 100).round(-1)).astype(int).tolist()]


@dataclass(frozen=True)
class AuditPlan:
    verdicts: int
    """Beyond those already given."""
    margin: float
    """Half the width of the 95% interval, if errors turn up at the rate now estimated."""
    is_reached: bool


def plan_audit(strata: list[Stratum], rate: PlannedRate, margin: float) -> AuditPlan:
    """The smallest audit that gives the margin, or else the largest that can be asked for."""
    at = bisect_left(SIZES[:-1], True, key=lambda size: margin_after(strata, rate, size) <= margin)
    reached = margin_after(strata, rate, SIZES[at])
    return AuditPlan(min(SIZES[at], int(_room(strata).sum())), reached, reached <= margin)


def margin_after(strata: list[Stratum], rate: PlannedRate, verdicts: int) -> float:
    imagined = []
    for stratum, more in zip(
        strata, allocate(strata, _room(strata), verdicts).tolist(), strict=True
    ):
        errors = more * stratum.estimated_errors / max(stratum.pairs, 1)
        worth = stratum.worth + more
        imagined.append(
            replace(
                stratum,
                audited=stratum.audited + more,
                errors_found=stratum.errors_found + errors,
                worth=worth,
                error_share=(stratum.error_share * stratum.worth + errors) / max(worth, 1e-9),
            )
        )
    interval = getattr(rates_from(imagined, draw_errors(imagined)), rate)
    return float(interval.high - interval.low) / 2


def _room(strata: list[Stratum]) -> np.ndarray:
    return np.maximum(column(strata, "pairs") - column(strata, "audited"), 0).astype(np.int64)
