import secrets

from django.contrib.auth.password_validation import validate_password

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


def issue_token(*, user: User) -> str:
    """The secret is shown once; only its digest is kept."""
    secret = secrets.token_hex(24)
    ApiToken.objects.create(user=user, digest=ApiToken.digest_of(secret))
    return secret
