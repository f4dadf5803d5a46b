"""Single sign-on. An identity reaches only the account whose owner connected it.

Names and e-mail addresses are not even asked for, and no account is created here.
"""

import secrets
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from linkage_core import InputError
from linkweb.accounts import oidc
from linkweb.accounts.actions import credentials
from linkweb.accounts.invitations import invitations
from linkweb.accounts.models import User
from linkweb.accounts.signals import announce
from linkweb.accounts.views.login import admit, next_page


@login_not_required
@require_POST
def start(request: HttpRequest) -> HttpResponse:
    return to_provider(request, next_page(request))


def to_provider(
    request: HttpRequest, destination: str, *, connecting: User | None = None, invited: bool = False
) -> HttpResponse:
    if not settings.OIDC_ISSUER:
        raise Http404
    errand = {"state": secrets.token_urlsafe(), "next": destination, "invited": invited}
    if connecting:
        errand |= {"user": connecting.pk, "claim": invitations.make_token(connecting)}
    try:
        url = oidc.authorization_url(
            request,
            state=str(errand["state"]),
            ask_again=bool(connecting) or request.user.is_authenticated,
        )
    except InputError as error:
        return _refuse(request, error, errand)
    request.session["sso"] = errand
    # A page and not a redirect, since the Content-Security-Policy lets no form lead elsewhere.
    return render(request, "accounts/to_provider.html", {"url": url})


@login_not_required
@require_GET
def done(request: HttpRequest) -> HttpResponse:
    errand = request.session.get("sso")
    if not errand or errand["state"] != request.GET.get("state"):
        return redirect("login")
    del request.session["sso"]
    try:
        subject = oidc.verified_subject(request)
        user = _connect(errand, subject) if "user" in errand else _owner_of(subject)
    except InputError as error:
        announce("sso_refused", None)
        return _refuse(request, error, errand)
    if "user" in errand and not errand["invited"]:
        request.user = user
        update_session_auth_hash(request, user)
        messages.success(request, _("From now on you log in by single sign-on."))
        return redirect(errand["next"])
    return admit(request, user, errand["next"])


def _owner_of(subject: str) -> User:
    users = User.objects.filter(is_active=True, sso_issuer=settings.OIDC_ISSUER)
    if user := users.filter(sso_subject=subject).first():
        return user
    raise InputError(
        _(
            "No account here belongs to that identity. Ask for an invitation, or log in with your "
            "password and switch to single sign-on on your account page."
        )
    )


def _connect(errand: dict[str, Any], subject: str) -> User:
    user = User.objects.get(pk=errand["user"])
    if not invitations.check_token(user, errand["claim"]):
        raise InputError(_("That took too long. Log in again."))
    connect = credentials.accept_invitation if errand["invited"] else credentials.connect_sso
    connect(user=user, subject=subject)
    return user


def _refuse(request: HttpRequest, error: InputError, errand: dict[str, Any]) -> HttpResponse:
    messages.error(request, str(error))
    if request.user.is_authenticated:
        return redirect("account")
    return redirect_to_login(errand["next"])
