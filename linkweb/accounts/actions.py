import secrets

from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.tokens import default_token_generator
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode
from django.utils.translation import gettext as _

from linkage_core import InputError
from linkweb.accounts.models import ApiToken, User


def add_user(*, username: str, password: str | None, admin: bool = False) -> User:
    """Without a password the user can work only through a token."""
    user = User(username=username, is_superuser=admin)
    if password is not None:
        validate_password(password, user)
    user.set_password(password)
    user.full_clean()
    user.save()
    return user


def issue_token(*, user: User, name: str = "") -> str:
    """The secret is shown once; only its digest is kept."""
    secret = secrets.token_hex(24)
    ApiToken.objects.create(user=user, name=name, digest=ApiToken.digest_of(secret))
    return secret


def revoke_token(*, user: User, key: int) -> None:
    user.tokens.filter(pk=key).delete()


def revoke_every_token(*, user: User) -> None:
    """The account changes hands. Whoever held it, such as its inviter, must keep no way in."""
    user.tokens.all().delete()


def change_password(*, user: User, old: str, new: str) -> None:
    """Their other sessions end. Their tokens stay."""
    if not user.check_password(old):
        raise InputError(_("The current password is not right."))
    try:
        validate_password(new, user)
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from error
    user.set_password(new)
    user.save(update_fields=["password"])


def invite_user(*, username: str) -> str:
    """A new account without a password. Returns the path at which its owner chooses one."""
    if User.objects.filter(username__iexact=username).exists():
        raise InputError(f'The name "{username}" is taken. Choose another for a new account.')
    try:
        return password_path(user=add_user(username=username, password=None))
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from error


def password_path(*, user: User) -> str:
    """It works once, and for three days."""
    key = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("invitation", args=[key, default_token_generator.make_token(user)])


def set_active(*, user: User, active: bool, by: User) -> None:
    """An inactive user can use neither a password nor a token. Their verdicts stay."""
    if user == by:
        raise InputError("You cannot switch off your own account. Ask another administrator.")
    user.is_active = active
    user.save(update_fields=["is_active"])
