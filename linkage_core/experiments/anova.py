"""Which factors move an error rate: the analysis of variance of arcsin √rate (Scanu 8.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import prod

import numpy as np
import pandas as pd

from linkage_core.experiments.design import Levels

RESIDUAL = "Residual"
FEWEST_RESIDUAL = 4
"""Degrees of freedom that interactions must leave, if they are to be in the model."""


@dataclass(frozen=True)
class Effect:
    source: str
    df: int
    sum_of_squares: float
    share: float
    """Of all the sums of squares."""
    f: float | None
    p: float | None


@dataclass(frozen=True)
class LevelMean:
    factor: str
    level: str
    rate: float
    """The mean of arcsin √rate over its trials, as a rate again."""


@dataclass(frozen=True)
class Analysis:
    response: str
    effects: list[Effect]
    """The largest first, and the residual last. Empty if the rate never varies, or if so many
    trials are missing that the factors cannot be told apart."""
    means: list[LevelMean]


def analyse(response: str, trials: Sequence[Levels], rates: Sequence[float]) -> Analysis:
    """Each trial runs once, so the residual consists of the interactions that are left out."""
    table = pd.DataFrame(list(trials))
    table = table.loc[:, table.nunique() > 1]
    angles = pd.Series(np.arcsin(np.sqrt(rates)))
    means = [
        LevelMean(factor, str(level), float(np.sin(angle) ** 2))
        for factor in table.columns
        for level, angle in angles.groupby(table[factor], sort=False).mean().items()
    ]
    varies = len(table.columns) and np.ptp(angles.to_numpy()) > 1e-12
    return Analysis(response, _effects(table, angles) if varies else [], means)


def _effects(table: pd.DataFrame, angles: pd.Series) -> list[Effect]:
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    # A formula is code, so the users' names stay out of it.
    coded = pd.DataFrame({f"f{at}": table[name].factorize()[0] for at, name in enumerate(table)})
    names = {f"C({code})": name for code, name in zip(coded, table, strict=True)}
    freedom = dict(zip(names, (table.nunique() - 1).tolist(), strict=True))
    pairs = {f"{x}:{y}": (x, y) for x, y in combinations(names, 2)}
    spent = sum(freedom.values()) + sum(freedom[x] * freedom[y] for x, y in pairs.values())
    is_complete = len(table) == prod(df + 1 for df in freedom.values())
    if is_complete and len(table) - 1 - spent >= FEWEST_RESIDUAL:
        names |= {term: f"{names[x]} × {names[y]}" for term, (x, y) in pairs.items()}
    model = ols(f"angle ~ {' + '.join(names)}", coded.assign(angle=angles))
    if np.linalg.matrix_rank(model.exog) < model.exog.shape[1]:
        return []
    fit = model.fit()
    has_test = fit.df_resid > 0 and fit.ssr > 1e-12 * fit.centered_tss
    with np.errstate(divide="ignore", invalid="ignore"):
        # Type II needs a residual. Where no trial is missing, the two types are the same.
        found = anova_lm(fit, typ=2 if has_test and not is_complete else 1)
    effects = [
        Effect(
            source=str(names.get(term, RESIDUAL)),
            df=int(row["df"]),
            sum_of_squares=float(row["sum_sq"]),
            share=float(row["sum_sq"] / found["sum_sq"].sum()),
            f=float(row["F"]) if has_test and term in names else None,
            p=float(row["PR(>F)"]) if has_test and term in names else None,
        )
        for term, row in found[found["df"] > 0].iterrows()
    ]
    return sorted(effects, key=lambda effect: (effect.source == RESIDUAL, -effect.share))
