from django import forms
from django.utils.translation import gettext_lazy as _

from linkweb.projects.models import Membership


class MemberForm(forms.Form):
    username = forms.CharField(label=_("Username"), max_length=150)
    role = forms.ChoiceField(label=_("Role"), choices=Membership.Role)
    create_account = forms.BooleanField(
        label=_("Create the account"),
        required=False,
        help_text=_("For somebody new. You get an address at which they choose a password."),
    )
