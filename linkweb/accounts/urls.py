from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path
from django.views.i18n import set_language

from linkweb.accounts import api
from linkweb.accounts.views import account, login, people, sso

PERSON = "api/v1/people/<str:username>"

urlpatterns = [
    path("login/", login.Login.as_view(), name="login"),
    path("login/code/", login.code, name="login-code"),
    path("login/sso/", sso.start, name="sso"),
    path("login/sso/done/", sso.done, name="sso-done"),
    path("logout/", login_not_required(LogoutView.as_view()), name="logout"),
    path("session/", login.session, name="session"),
    path("language/", login_not_required(set_language), name="language"),
    path("invitation/<str:uidb64>/<str:token>/", account.Invitation.as_view(), name="invitation"),
    path("account/", account.account, name="account"),
    path("account/two-step/", account.two_step, name="two-step"),
    path("people/", people.people, name="people"),
    path("people/<str:username>/", people.person, name="person"),
    path("api/v1/account/password/", api.Password.as_view()),
    path("api/v1/account/tokens/", api.Tokens.as_view()),
    path("api/v1/account/tokens/<int:token_id>/", api.TokenDetail.as_view()),
    path("api/v1/people/", api.People.as_view()),
    path(f"{PERSON}/", api.Person.as_view()),
    path(f"{PERSON}/tokens/", api.PersonTokens.as_view()),
    path(f"{PERSON}/tokens/<int:token_id>/", api.PersonTokenDetail.as_view()),
]
