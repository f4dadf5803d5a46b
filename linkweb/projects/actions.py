from django.db import transaction
from django.http import Http404

from linkage_core import InputError
from linkage_core.spec.letters import LETTERS
from linkweb.accounts.actions.people import end_sessions, invite_again, invite_user
from linkweb.accounts.models import User
from linkweb.accounts.queries import find_user
from linkweb.datasets.models import Dataset
from linkweb.projects.models import Membership, Project
from linkweb.projects.queries import locked


def check_new_source(project: Project, dataset: Dataset) -> None:
    if len(project.datasets) == len(LETTERS):
        raise InputError(f"A project has at most {len(LETTERS)} files.")
    if dataset in project.datasets:
        raise InputError(
            f"Two of the datasets are the same, {dataset.name}. To deduplicate it, give it alone."
        )


def append_source(*, project: Project, dataset: Dataset, label: str = "") -> None:
    """Make the dataset the project's next source. Needs the lock, and leaves any fit as it is."""
    check_new_source(project, dataset)
    position = len(project.datasets)
    project.inputs.create(position=position, dataset=dataset)
    project.datasets = [*project.datasets, dataset]
    project.labels = [*(project.labels + [""] * position)[:position], label]
    project.save(update_fields=["labels"])


def replace_source(*, project: Project, source: int, dataset: Dataset) -> None:
    """Give a source another dataset. Needs the lock, and leaves any fit as it is."""
    project.inputs.filter(position=source).update(dataset=dataset)
    project.datasets = [dataset if at == source else d for at, d in enumerate(project.datasets)]


@transaction.atomic
def set_member(*, project: Project, username: str, role: str) -> Membership:
    user = find_user(User.objects.filter(is_active=True), username)
    if user is None:
        raise InputError(
            f'There is no user "{username}". Check the spelling, or have the account created.'
        )
    membership, _ = locked(project).memberships.update_or_create(user=user, defaults={"role": role})
    _require_supervisor(project)
    return membership


@transaction.atomic
def invite_member(*, project: Project, username: str, role: str) -> tuple[Membership, str]:
    """Add a member with a new account. Also return the path where they choose a password."""
    path = invite_user(username=username)
    member = set_member(project=project, username=username, role=role)
    member.created_account = True
    member.save(update_fields=["created_account"])
    return member, path


@transaction.atomic
def reinvite_member(*, project: Project, username: str, by: User) -> tuple[Membership, str]:
    """A new invitation, which ends the earlier ones.

    Whoever holds it can take over the account, so that must give the supervisor nothing new.
    """
    user = find_user(User.objects.filter(memberships__project=locked(project)), username)
    if user is None:
        raise Http404
    member = project.memberships.get(user=user)
    if not member.is_invited:
        raise InputError(
            f"{user.username} has taken over the account already. Ask an administrator."
        )
    supervised = by.memberships.filter(role=Membership.Role.SUPERVISOR).values("project")
    reaches_further = user.may_create_projects or user.memberships.exclude(project__in=supervised)
    if reaches_further or not member.created_account:
        raise InputError(
            f"The account {user.username} is not this project’s alone. An administrator can "
            "issue a new invitation."
        )
    end_sessions(user=user)
    return member, invite_again(user=user)


@transaction.atomic
def remove_member(*, project: Project, username: str) -> None:
    """Take a member off the project. Their verdicts stay."""
    user = find_user(User.objects.filter(memberships__project=locked(project)), username)
    project.memberships.filter(user=user).delete()
    _require_supervisor(project)


def _require_supervisor(project: Project) -> None:
    if not project.memberships.filter(role=Membership.Role.SUPERVISOR).exists():
        raise InputError("A project needs a supervisor. Add another one first.")
