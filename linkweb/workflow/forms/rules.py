from typing import Any

from django import forms

from linkage_core import InputError, ReviewRules
from linkweb.common.forms import PercentField
from linkweb.review.queries.budget import GUESSED_SECONDS, LEAST_TIMED


class RulesForm(forms.Form):
    target_fmr = PercentField(
        label="False match rate, %", help_text="The most that the automatic links may hold."
    )
    target_missed_match_rate = PercentField(
        label="Missed-match rate, %", help_text="The most that the automatic non-links may miss."
    )
    band_low = PercentField(label="Always review from a probability of, %", max_value=50)
    band_high = PercentField(label="Up to a probability of, %", min_value=50)
    batch_size = forms.IntegerField(label="Tasks between refits", min_value=1, max_value=10**6)
    stop_rate = PercentField(
        label="Stop when matches are fewer than, %", help_text="0 turns this rule off."
    )
    stop_window = forms.IntegerField(label="Of the last, verdicts", min_value=1, max_value=10**6)
    budget = forms.IntegerField(
        label="Budget for review alone, verdicts",
        min_value=0,
        max_value=10**9,
        required=False,
        help_text="Empty for none.",
    )
    total_tasks = forms.IntegerField(
        label="Total, tasks",
        min_value=0,
        max_value=10**9,
        required=False,
        help_text="Empty for none.",
    )
    total_hours = forms.FloatField(
        label="Total, clerks’ hours",
        min_value=0,
        max_value=10**6,
        required=False,
        help_text=f"At the clerks’ median pace, or {GUESSED_SECONDS:g} seconds a task until "
        f"{LEAST_TIMED} have been timed.",
    )
    band_is_fixed = forms.BooleanField(
        label="Review only within these probabilities",
        required=False,
        help_text="The targets then only judge the result.",
    )
    rule = forms.ChoiceField(
        label="Set the thresholds by",
        choices=[
            ("probability", "Probabilities and error targets"),
            ("fellegi-sunter", "μ and λ (Fellegi and Sunter)"),
            ("threshold", "Match weights"),
        ],
    )
    mu = forms.FloatField(
        label="μ",
        min_value=0,
        max_value=1,
        required=False,
        help_text="The share of all non-matches that may be linked, such as 1e-7.",
    )
    lambda_ = forms.FloatField(
        label="λ",
        min_value=0,
        max_value=1,
        required=False,
        help_text="The share of the compared matches that may be rejected, such as 0.001.",
    )
    upper_weight = forms.FloatField(
        label="Link above, bits", min_value=-200, max_value=200, required=False
    )
    lower_weight = forms.FloatField(
        label="Reject up to, bits",
        min_value=-200,
        max_value=200,
        required=False,
        help_text="Empty for one threshold, with nothing to review.",
    )
    assignment = forms.ChoiceField(
        label="Between rivals for a record",
        choices=[
            ("competition", "Share the probability"),
            ("jaro", "Take the greatest total weight (Jaro)"),
        ],
    )
    successive_passes = forms.BooleanField(
        label="Take the blocking passes in succession",
        required=False,
        help_text="Each sees only the records that the earlier ones have left unlinked.",
    )
    transitive = forms.BooleanField(
        label="Make many-to-many links transitive",
        required=False,
        help_text="Records that share a partner then share all their partners.",
    )
    order = forms.ChoiceField(
        label="Review first the pairs",
        choices=[
            ("expected-errors", "With most expected errors"),
            ("around-the-cut", "Around the cut φ (Larsen and Rubin)"),
        ],
    )

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        needed = {"fellegi-sunter": ("mu", "lambda_"), "threshold": ("upper_weight",)}
        for name in needed.get(given.get("rule", ""), ()):
            if given.get(name, 0) is None:
                self.add_error(name, "This rule needs it.")
        try:
            if not self.errors:
                ReviewRules(**given)
        except InputError:
            self.add_error("lower_weight", "It must not be above the weight for a link.")
        return given
