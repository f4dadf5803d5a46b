from typing import Any

from django import forms

from linkage_core.analysis.design import linking_columns
from linkage_core.analysis.draws import DRAWS, MOST_DRAWS
from linkweb.analyses.questions import Question
from linkweb.runs.models import Round

FORMATS = [
    ("csv", "CSV"),
    ("dta", "Stata"),
    ("sav", "SPSS"),
    ("parquet", "Parquet"),
    ("xlsx", "Excel"),
]


class AnalysisForm(forms.Form):
    kind = ""
    title = ""
    about = ""

    def __init__(self, round_: Round, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.sources = round_.project.sources
        self.datasets, spec = round_.project.datasets, round_.fit.completed_spec
        columns = []
        for side, dataset in enumerate(self.datasets):
            linking = linking_columns(spec, side)
            names = [name for name in dataset.columns if name != dataset.id_column]
            choices = [
                (f"{self.sources[side].key}.{name}", name + " (linked on)" * (name in linking))
                for name in sorted(names, key=linking.__contains__)
            ]
            columns.append((self.sources[side].label, choices))
        for name in {"outcome", "by", "predictors", "categorical"} & self.fields.keys():
            field: Any = self.fields[name]
            field.choices = [*field.choices, *columns]

    def question(self) -> Question:
        given = {
            name: value
            for name, value in self.cleaned_data.items()
            if name not in ("table", "file") and value not in ("", None)
        }
        return Question.from_dict({"kind": self.kind, **given})


def _outcome() -> forms.ChoiceField:
    return forms.ChoiceField(choices=[("", "Choose a column of numbers")])


def _allowance() -> forms.BooleanField:
    return forms.BooleanField(
        required=False,
        label="Allow columns that were linked on",
        help_text="False links tend to agree on them, which no correction undoes.",
    )


class RegressionForm(AnalysisForm):
    kind, title = "regression", "Regression"
    about = (
        "A linear regression across the two files. False links flatten slopes, so the naive fit "
        "is shown beside fits that allow for them."
    )
    outcome = _outcome()
    predictors = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple,
        help_text="At least one from the other file than the outcome. Words count as categories.",
    )
    categorical = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple,
        required=False,
        label="Predictors whose numbers are codes",
    )
    allow_linking_columns = _allowance()


class MeanForm(AnalysisForm):
    kind, title = "mean", "Mean"
    about = "A column’s mean among the records that have a match, allowing for false links."
    outcome = _outcome()
    by = forms.ChoiceField(
        choices=[("", "No groups")], required=False, help_text="A column of the other file."
    )
    allow_linking_columns = _allowance()


class PopulationForm(AnalysisForm):
    kind, title = "population", "Population"
    about = (
        "How many there are in all, and what share each file covers, by capture–recapture. The "
        "files must list the same population independently of each other, and nobody twice."
    )


class DrawsForm(AnalysisForm):
    kind, title = "draws", "Draws"
    about = (
        "Several possible sets of links, drawn from the posterior with the verdicts held fixed, "
        "for multiple imputation in R or Stata."
    )
    draws = forms.IntegerField(min_value=2, max_value=MOST_DRAWS, initial=DRAWS)
    format = forms.ChoiceField(choices=FORMATS)


class CandidatesForm(AnalysisForm):
    kind, title = "candidates", "Candidates"
    about = "Each record’s possible matches with their probabilities, for your own estimator."
    format = forms.ChoiceField(choices=FORMATS)


class Lines(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class ClassifyForm(AnalysisForm):
    kind, title = "classify", "Missing labels"
    about = (
        "Fill in a label of two values that is missing not at random, by exponential tilting: a "
        "row without one has the log-odds of labelled rows like it, plus a tilt γ."
    )
    table = forms.ChoiceField(required=False)
    file = forms.FileField(required=False, label="File to upload")
    label = forms.CharField(label="Label column", help_text="Empty where the label is missing.")
    features = Lines(label="Feature columns", help_text="One a line.")
    validation = forms.CharField(
        required=False,
        label="Validation column",
        help_text="Labels found for a random sample of the unlabelled rows. γ comes from them.",
    )
    gamma = forms.FloatField(
        required=False, label="Or give γ", help_text="0 if the labels are missing at random."
    )
    positive = forms.CharField(
        required=False, label="Positive label", help_text="By default 1, true or yes."
    )
    truth = forms.CharField(
        required=False, label="Truth column", help_text="Optional, and only to score against."
    )
    format = forms.ChoiceField(choices=FORMATS, label="Format of the predictions")

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        own = [(source.key, source.label) for source in self.sources]
        table: Any = self.fields["table"]
        table.choices = [("", "Upload a file"), *own]


FORMS: dict[str, type[AnalysisForm]] = {
    form.kind: form
    for form in (RegressionForm, MeanForm, PopulationForm, DrawsForm, CandidatesForm, ClassifyForm)
}
