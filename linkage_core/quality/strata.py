"""The pairs in bands of the model's probability, with the errors that it expects in each.

The bands play no part in the published rates. They show where the errors lie, and so what
another threshold would do.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from linkage_core.base.arrays import Bools, Floats, Ints, count_codes, positions_in, split_keys
from linkage_core.base.messages import Message
from linkage_core.base.spilling import spilled
from linkage_core.matching.marginals import single_sides
from linkage_core.matching.rivals import is_taken
from linkage_core.quality.basis import AuditBasis

DOUBTS = np.array([0.1, 0.01, 0.001])
"""The chances of an error at which a band ends."""
NAMES = (
    *(f"links_{band}" for band in "1234"),
    "clerk_links",
    *(f"compared_{band}" for band in "1234"),
    "clerk_others",
    "uncompared",
)
CLERK_LINKS, HOPELESS, CLERK_OTHERS, UNCOMPARED = 4, 8, 9, 10
LINKED = np.arange(len(NAMES)) <= CLERK_LINKS
TAKEN = 6.0
"""What a pair's log-odds lose for each of its records that can have no second link."""


@dataclass(frozen=True)
class Stratum:
    name: str
    pairs: float
    expected_errors: float
    """By the model."""
    audited: int = 0
    errors_found: float = 0
    estimated_errors: float = 0
    """Its part of the errors that are reported."""
    expected_found: float = 0
    """The errors that the model expects among the audited pairs."""
    tasks: float = 0
    """Its part of the answered tasks."""
    variance: float = 0
    """Its part of the variance of the false links, or of the missed matches."""
    next_weight: float = 0
    """The unaudited pairs that one more false link, or one more missed match, would stand for."""


def column(strata: list[Stratum], name: str) -> Floats:
    return np.array([getattr(stratum, name) for stratum in strata], float)


@dataclass(frozen=True, eq=False)
class Expectations:
    """The decision units, and then a sample of the pairs that blocking left out."""

    keys: Ints
    """Of a pair that stands for each."""
    pairs: Floats
    log_odds: Floats
    stratum: Ints
    units: int
    """How many of them come from units, so that a threshold can move them."""
    errors: Floats


def expectations(basis: AuditBasis) -> Expectations:
    return basis.memo.get(expectations, lambda: spilled(_expectations(basis)))


def _expectations(basis: AuditBasis) -> Expectations:
    decisions, resolution = basis.decisions, basis.decisions.resolution
    keys, log_odds = decisions.keys[resolution.pairs], decisions.audited_log_odds
    stratum, pairs = _unit_strata(basis), resolution.pair_counts
    # Between two clusters that stay apart, most pairs were never compared.
    compared = count_codes(resolution.unit_of, len(pairs))
    spare = np.flatnonzero(~resolution.is_link & (pairs > compared))
    unblocked, unblocked_odds, weights = _unblocked(basis)
    stratum = np.append(stratum, np.full(len(spare) + len(unblocked), UNCOMPARED))
    log_odds = np.concatenate([log_odds, log_odds[spare], unblocked_odds])
    counts = [np.where(resolution.is_link, pairs, compared), (pairs - compared)[spare], weights]
    errors = np.concatenate(counts) * error_chances(stratum, log_odds)
    units = len(pairs) + len(spare)
    # Capture-recapture estimates the same pairs, and both err on the low side: the larger holds.
    at = positions_in(basis.evidence.keys, resolution.link_keys)
    lost = never_captured(np.append(basis.evidence.found_by[at[at >= 0]], 0 * at[at < 0]))
    excess = min(lost, weights.sum() / 2) - errors[units:].sum()
    errors[units:] += max(excess, 0) * weights / max(weights.sum(), 1)
    keys = np.concatenate([keys, keys[spare], unblocked])
    return Expectations(keys, np.concatenate(counts), log_odds, stratum, units, errors)


def count_strata(basis: AuditBasis) -> list[Stratum]:
    """Before any audit."""
    expected, listed = expectations(basis), len(basis.decisions.keys)
    pairs = np.bincount(expected.stratum, expected.pairs, len(NAMES))
    pairs[HOPELESS] += np.count_nonzero(basis.decisions.resolution.unit_of[:listed] < 0)
    pairs[UNCOMPARED] = max(basis.evidence.sources.all_pairs - pairs[:UNCOMPARED].sum(), 0)
    errors = np.bincount(expected.stratum, expected.errors, len(NAMES))
    return [
        Stratum(Message(f"stratum.{name}"), size, count, estimated_errors=count)
        for name, size, count in zip(NAMES, pairs.tolist(), errors.tolist(), strict=True)
    ]


def place_pairs(basis: AuditBasis, keys: Ints) -> tuple[Ints, Floats]:
    """The stratum and the log-odds of any pairs."""
    decisions, resolution = basis.decisions, basis.decisions.resolution
    compared = positions_in(basis.evidence.keys, keys)
    unit = np.where(compared >= 0, np.append(resolution.unit_of, -1)[compared], -1)
    order = np.argsort(resolution.link_keys, kind="stable")
    link = positions_in(resolution.link_keys[order], keys)
    unit[link >= 0] = resolution.link_units[order[link[link >= 0]]]
    stratum = np.append(_unit_strata(basis), HOPELESS)[unit]
    stratum[(link < 0) & LINKED[stratum]] = HOPELESS
    stratum[(link < 0) & (compared < 0)] = UNCOMPARED
    return stratum, np.append(decisions.audited_log_odds, -np.inf)[unit]


def error_chances(stratum: Ints, log_odds: Floats) -> Floats:
    chances: Floats = expit(np.where(LINKED[stratum], -log_odds, log_odds))
    return chances


def _unit_strata(basis: AuditBasis) -> Ints:
    decisions = basis.decisions
    first = np.where(decisions.resolution.is_link, 0, CLERK_LINKS + 1)
    band = np.searchsorted(-DOUBTS, -error_chances(first, decisions.audited_log_odds))
    stratum: Ints = first + np.where(decisions.by_verdict, CLERK_LINKS, band)
    return stratum


def _unblocked(basis: AuditBasis) -> tuple[Ints, Floats, Floats]:
    """The keys, the log-odds and the weights of the random sample, less the links in it."""
    sample = basis.evidence.unblocked
    links = basis.decisions.resolution.link_keys
    log_odds = basis.scores.prior + basis.scores.weights[sample.pattern_of]
    takers = is_taken(sample.keys, links, basis.evidence.sources)
    log_odds += _log_chance_free(basis, sample.keys) * ~np.any(takers, axis=0)
    for taken in takers:
        log_odds[taken] = np.minimum(log_odds[taken], 0) - TAKEN
    kept: Bools = positions_in(np.sort(links), sample.keys) < 0
    return sample.keys[kept], log_odds[kept], sample.weights[kept]


def _log_chance_free(basis: AuditBasis, keys: Ints) -> Floats:
    """For pairs that did not compete: the chance that no unit takes their records."""
    decisions, sources = basis.decisions, basis.evidence.sources
    asked, free = split_keys(decisions.keys[decisions.resolution.pairs]), np.zeros(len(keys))
    for records, rivals in zip(
        single_sides(*split_keys(keys), sources.exclusive),
        single_sides(*asked, sources.exclusive),
        strict=True,
    ):
        taken = np.bincount(rivals, decisions.resolution.probability, sources.records)
        free += np.log(np.maximum(1 - taken[records], 1e-12))
    return free


def never_captured(found_by: Ints) -> float:
    """The matches that no blocking pass found, by capture–recapture (Chao 1989).

    Passes tend to fail on the same pairs, so it errs on the low side.
    """
    captures = np.bitwise_count(found_by)
    alone = np.unique(found_by[captures == 1], return_counts=True)[1].astype(float)
    never = (alone.sum() ** 2 - alone @ alone) / 2 / (np.count_nonzero(captures == 2) + 1)
    # Clustering links some of them all the same.
    return float(max(never - np.count_nonzero(captures == 0), never / 4))


def likely_errors(strata: list[Stratum]) -> Floats:
    """For planning. Where an audit found none, those of the model that it may have missed."""
    unseen = column(strata, "expected_errors") / (1 + column(strata, "expected_found"))
    return np.where(column(strata, "errors_found") > 0, column(strata, "estimated_errors"), unseen)


def split_errors(strata: list[Stratum], errors: Floats) -> tuple[Floats, Floats]:
    """For each stratum: the share of the model's errors that are real, and the chance of an error
    that it did not foresee, which may be anywhere in the stratum."""
    pairs, expected = (column(strata, name) for name in ("pairs", "expected_errors"))
    real = np.minimum(errors, expected)
    unforeseen = (errors - real) / np.maximum(pairs - expected, 1e-9)
    return real / np.maximum(expected, 1e-300), np.minimum(unforeseen, 1)
