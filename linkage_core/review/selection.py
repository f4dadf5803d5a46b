"""The pairs most worth a verdict."""

import numpy as np
from scipy.special import ndtr

from linkage_core.arrays import Floats, Ints, split_keys
from linkage_core.deciding.decisions import Decisions
from linkage_core.deciding.resolution import Resolution
from linkage_core.evidence import Evidence

SHORTLIST = 50
"""How many questions are considered for each place in the batch."""
PROBE_EVERY = 10
LINKS_PROBED_UNTIL = 60
PROBE_DOUBT = 2.5
"""Probes suppose the model to be this many times less sure than it says."""


def choose_pairs(
    evidence: Evidence,
    decisions: Decisions,
    spread: Floats,
    size: int,
    rng: np.random.Generator,
    *,
    beyond_band: bool,
    cut: float | None = None,
) -> Ints:
    """Second looks, then the questions with most expected errors, with a probe now and then.

    A question that earlier verdicts settle, through a rival or a cluster, is no longer in doubt.
    With `cut`, the questions nearest to that rank come first instead, and there are no probes.
    """
    resolution = decisions.resolution
    is_open = ~decisions.is_asked & (resolution.pairs < len(evidence.keys))
    questions = np.flatnonzero(is_open & (decisions.is_uncertain | beyond_band))
    worth = (resolution.expected_errors if cut is None else -abs(_ranks(resolution) - cut))[
        questions
    ]
    questions = questions[
        np.lexsort((-worth, ~decisions.is_uncertain[questions]))[: size * SHORTLIST]
    ]
    places = np.arange(PROBE_EVERY - 1, min(len(questions), size), PROBE_EVERY - 1)
    if len(places) and cut is None:
        is_open[questions[:size]] = False
        # Probed links are nearly all matches, and would keep the new-match rate from falling.
        is_open &= ~resolution.is_link | (decisions.is_asked.sum() < LINKS_PROBED_UNTIL)
        probes = _probes(evidence, decisions, np.flatnonzero(is_open), spread, len(places), rng)
        questions = np.insert(questions, places[: len(probes)], probes)
    pairs = resolution.pairs[questions]
    order = _varied_first(*split_keys(evidence.keys[pairs]), evidence.pattern_of[pairs], size)
    return np.append(decisions.second_looks, evidence.keys[pairs[order]])[:size]


def _ranks(resolution: Resolution) -> Floats:
    """Where each question's pairs stand among all pairs, the likeliest match first."""
    order = np.argsort(-resolution.log_odds, kind="stable")
    ranks = np.empty(len(order))
    ranks[order] = np.cumsum(resolution.stakes[order]) - resolution.stakes[order] / 2
    return ranks


def _probes(
    evidence: Evidence,
    decisions: Decisions,
    questions: Ints,
    spread: Floats,
    count: int,
    rng: np.random.Generator,
) -> Ints:
    """Decided pairs, drawn where a confidently wrong model would do most harm.

    Links and non-links take turns, or the far more numerous non-links would get every probe.
    """
    resolution = decisions.resolution
    questions = questions[np.abs(resolution.log_odds[questions]) < 30]
    doubt = PROBE_DOUBT * spread[evidence.pattern_of[resolution.pairs[questions]]] + 1e-9
    harm = resolution.stakes[questions] * ndtr(-np.abs(resolution.log_odds[questions]) / doubt) ** 2
    arrival = rng.exponential(size=len(questions)) / (harm + 1e-300)
    drawn = []
    for side in (resolution.is_link[questions], ~resolution.is_link[questions]):
        side &= harm > 1e-4
        drawn.append(questions[side][np.argsort(arrival[side])[:count]])
    turns = np.concatenate([np.arange(len(side)) for side in drawn])
    probes: Ints = np.concatenate(drawn)[np.argsort(turns, kind="stable")][:count]
    return probes


def _varied_first(left: Ints, right: Ints, patterns: Ints, size: int) -> list[int]:
    """One verdict may settle a record's other pairs, and teaches about all of its pattern."""
    chosen: list[int] = []
    same_pattern: list[int] = []
    same_record: list[int] = []
    records: set[int] = set()
    seen: set[int] = set()
    for at, (one, other, pattern) in enumerate(np.column_stack([left, right, patterns]).tolist()):
        if one in records or other in records:
            same_record.append(at)
            continue
        records |= {one, other}
        (same_pattern if pattern in seen else chosen).append(at)
        seen.add(pattern)
        if len(chosen) == size:
            break
    return chosen + same_pattern + same_record
