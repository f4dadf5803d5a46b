"""Error rates as the model expects them (Scanu 8.2)."""

from dataclasses import dataclass
from typing import Literal

from scipy.special import gammaincinv

from linkage_core.deciding.resolution import Resolution
from linkage_core.layout import Layout


@dataclass(frozen=True)
class Rate:
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Quality:
    fmr: Rate
    """False links among all links (8.1)."""
    fnr: Rate
    """Missed matches among all pairs that are not links (8.2)."""
    missed_match_rate: Rate
    """Missed matches among all matches."""
    source: Literal["model"] = "model"


def model_quality(resolution: Resolution, layout: Layout) -> Quality:
    """The intervals allow for chance alone: they assume that the model is right."""
    links = len(resolution.link_keys)
    false_links = float(resolution.expected_errors[resolution.is_link].sum())
    missed = float(resolution.expected_errors[~resolution.is_link].sum())
    return Quality(
        fmr=_rate(false_links, links),
        fnr=_rate(missed, layout.all_pairs - links),
        missed_match_rate=_rate(missed, links - false_links + missed),
    )


def _rate(errors: float, among: float) -> Rate:
    low, high = gammaincinv(errors + 1e-9, 0.025), gammaincinv(errors + 1, 0.975)
    return Rate(*(min(float(count) / max(among, 1), 1.0) for count in (errors, low, high)))
