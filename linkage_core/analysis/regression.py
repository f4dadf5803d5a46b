"""A mean or a linear regression across two linked files, by each estimator (Scanu 9.1)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from linkage_core.analysis import estimators
from linkage_core.analysis.chances import Chances, chances_of
from linkage_core.analysis.design import DesignMatrix, design_for
from linkage_core.analysis.draws import DRAWS, drawn_keys
from linkage_core.analysis.estimators import LEAST_ATTENUATION, Fit
from linkage_core.analysis.feedback import joint_fits, recalibrated
from linkage_core.analysis.joining import Values, groups_of, join
from linkage_core.analysis.linked import Linked
from linkage_core.analysis.mistakes import UNAUDITED, Basis, linkage_errors
from linkage_core.base.arrays import Ints
from linkage_core.base.errors import refusal
from linkage_core.base.messages import Message
from linkage_core.base.progress import Progress, silent
from linkage_core.linkage.run import Run
from linkage_core.quality.strata import place_pairs
from linkage_core.reading import Source

Estimator = Literal["naive", "lahiri_larsen", "scheuren_winkler", "neter", "pooled_joint", "pooled"]
CORRECTIONS: dict[Estimator, Callable[[Linked], Fit]] = {
    "lahiri_larsen": estimators.lahiri_larsen,
    "scheuren_winkler": estimators.scheuren_winkler,
    "neter": estimators.neter,
}
DECOY_PROBABILITY = 0.02


@dataclass(frozen=True)
class Coefficient:
    term: str
    method: Estimator
    estimate: float
    standard_error: float
    low: float
    high: float
    """With `low`, a 95% interval."""


@dataclass(frozen=True)
class Regression:
    outcome: str
    coefficients: list[Coefficient]
    links: int
    """Those used."""
    incomplete_links: int
    """Those left out because a value is missing."""
    attenuation: float
    """Neter's: the share of a slope that the naive fit keeps, if links err at random."""
    draws: int
    source: Basis
    """Where the amount of linkage error comes from."""
    warnings: list[str]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(map(vars, self.coefficients))


def regress(
    run: Run,
    a: Source,
    b: Source,
    outcome: str,
    predictors: Sequence[str],
    *,
    categorical: Sequence[str] = (),
    audit: pd.DataFrame | None = None,
    allow_linking_columns: bool = False,
    draws: int = DRAWS,
    seed: int = 0,
    progress: Progress = silent,
) -> Regression:
    """`a` and `b` are the files that were linked. Where both have a column, write `a.column`."""
    chances = chances_of(run)
    design = design_for(run, (a, b), outcome, predictors, categorical, allow_linking_columns)
    return _estimate(run, chances, design, audit, draws, seed, progress)


def mean(
    run: Run,
    a: Source,
    b: Source,
    outcome: str,
    by: str | None = None,
    *,
    audit: pd.DataFrame | None = None,
    allow_linking_columns: bool = False,
    draws: int = DRAWS,
    seed: int = 0,
    progress: Progress = silent,
) -> Regression:
    """Among the records that have a match, in all or `by` a column of the other file."""
    chances, groups = chances_of(run), [by] if by else []
    design = design_for(run, (a, b), outcome, groups, groups, allow_linking_columns, means=True)
    return _estimate(run, chances, design, audit, draws, seed, progress)


def _estimate(
    run: Run,
    chances: Chances,
    design: DesignMatrix,
    audit: pd.DataFrame | None,
    draws: int,
    seed: int,
    progress: Progress,
) -> Regression:
    progress(Message("stage.weighing"), 0.1)
    drawn, mistakes = drawn_keys(run, draws, seed), linkage_errors(run, audit)
    linked, keys = join(chances, design.values, _decoys(run, chances))
    linked, scenarios = recalibrated(linked, place_pairs(run.audit_basis, keys)[0], mistakes)
    if estimators.attenuation(linked.doubt) < LEAST_ATTENUATION:
        raise refusal("nearly_all_links_false")
    fits: dict[Estimator, Fit] = {"naive": estimators.naive(linked)}
    for at, (name, correct) in enumerate(CORRECTIONS.items()):
        progress(Message("stage.correcting"), 0.3 + 0.1 * at)
        fit = correct(linked)
        # The number of false links is itself uncertain.
        moves = np.array([correct(each).coefficients - fit.coefficients for each in scenarios])
        fits[name] = replace(fit, covariance=fit.covariance + moves.T @ moves / len(moves))
    progress(Message("stage.pooling"), 0.7)
    warnings: list[str] = [*design.warnings, *[UNAUDITED] * (mistakes.source == "model")]
    poolings: dict[Estimator, Iterable[Fit | None]] = {
        "pooled_joint": joint_fits(scenarios, draws, seed),
        "pooled": (_fit_draw(keys, design.values, chances) for keys in drawn),
    }
    for name, every in poolings.items():
        if len(each := [fit for fit in every if fit]) == draws:
            fits[name] = estimators.pooled(each)
    if not poolings.keys() <= fits.keys():
        warnings.append(Message("pooled_estimate_left_out"))
    return Regression(
        outcome=design.outcome,
        coefficients=[
            _coefficient(term, method, fit, at)
            for at, term in enumerate(design.terms)
            for method, fit in fits.items()
        ],
        links=len(keys),
        incomplete_links=int(chances.is_link.sum()) - len(keys),
        attenuation=estimators.attenuation(linked.doubt),
        draws=draws,
        source=mistakes.source,
        warnings=warnings,
    )


def _decoys(run: Run, chances: Chances) -> Ints:
    """The compared pairs that are all but surely no match, the most alike first."""
    possible = chances.keys[chances.is_link | (chances.probability > DECOY_PROBABILITY)]
    keys = run.evidence.keys[np.argsort(-run.scores.log_odds(run.evidence), kind="stable")]
    return keys[~np.isin(keys, possible)]


def _fit_draw(keys: Ints, values: Values, chances: Chances) -> Fit | None:
    keys = keys[values.is_complete(keys)]
    outcome, partner = values.ends(keys)
    design = np.hstack([values.x[partner], values.own[outcome, 1:]])
    groups = groups_of(keys, chances.is_exclusive)
    return estimators.complete_fit(design, values.own[outcome, 0], groups)


def _coefficient(term: str, method: Estimator, fit: Fit, at: int) -> Coefficient:
    estimate, margin = float(fit.coefficients[at]), float(fit.margins[at])
    error = float(fit.errors[at])
    return Coefficient(term, method, estimate, error, estimate - margin, estimate + margin)
