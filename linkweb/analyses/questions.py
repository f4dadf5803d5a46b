"""An analysis as plain settings, so that the command line and the server run the same thing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
import pandas as pd

from linkage_core.analysis.chances import candidate_probabilities, check_two_files
from linkage_core.analysis.classifier import Classified, check_tilt, classify
from linkage_core.analysis.design import check_linking_columns
from linkage_core.analysis.draws import DRAWS, MOST_DRAWS, draw_tables
from linkage_core.analysis.population import Population, population_size
from linkage_core.analysis.regression import Regression, mean, regress
from linkage_core.analysis.variables import find_column
from linkage_core.base.errors import InputError
from linkage_core.base.progress import Progress
from linkage_core.linkage.run import Run
from linkage_core.reading import Dataset
from linkage_core.spec import Section, Spec

Kind = Literal["regression", "mean", "population", "draws", "candidates", "classify"]
Suffix = Literal["csv", "dta", "parquet", "sav", "xlsx"]

_FIT = ("allow_linking_columns", "draws", "seed")
SETTINGS: dict[Kind, tuple[str, ...]] = {
    "regression": ("outcome", "predictors", "categorical", *_FIT),
    "mean": ("outcome", "by", *_FIT),
    "population": ("seed",),
    "draws": ("draws", "seed", "format"),
    "candidates": ("format",),
    "classify": ("label", "features", "gamma", "validation", "truth", "positive", "seed", "format"),
}
REQUIRED = ("outcome", "predictors", "label", "features")


class Question(Section, frozen=True):
    """The settings are the arguments of the function that `kind` names."""

    kind: Kind
    outcome: str = ""
    predictors: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    by: str | None = None
    allow_linking_columns: bool = False
    draws: Annotated[int, msgspec.Meta(ge=2, le=MOST_DRAWS)] = DRAWS
    seed: Annotated[int, msgspec.Meta(ge=0, le=2**31 - 1)] = 0
    label: str = ""
    features: tuple[str, ...] = ()
    gamma: float | None = None
    validation: str | None = None
    truth: str | None = None
    positive: str | None = None
    format: Suffix = "csv"

    def __post_init__(self) -> None:
        own = SETTINGS[self.kind]
        if lacking := [name for name in REQUIRED if name in own and not getattr(self, name)]:
            raise InputError(f'The kind "{self.kind}" needs {" and ".join(lacking)}')
        if foreign := [name for name in self.to_dict() if name not in ("kind", *own)]:
            raise InputError(f'The kind "{self.kind}" takes no {foreign[0]}')

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS[self.kind] if name != "format"}


@dataclass(frozen=True, eq=False)
class Answer:
    result: Regression | Population | Classified | None = None
    tables: Iterable[pd.DataFrame] | None = None
    """What there is to download."""


def check_question(question: Question, datasets: Sequence[Dataset], spec: Spec | None) -> None:
    """What can be refused from the columns' names alone. `spec` is that of the linkage, if any."""
    if spec is None:
        check_tilt(question.gamma, question.validation)
        for name in (question.label, *question.features, question.validation, question.truth):
            if name and datasets:
                find_column(datasets, name)
        return
    check_two_files(len(datasets))
    names = [name for name in (question.outcome, *question.predictors, question.by) if name]
    used = [find_column(datasets, name) for name in names]
    check_linking_columns(spec, used, question.allow_linking_columns)


def about_links(
    question: Question,
    run: Run,
    datasets: Sequence[Dataset],
    audit: pd.DataFrame | None,
    progress: Progress,
) -> Answer:
    """Every kind but `classify`."""
    given = question.arguments
    if question.kind == "population":
        population = population_size(run, audit=audit, **given)
        return Answer(population, [population.table()])
    if question.kind == "draws":
        return Answer(tables=draw_tables(run, **given))
    if question.kind == "candidates":
        return Answer(tables=[candidate_probabilities(run)])
    fit = regress if question.kind == "regression" else mean
    result = fit(run, datasets[0], datasets[-1], audit=audit, progress=progress, **given)
    return Answer(result, [result.table()])


def about_table(question: Question, dataset: Dataset) -> Answer:
    found = classify(dataset, **question.arguments)
    return Answer(found.summary, [found.predictions])
