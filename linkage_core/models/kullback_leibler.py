"""Larsen and Rubin's choice of model: the nearest to what is believed of the pairs (7.2.1)."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import xlogy

from linkage_core.arrays import Floats
from linkage_core.evidence import Evidence
from linkage_core.models.larsen_rubin import LarsenRubin
from linkage_core.models.protocol import Labels, Model
from linkage_core.models.starts import lenient_log_odds
from linkage_core.models.table import PatternTable, make_table


def semi_empirical(table: PatternTable, overlap: float | None) -> Floats:
    """The matches believed to be in each of the table's patterns: the pairs that agree most.

    There are `overlap` of them for each record of the smaller file. Without that, they are the
    pairs that a rough guess at m takes for matches, but between two files one a record at most.
    """
    evidence = table.cells.evidence
    layout, log_odds = evidence.layout, lenient_log_odds(evidence)[evidence.pattern_of[table.pairs]]
    smaller = layout.smaller
    guessed = min(int((log_odds > 0).sum()), len(log_odds) if layout.is_deduplication else smaller)
    best = np.argsort(-log_odds, kind="stable")[: round(overlap * smaller) if overlap else guessed]
    return np.bincount(table.rows[best], minlength=len(table.totals)).astype(float)


def distance(
    believed: Floats, table: PatternTable, log_m: Floats, log_u: Floats, matches: float
) -> float:
    """Step 4, over the matches and the non-matches.

    The fitted probabilities leave out missing values, which moves all models' distances alike.
    """
    pairs = max(table.totals.sum(), 1)
    share = min(matches / pairs, 0.999)
    groups = (believed, log_m + np.log(share)), (table.totals - believed, log_u + np.log1p(-share))
    return float(
        sum(xlogy(n.clip(0), n.clip(0) / pairs).sum() - n @ fitted for n, fitted in groups)
    )


def choice_note(distances: Mapping[str, float]) -> str:
    best, *others = sorted(distances, key=distances.__getitem__)
    behind = ", ".join(f"{name} by {distances[name] - distances[best]:,.0f}" for name in others)
    return f'By Kullback–Leibler distance the model is "{best}". Further off are: {behind}.'


def nearest_candidate(model: Model, evidence: Evidence, overlap: float | None) -> LarsenRubin:
    """The default method with one of its candidates in place of their blend."""
    assert isinstance(model, LarsenRubin)
    table = make_table(evidence, lenient_log_odds(evidence), Labels(), model.seed)
    believed, distances = semi_empirical(table, overlap), {}
    for candidate in model.candidates:
        classes = candidate.classes
        log_m, log_u = (side.expect(table.indicators)[0] for side in (classes.m, classes.u))
        distances[candidate.name] = distance(believed, table, log_m, log_u, classes.matches)
    best = min(model.candidates, key=lambda candidate: distances[candidate.name])
    # The other candidates stop early on purpose.
    classes = replace(best.classes, converged=model.converged)
    chosen = replace(best, classes=classes, is_trusted=True)
    return replace(model, candidates=(chosen,), remarks=(choice_note(distances),))
