"""The provider of single sign-on, through Authlib. Nothing else contacts an outside host."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from linkage_core import InputError

logger = logging.getLogger(__name__)


def authorization_url(request: HttpRequest, *, state: str, ask_again: bool) -> str:
    """With `ask_again`, the provider is told not to rely on a session that it already has."""
    back = request.build_absolute_uri(reverse("sso-done"))
    prompt = {"prompt": "login"} if ask_again else {}
    with _provider() as provider:
        return str(provider.authorize_redirect(request, back, state=state, **prompt).url)


def verified_subject(request: HttpRequest) -> str:
    """Whom the provider vouches for, in an ID token whose signature and claims are checked."""
    with _provider() as provider:
        token = provider.authorize_access_token(request)
        if not token.get("id_token"):
            raise ValueError("it sent no ID token")
        return str(token["userinfo"]["sub"])


@contextmanager
def _provider() -> Iterator[Any]:
    # Imported here, so that workers and installations without a provider never load them.
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.django_client import OAuth
    from joserfc.errors import JoseError

    try:
        yield OAuth().register(
            "sso",
            client_id=settings.OIDC_CLIENT_ID,
            client_secret=settings.OIDC_SECRET,
            server_metadata_url=(
                f"{settings.OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration"
            ),
            client_kwargs={
                "scope": "openid",
                "code_challenge_method": "S256",
                "default_timeout": 10,
            },
        )
    except (AuthlibBaseError, JoseError, OSError, ValueError) as error:
        logger.warning("Single sign-on failed: %.300r", error)
        text = _("Single sign-on did not succeed. Try again, or ask an administrator.")
        raise InputError(text) from error
