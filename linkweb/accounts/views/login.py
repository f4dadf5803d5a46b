"""Every way in ends in `admit`, so none can skip the second step."""

import time
from typing import Any

from django.contrib import messages
from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from linkweb.accounts import sessions
from linkweb.accounts.actions.totp import check_code
from linkweb.accounts.forms import CodeForm
from linkweb.accounts.models import User
from linkweb.accounts.queries import has_totp
from linkweb.common.pages import refusals_in

CODE_SECONDS = 300


def next_page(request: HttpRequest) -> str:
    """Where the person was going, if it is on this site."""
    asked = request.POST.get("next") or request.GET.get("next", "")
    return asked if asked.startswith("/") and url_has_allowed_host_and_scheme(asked, None) else "/"


def admit(request: HttpRequest, user: User, destination: str) -> HttpResponse:
    if not has_totp(user):
        sessions.begin(request, user)
        return redirect(destination)
    request.session.cycle_key()
    request.session["awaiting_code"] = {
        "user": user.pk,
        "hash": user.get_session_auth_hash(),
        "until": time.time() + CODE_SECONDS,
        "next": destination,
    }
    return redirect("login-code")


class Login(auth.LoginView):
    template_name = "accounts/login.html"

    def form_valid(self, form: Any) -> HttpResponse:
        return admit(self.request, form.get_user(), next_page(self.request))


@login_not_required
def code(request: HttpRequest) -> HttpResponse:
    if not (waiting := request.session.get("awaiting_code")):
        return redirect("login")
    user = User.objects.get(pk=waiting["user"])
    if time.time() > waiting["until"] or user.get_session_auth_hash() != waiting["hash"]:
        del request.session["awaiting_code"]
        messages.error(request, _("That took too long. Log in again."))
        return auth.redirect_to_login(waiting["next"])
    form = CodeForm(request.POST or None)
    if form.is_valid():
        with refusals_in(form, "code"):
            check_code(user=user, **form.cleaned_data)
            del request.session["awaiting_code"]
            sessions.begin(request, user)
            return redirect(waiting["next"])
    return render(request, "accounts/code.html", {"form": form})


@login_not_required
@require_http_methods(["GET", "POST"])
def session(request: HttpRequest) -> HttpResponse:
    """GET asks how long the session has left. POST says that its owner has pressed a key."""
    user = request.user
    if not user.is_authenticated or sessions.is_anothers_page(request, user.get_username()):
        return JsonResponse({"seconds": 0}, status=401)
    if request.method == "POST":
        sessions.keep_alive(request)
    return JsonResponse({"seconds": sessions.seconds_left(request)})
