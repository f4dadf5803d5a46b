"""API tokens."""

import secrets
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import DatabaseError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from linkage_core import InputError
from linkweb.accounts.models import ApiToken, User, digest_of
from linkweb.accounts.signals import announce


@transaction.atomic
def issue_token(*, user: User, name: str = "", days: int | None = None) -> str:
    """The secret is shown once; only its digest is kept."""
    days = settings.TOKEN_DAYS if days is None else days
    if not 1 <= days <= settings.TOKEN_DAYS:
        raise InputError(f"A token can last from 1 to {settings.TOKEN_DAYS} days, not {days}.")
    secret, end = secrets.token_hex(24), timezone.now() + timedelta(days=days)
    token = user.tokens.create(name=name, digest=digest_of(secret), expires_at=end)
    announce("token_created", user, token=token.pk, days=days)
    return secret


def revoke_token(*, user: User, key: int) -> None:
    _revoke(user, user.tokens.filter(pk=key))


def revoke_every_token(*, user: User) -> None:
    _revoke(user, user.tokens.all())


@transaction.atomic
def _revoke(user: User, tokens: QuerySet[ApiToken]) -> None:
    for token in tokens:
        announce("token_revoked", user, token=token.pk)
        token.delete()


def note_use(*, token: ApiToken) -> None:
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > timedelta(hours=1):
        # A full disk must not stop people from reading.
        with suppress(DatabaseError):
            ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
