from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.views import PasswordResetConfirmView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from linkage_core import InputError
from linkweb.accounts import actions
from linkweb.accounts.forms import InviteForm, PasswordForm, TokenForm
from linkweb.accounts.models import User
from linkweb.accounts.queries import current_admin, current_user
from linkweb.forms import KeyForm, submitted


def account(request: HttpRequest) -> HttpResponse:
    user, secret = current_user(request), None
    password, token = (
        PasswordForm(submitted(request, "password")),
        TokenForm(submitted(request, "token")),
    )
    if password.is_valid():
        try:
            given = password.cleaned_data
            actions.change_password(user=user, old=given["old"], new=given["new"])
        except InputError as error:
            password.add_error(None, str(error))
        else:
            update_session_auth_hash(request, user)
            messages.success(request, _("Your password is changed."))
            return redirect("account")
    if (revoke := KeyForm(submitted(request, "revoke"))).is_valid():
        actions.revoke_token(user=user, **revoke.cleaned_data)
        return redirect("account")
    if token.is_valid():
        # Shown in this answer alone: a redirect would have to store the secret on its way.
        secret, token = actions.issue_token(user=user, **token.cleaned_data), TokenForm()
    context = {"password": password, "token": token, "secret": secret, "tokens": user.tokens.all()}
    return render(request, "accounts/account.html", context)


class ChoosePassword(PasswordResetConfirmView):
    template_name = "accounts/invitation.html"
    post_reset_login = True
    success_url = reverse_lazy("home")

    def form_valid(self, form: Any) -> HttpResponse:
        actions.revoke_every_token(user=form.user)
        return super().form_valid(form)


def people(request: HttpRequest) -> HttpResponse:
    current_admin(request)
    form = InviteForm(request.POST or None)
    if form.is_valid():
        try:
            path = actions.invite_user(**form.cleaned_data)
            show_invitation(request, form.cleaned_data["username"], path)
            return redirect("people")
        except InputError as error:
            form.add_error("username", str(error))
    context = {"form": form, "people": User.objects.order_by("username")}
    return render(request, "accounts/people.html", context)


@require_POST
def change_person(request: HttpRequest, username: str) -> HttpResponse:
    admin, user = current_admin(request), get_object_or_404(User, username=username)
    try:
        if (change := request.POST.get("change")) == "password":
            show_invitation(request, username, actions.password_path(user=user))
        elif change in ("on", "off"):
            actions.set_active(user=user, active=change == "on", by=admin)
    except InputError as error:
        messages.error(request, str(error))
    return redirect("people")


def show_invitation(request: HttpRequest, username: str, path: str) -> None:
    text = _(
        "Give %(name)s this address to choose a password. It works once, for three days: %(url)s"
    )
    messages.success(request, text % {"name": username, "url": request.build_absolute_uri(path)})
