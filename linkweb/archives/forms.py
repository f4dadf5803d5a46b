from django import forms


class ImportForm(forms.Form):
    file = forms.FileField(
        label="Project archive", widget=forms.FileInput(attrs={"accept": ".zip"})
    )
    name = forms.CharField(
        label="Name", max_length=200, required=False, help_text="Leave it empty to keep its own."
    )
