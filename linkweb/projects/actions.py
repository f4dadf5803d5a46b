from django.db import transaction

from linkage_core import InputError
from linkweb.accounts.actions.people import invite_user
from linkweb.accounts.models import User
from linkweb.projects.models import Membership, Project
from linkweb.projects.queries import locked


@transaction.atomic
def set_member(*, project: Project, username: str, role: str) -> Membership:
    user = User.objects.filter(username=username, is_active=True).first()
    if user is None:
        raise InputError(
            f'There is no user "{username}". Check the spelling, or have the account created.'
        )
    membership, _ = locked(project).memberships.update_or_create(user=user, defaults={"role": role})
    _require_supervisor(project)
    return membership


@transaction.atomic
def invite_member(*, project: Project, username: str, role: str) -> tuple[Membership, str]:
    """With a new account. Also returns the path at which they choose their password."""
    path = invite_user(username=username)
    return set_member(project=project, username=username, role=role), path


@transaction.atomic
def remove_member(*, project: Project, username: str) -> None:
    """Their verdicts stay."""
    locked(project).memberships.filter(user__username=username).delete()
    _require_supervisor(project)


def _require_supervisor(project: Project) -> None:
    if not project.memberships.filter(role=Membership.Role.SUPERVISOR).exists():
        raise InputError("A project needs a supervisor. Add another one first.")
