"""The address at which a person takes over an account. It works once, and for three days."""

from typing import Any

from django.contrib.auth.tokens import PasswordResetTokenGenerator


class Invitations(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{super()._make_hash_value(user, timestamp)} {user.generation}"


invitations = Invitations()
