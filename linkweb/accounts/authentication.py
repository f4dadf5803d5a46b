"""Who is calling the REST API."""

from typing import Any

from drf_spectacular.authentication import SessionScheme
from rest_framework import authentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.request import Request

from linkweb.accounts.actions.tokens import note_use
from linkweb.accounts.models import ApiToken, User, digest_of
from linkweb.accounts.queries import owes_totp
from linkweb.accounts.sessions import is_anothers_page


class TokenAuthentication(authentication.TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        tokens = ApiToken.objects.select_related("user").filter(user__is_active=True)
        token = tokens.filter(digest=digest_of(key)).first()
        if token is None:
            raise AuthenticationFailed("The token is not valid.")
        if token.has_expired:
            raise AuthenticationFailed("The token has expired. Make another on your account page.")
        note_use(token=token)
        return token.user, token


class SessionAuthentication(authentication.SessionAuthentication):
    """Whatever logging in again would cure is 401, so that the desk can take 403 as final."""

    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        try:
            found = super().authenticate(request)
        except PermissionDenied as error:
            raise AuthenticationFailed(error.detail) from error
        if found is None:
            return None
        user = found[0]
        if is_anothers_page(request, user.username):
            raise AuthenticationFailed("Somebody else has logged in at this browser.")
        if owes_totp(user):
            raise AuthenticationFailed("Set up two-step login first, on your account page.")
        return found


class OwnSessionScheme(SessionScheme):
    target_class = "linkweb.accounts.authentication.SessionAuthentication"
