"""What can be said of the errors without an audit's counts (Scanu 8.2)."""

from dataclasses import dataclass

import numpy as np

from linkage_core.base.arrays import has_either, looked_up, positions_in, split_keys
from linkage_core.quality.basis import AuditBasis
from linkage_core.quality.belin_rubin import calibrate
from linkage_core.quality.rates import Rate
from linkage_core.quality.strata import LINKED, UNCOMPARED, Stratum, column
from linkage_core.quality.weighting import Audited


@dataclass(frozen=True)
class ModelFigures:
    fmr: float
    missed_match_rate: float
    """Among the compared pairs only."""
    mu: float
    """The share of non-matches that are linked automatically (Scanu 4.3)."""
    lambda_: float
    """The share of matches that are rejected automatically (Scanu 4.4)."""
    q: float
    """The expected number of false links."""
    missed: float
    """The expected number of missed matches among the compared pairs."""


def model_figures(basis: AuditBasis, strata: list[Stratum]) -> ModelFigures:
    decisions, resolution = basis.decisions, basis.decisions.resolution
    expected, links = column(strata, "expected_errors"), len(resolution.link_keys)
    false, missed = (
        float(expected[LINKED].sum()),
        float(expected[~LINKED].sum() - expected[UNCOMPARED]),
    )
    matches = max(links - false + missed, 1)
    automatic = resolution.expected_errors * ~decisions.is_uncertain
    non_matches = max(basis.evidence.sources.all_pairs - matches, 1)
    return ModelFigures(
        fmr=false / max(links, 1),
        missed_match_rate=missed / matches,
        mu=float(automatic[resolution.is_link].sum()) / non_matches,
        lambda_=min(float(automatic[~resolution.is_link].sum()) / matches, 1),
        q=false,
        missed=missed,
    )


def belin_rubin(basis: AuditBasis, audited: Audited | None) -> Rate | None:
    """Audit and review verdicts together are its labelled sample."""
    asked, matches = (audited.keys, audited.matches) if audited else (np.zeros(0, int), np.zeros(0))
    evidence, links = basis.evidence, basis.decisions.resolution.link_keys
    pairs = np.flatnonzero(looked_up(basis.scores.weights > 0, evidence.pattern_of))
    is_link = positions_in(np.sort(links), evidence.keys[pairs]) >= 0
    if all(evidence.sources.exclusive):
        # As in the paper, assignment comes first: a link's rivals are out of the running.
        is_linked = np.zeros(evidence.sources.records, bool)
        is_linked[np.concatenate(split_keys(links))] = True
        is_rival = has_either(is_linked, evidence.keys[pairs])
        pairs, is_link = pairs[is_link | ~is_rival], is_link[is_link | ~is_rival]
    weights = basis.scores.weights[evidence.pattern_of[pairs]]
    reviewed, is_answered = basis.tally.lead != 0, ~np.isnan(matches)
    keys = np.append(asked[is_answered], basis.tally.keys[reviewed])
    is_match = np.append(matches[is_answered] > 0, basis.tally.lead[reviewed] > 0)
    keys, firsts = np.unique(keys, return_index=True)
    at = positions_in(evidence.keys[pairs], keys)
    at, is_match = at[at >= 0], is_match[firsts[at >= 0]]
    # The links that clerks made are taken as true.
    is_open = is_link & (positions_in(basis.tally.keys[reviewed], evidence.keys[pairs]) < 0)
    rate = calibrate(weights, is_open, weights[at], is_match, is_open[at])
    if rate is None:
        return None
    shares = (x * rate.denominator / is_link.sum() for x in (rate.estimate, rate.low, rate.high))
    estimate, low, high = map(float, shares)
    return Rate(estimate, low, high, rate.count, int(is_link.sum()), rate.sample_size)
