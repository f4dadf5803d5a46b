from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from linkage_core import InputError, Spec
from linkage_core.pipeline import check_spec
from linkage_core.reading.limits import check_size
from linkweb.forms import PercentField, refuse_nul

LARGEST_SPEC = 1_000_000
CARDINALITIES = [
    ("", "Tell from the data"),
    ("one-to-one", "One-to-one: neither file repeats anybody"),
    ("many-to-one", "Many-to-one: the first file may repeat people"),
    ("one-to-many", "One-to-many: the second file may repeat people"),
    ("many-to-many", "Many-to-many: both may"),
]


def read_spec(file: "UploadedFile[Any] | None") -> Spec:
    text = file.read(LARGEST_SPEC + 1) if file else b""
    if len(text) > LARGEST_SPEC:
        raise InputError("That file is too large to be a spec. Choose a TOML file.")
    refuse_nul(spec := Spec.from_toml(text))
    return spec


class NewProjectForm(forms.Form):
    name = forms.CharField(
        max_length=200, required=False, help_text="By default, the files' names."
    )
    file_a = forms.FileField(label="First file")
    file_b = forms.FileField(
        label="Second file", required=False, help_text="Leave it out to deduplicate the first."
    )
    id_column_a = forms.CharField(
        label="Id column of the first file",
        required=False,
        help_text="By default a column headed “id”, or else row numbers.",
    )
    id_column_b = forms.CharField(label="Id column of the second file", required=False)
    row_numbers = forms.BooleanField(label="Use row numbers as ids", required=False)
    cardinality = forms.ChoiceField(label="Links per record", required=False, choices=CARDINALITIES)
    spec = forms.FileField(required=False, help_text="A TOML file, such as an earlier project's.")

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        try:
            for file in filter(None, (given.get("file_a"), given.get("file_b"))):
                check_size(file.size, file.name)
            spec = read_spec(given.get("spec"))
            given["spec"] = spec.overridden(cardinality=given.get("cardinality"))
            check_spec(given["spec"], deduplicating=not given.get("file_b"))
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        return given

    def id_column(self, side: str) -> str | None:
        given = self.cleaned_data
        return "" if given["row_numbers"] else given[f"id_column_{side}"] or None


class RulesForm(forms.Form):
    target_fmr = PercentField(
        label="False match rate, %", help_text="The most that the automatic links may hold."
    )
    target_missed_match_rate = PercentField(
        label="Missed-match rate, %", help_text="The most that the automatic non-links may miss."
    )
    band_low = PercentField(label="Always review from a probability of, %", max_value=50)
    band_high = PercentField(label="Up to a probability of, %", min_value=50)
    batch_size = forms.IntegerField(label="Verdicts between refits", min_value=1, max_value=10**6)
    stop_rate = PercentField(
        label="Stop when matches are fewer than, %", help_text="0 turns this rule off."
    )
    stop_window = forms.IntegerField(label="Of the last, verdicts", min_value=1, max_value=10**6)
    budget = forms.IntegerField(
        label="Budget, verdicts",
        min_value=0,
        max_value=10**9,
        required=False,
        help_text="Empty for none.",
    )


class ResumeForm(forms.Form):
    verdicts = forms.IntegerField(min_value=1, max_value=10**9)
