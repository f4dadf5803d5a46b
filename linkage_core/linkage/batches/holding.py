"""The model through a batch. It is held, unless the records have outgrown it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from linkage_core.base.arrays import Floats, positions_in, split_keys
from linkage_core.cleaning import Field
from linkage_core.comparing.evidence import Evidence
from linkage_core.comparing.levels import FREQUENCY_STEP, comparisons_of
from linkage_core.linkage.batches.extending import Extended
from linkage_core.linkage.run import Run
from linkage_core.matching.marginals import prior_log_odds
from linkage_core.models.default.correction import Correction
from linkage_core.models.default.larsen_rubin import LarsenRubin
from linkage_core.models.protocol import Fitted, Labels, Model
from linkage_core.reading.sources import Sources

MOST_GROWTH = 1.5
"""The factor by which a source may grow or shrink, or the records arrive, before a new fit."""
SAMPLED_PAIRS = 3_000
"""The stored pairs beside which the verdicts' correction is extended to the new ones."""


def with_class_limits(run: Run, fields: Mapping[str, Field]) -> Evidence:
    """The run's evidence. Release 0.1.0 did not store how common each exact level's values are."""
    evidence = run.evidence
    if all(len(each.exact_rows) == each.exact_count for each in evidence.comparisons):
        return evidence
    both = zip(evidence.comparisons, comparisons_of(run.spec, fields), strict=True)
    return replace(
        evidence, comparisons=tuple(replace(x, exact_rows=y.exact_rows) for x, y in both)
    )


def fitted_on(run: Run) -> tuple[tuple[int, ...], int]:
    """The sizes of the sources when the model was fitted, and the records that had arrived."""
    history, sources = run.history, run.evidence.sources
    if history and history.fitted_sizes:
        return history.fitted_sizes, history.fitted_records
    return sources.sizes, sources.records


def can_hold(run: Run, evidence: Evidence, fields: Mapping[str, Field]) -> bool:
    """Only the default model can be held, as the others' parameters are tied to pairs or values."""
    (sizes, records), sources = fitted_on(run), evidence.sources
    growth = np.divide(sources.sizes, sizes)
    turnover = 1 + (sources.records - records) / sum(sizes)
    if not isinstance(run.model, LarsenRubin) or max(*growth, *1 / growth, turnover) > MOST_GROWTH:
        return False
    # The model has no weight for a value that is far commoner than any that it has seen.
    return all(
        fields[levels.field].first.counts.max(initial=0)
        <= FREQUENCY_STEP * max(levels.exact_rows[-1], 2 * FREQUENCY_STEP)
        for spec, levels in zip(run.spec.comparisons, evidence.comparisons, strict=True)
        if spec.frequencies and levels.exact_count
    )


def held(model: Model, before: Evidence, extended: Extended, labels: Labels) -> Fitted:
    """With the same m, u and prior odds, on the evidence after the batch."""
    assert isinstance(model, LarsenRubin)
    evidence = extended.evidence
    sources = before.fitted_sources, evidence.fitted_sources
    pairs = tuple(
        replace(
            own, matches=_same_odds(own.matches, *(x.only(own.one, own.other) for x in sources))
        )
        for own in model.classes.source_pairs
    )
    matches = _same_odds(model.classes.matches, *sources)
    stored, model = (
        model.correction,
        replace(
            model,
            classes=replace(model.classes, matches=matches, source_pairs=pairs),
            disputed=model.disputed[~evidence.sources.has_deleted(model.disputed)],
            correction=None,
        ),
    )
    if stored:
        terms, deviations = _correction_of_new(model, extended, labels)
        splice = extended.plausible
        both = splice(stored.terms, terms), splice(stored.deviations, deviations)
        model = replace(model, correction=Correction(*both))
    return Fitted(evidence, model)


def _same_odds(matches: float, before: Sources, now: Sources) -> float:
    """The number of matches that gives a pair the prior odds that it had."""
    wanted = prior_log_odds(matches, before, before.exclusive)

    def excess(log_matches: float) -> float:
        return prior_log_odds(np.exp(log_matches), now, now.exclusive) - wanted

    return float(np.exp(brentq(excess, np.log(matches) - 40, np.log(matches) + 40)))


def _correction_of_new(
    model: LarsenRubin, extended: Extended, labels: Labels
) -> tuple[Floats, Floats]:
    """It is learnt among the new and the judged pairs, a sample of the others, and their rivals."""
    evidence, new = extended.evidence, extended.plausible.added
    assert evidence.resemblance
    pairs, (left, right) = evidence.plausible, split_keys(evidence.resemblance.keys)
    judged = positions_in(pairs, labels.pairs)
    chosen = np.r_[new, judged[judged >= 0], : len(pairs) : len(pairs) // SAMPLED_PAIRS + 1]
    is_near = np.zeros(evidence.sources.records, bool)
    is_near[left[chosen]] = is_near[right[chosen]] = True
    is_kept = is_near[left] | is_near[right]
    some = replace(evidence, resemblance=evidence.resemblance.among(is_kept))
    own = model.log_odds_of_plausible(some) if len(new) else None
    if own is None or not (found := Correction.learn(some, own, labels, model.assumed)):
        return np.zeros(len(new)), np.full(len(new), model.assumed.deviation)
    at = np.cumsum(is_kept)[new] - 1
    return found.terms[at], found.deviations[at]
