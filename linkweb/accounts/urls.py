from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.urls import path
from django.views.i18n import set_language

from linkweb.accounts import api, views

urlpatterns = [
    path("login/", auth.LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("language/", login_not_required(set_language), name="language"),
    path("invitation/<str:uidb64>/<str:token>/", views.ChoosePassword.as_view(), name="invitation"),
    path("account/", views.account, name="account"),
    path("people/", views.people, name="people"),
    path("people/<str:username>/", views.change_person, name="change-person"),
    path("api/v1/account/password/", api.Password.as_view()),
    path("api/v1/account/tokens/", api.Tokens.as_view()),
    path("api/v1/account/tokens/<int:token_id>/", api.TokenDetail.as_view()),
    path("api/v1/people/", api.People.as_view()),
    path("api/v1/people/<str:username>/", api.Person.as_view()),
]
