from django import forms

from linkweb.trail.models import Kind
from linkweb.trail.places import PLACE

NOT_A_PLACE = "Give the file and the record’s number in it, such as a13."


class FilterForm(forms.Form):
    kind = forms.ChoiceField(choices=[("", "Everything"), *Kind.choices], required=False)
    person = forms.CharField(required=False, widget=forms.TextInput({"size": 12}))
    record = forms.RegexField(
        f"^{PLACE}$",
        required=False,
        strip=True,
        error_messages={"invalid": NOT_A_PLACE},
        widget=forms.TextInput({"size": 8, "placeholder": "a13", "pattern": PLACE}),
    )
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))
    project = forms.UUIDField(required=False, widget=forms.HiddenInput)
