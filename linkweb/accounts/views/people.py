"""The administrator's pages."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from linkweb.accounts import queries
from linkweb.accounts.actions import people as actions
from linkweb.accounts.actions.tokens import revoke_token
from linkweb.accounts.actions.totp import remove_totp
from linkweb.accounts.forms import InviteForm, RightsForm
from linkweb.accounts.models import User
from linkweb.common.forms import KeyForm
from linkweb.common.pages import refusals_as_messages, refusals_in


def people(request: HttpRequest) -> HttpResponse:
    queries.current_admin(request)
    form = InviteForm(request.POST or None)
    if form.is_valid():
        with refusals_in(form, "username"):
            path = actions.invite_user(**form.cleaned_data)
            show_invitation(request, form.cleaned_data["username"], path)
            return redirect("people")
    return render(request, "accounts/people.html", {"form": form, "people": queries.people()})


def person(request: HttpRequest, username: str) -> HttpResponse:
    user = queries.managed_person(request, username)
    if request.method == "POST":
        with refusals_as_messages(request):
            _change(request, user)
        return redirect("person", username)
    rights = {"admin": user.is_superuser, "creates_projects": user.creates_projects}
    context = {"person": user, "form": RightsForm(initial=rights), "tokens": user.tokens.all()}
    return render(request, "accounts/person.html", context)


def _change(request: HttpRequest, user: User) -> None:
    admin = queries.current_admin(request)
    match change := request.POST.get("form"):
        case "invite":
            show_invitation(request, user.username, actions.invite_again(user=user))
        case "on" | "off":
            actions.set_active(user=user, active=change == "on", by=admin)
        case "unlock":
            actions.unlock(user=user)
            messages.success(request, f"{user.username} can try again now.")
        case "remove-totp":
            remove_totp(user=user)
            messages.success(request, f"{user.username} can now log in without a code.")
        case "rights" if (rights := RightsForm(request.POST)).is_valid():
            actions.set_rights(user=user, **rights.cleaned_data, by=admin)
            messages.success(request, "The rights are saved.")
        case "revoke" if (token := KeyForm(request.POST)).is_valid():
            revoke_token(user=user, **token.cleaned_data)


def show_invitation(request: HttpRequest, username: str, path: str) -> None:
    url = request.build_absolute_uri(path)
    messages.success(request, f"Give {username} this address. It works once, for three days: {url}")
