"""Who may see a project. Every page and every call goes through here."""

from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from linkweb.accounts.queries import current_user
from linkweb.projects.models import Membership, Project


def own_memberships(request: HttpRequest) -> QuerySet[Membership]:
    memberships = Membership.objects.filter(user=current_user(request))
    related = memberships.select_related("user", "project")
    return related.order_by("-project__created_at")


def any_membership_in(request: HttpRequest, project_id: UUID) -> Membership:
    """The user's membership. An outsider gets 404, as if the project did not exist."""
    return get_object_or_404(own_memberships(request), project=project_id)


def membership_in(request: HttpRequest, project_id: UUID) -> Membership:
    """The membership of somebody who may see records. A reader is refused."""
    membership = any_membership_in(request, project_id)
    _refuse_reader(membership.role)
    return membership


def _refuse_reader(role: str) -> None:
    if role == Membership.Role.READER:
        raise PermissionDenied("A reader of this project sees only its releases and their reports.")


def role_in(request: HttpRequest, project_id: UUID) -> str:
    """As `membership_in`, but loading nothing: the desk asks at every key press."""
    own = Membership.objects.filter(user=current_user(request), project=project_id)
    for role in own.values_list("role", flat=True):
        _refuse_reader(role)
        return role
    raise Http404


def supervised_project(request: HttpRequest, project_id: UUID) -> Project:
    membership = membership_in(request, project_id)
    if not membership.supervises:
        raise PermissionDenied("Only a supervisor of this project may do that.")
    return membership.project


def projects_on(dataset_id: UUID) -> QuerySet[Project]:
    return Project.objects.filter(inputs__dataset=dataset_id)


def locked(project: Project) -> Project:
    """Lock the project and read it again. Leases, verdicts and rounds wait for this transaction."""
    return locked_by_id(project.pk)


def locked_by_id(project_id: UUID) -> Project:
    """Lock the project. Raise 404 if it was deleted while the lock was awaited."""
    return get_object_or_404(Project.objects.select_for_update(no_key=True), pk=project_id)
