from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from linkweb.accounts.models import User


def current_user(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def current_admin(request: HttpRequest) -> User:
    user = current_user(request)
    if not user.is_superuser:
        raise PermissionDenied("Only an administrator may do that.")
    return user
