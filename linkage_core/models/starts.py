"""Where EM starts from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linkage_core.arrays import Bools, Floats
from linkage_core.association import CODED_KINDS
from linkage_core.evidence import ABSENT, CLOSE, EQUAL, NEAR, Evidence
from linkage_core.models.cells import Cells
from linkage_core.models.competition import prior_log_odds
from linkage_core.models.latent_classes import LatentClasses, Mixture, maximise
from linkage_core.models.priors import expected_m, expected_u
from linkage_core.models.relatives import Relatives
from linkage_core.models.table import HOPELESS, PatternTable

THINNING = 0.3
CARELESS_SHARE = 0.3


def guessed_matches(evidence: Evidence) -> float:
    return max(evidence.layout.smaller / 4, 0.5)


def lenient_log_odds(evidence: Evidence) -> Floats:
    """For each pattern. Independence overstates agreement, and the guess forgives differences."""
    cells = Cells(evidence)
    weights = np.log(expected_m(evidence, 0.45, 0.3) / expected_u(evidence))
    firsts = np.cumsum(cells.widths) - cells.widths
    total = np.zeros(len(evidence.patterns))
    for first, width, levels in zip(firsts, cells.widths, evidence.patterns.T, strict=True):
        total += np.append(0, weights[first : first + width])[levels]
    total += prior_log_odds(guessed_matches(evidence), evidence.layout, "many-to-many")
    return np.where(_has_nothing_in_common(evidence), np.minimum(total, HOPELESS - 1), total)


def _has_nothing_in_common(evidence: Evidence) -> Bools:
    """Left to itself, EM pairs off the records that remain, by their categories alone."""
    spelled = _spelled(evidence)
    agrees = np.zeros(len(evidence.patterns), bool)
    for at in spelled:
        agrees |= np.isin(evidence.states[at], [EQUAL, CLOSE, NEAR])[evidence.patterns[:, at]]
    return ~agrees & (len({evidence.scales[at].field for at in spelled}) >= 2)


def start(
    table: PatternTable,
    guesses: Sequence[tuple[float, float]],
    relatives: Sequence[Relatives] = (),
) -> LatentClasses:
    """One match class for each guess at the shares of exact agreement and of disagreement.

    One non-match class starts from all pairs, and one more from those that agree on each anchor.
    """
    cells, evidence = table.cells, table.cells.evidence
    members = [table.totals * _non_match_shares(table)]
    for anchor in (kin.anchor for kin in relatives):
        states = evidence.states[anchor][table.patterns[:, anchor]]
        members.append(table.totals * ((states != ABSENT) & (states <= CLOSE)) / 2)
    in_u = np.column_stack(members)
    counts = table.indicators.T @ in_u
    ties = [np.ones(len(evidence.scales), bool), *(kin.tied for kin in relatives)]
    is_tied = np.column_stack(ties)[cells.comparison]
    counts = np.where(is_tied, counts[:, :1], counts)
    u = maximise(cells, counts, in_u.sum(axis=0), expected_u(evidence))
    guessed = np.column_stack([expected_m(evidence, *guess) for guess in guesses])[cells.level]
    # Once its parents agree, a comparison adds little: there m starts out close to u.
    everything = np.exp(u.log_cells[:, :1])
    follows = cells.has_parents
    guessed[follows] = (guessed[follows] + everything[follows]) / 2
    m = Mixture(np.log(guessed), np.full(len(guesses), -np.log(len(guesses))))
    return LatentClasses(
        m,
        u,
        guessed_matches(evidence),
        is_tied,
        np.full(len(members), np.inf),
        np.zeros(cells.size, bool),
    )


def _non_match_shares(table: PatternTable) -> Floats:
    """With a single field that identifies, no other can show EM which pairs are matches.

    Non-matches thin out from each level to the next better one, so matches are the excess.
    """
    evidence = table.cells.evidence
    spelled = _spelled(evidence)
    if len({evidence.scales[at].field for at in spelled}) != 1:
        return np.ones(len(table.totals))
    scale, levels = evidence.scales[spelled[0]], table.patterns[:, spelled[0]]
    pairs = np.bincount(levels, table.totals, len(scale.labels))
    shares, expected = np.ones(len(pairs)), pairs[-1]
    for level in range(len(pairs) - 2, scale.exact_count, -1):
        if pairs[level]:
            expected = min(pairs[level], THINNING * expected)
            shares[level] = expected / pairs[level]
    exact = slice(1, scale.exact_count + 1)
    shares[exact] = min(THINNING * expected / max(pairs[exact].sum(), 1), 1)
    return np.maximum(shares, 0.01)[levels]


def _spelled(evidence: Evidence) -> list[int]:
    return [at for at, scale in enumerate(evidence.scales) if scale.kind not in CODED_KINDS]


def untied(model: LatentClasses) -> LatentClasses:
    return replace(
        model, tied=model.tied & (np.isfinite(model.most) | (np.arange(len(model.most)) == 0))
    )


def with_careless_matches(model: LatentClasses) -> LatentClasses:
    """Errors come together, so add a match class that is half-way to the non-matches."""
    m, u = np.exp(model.m.log_cells), np.exp(model.u.log_cells[:, :1])
    both = np.hstack([m, 0.75 * m + 0.25 * u])
    return replace(model, m=Mixture(np.log(both), np.log([1 - CARELESS_SHARE, CARELESS_SHARE])))
