from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from linkweb.accounts.queries import current_creator, current_user
from linkweb.accounts.views.people import show_invitation
from linkweb.common.pages import refusals_as_messages, refusals_in
from linkweb.projects import actions
from linkweb.projects.forms import MemberForm
from linkweb.projects.queries import supervised_project


def team(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project, form = supervised_project(request, project_id), MemberForm(request.POST or None)
    if not current_user(request).may_create_projects:
        del form.fields["create_account"]
    if form.is_valid():
        with refusals_in(form, "username"):
            if form.cleaned_data.pop("create_account", False):
                member, path = actions.invite_member(project=project, **form.cleaned_data)
                show_invitation(request, member.user.username, path)
            else:
                member = actions.set_member(project=project, **form.cleaned_data)
            if member.user == request.user and not member.supervises:
                return redirect("home")
            return redirect("team", project_id)
    members = project.memberships.select_related("user")
    return render(
        request, "projects/team.html", {"project": project, "form": form, "members": members}
    )


@require_POST
def reinvite(request: HttpRequest, project_id: UUID, username: str) -> HttpResponse:
    project, by = supervised_project(request, project_id), current_creator(request)
    with refusals_as_messages(request):
        member, path = actions.reinvite_member(project=project, username=username, by=by)
        show_invitation(request, member.user.username, path)
    return redirect("team", project_id)


@require_POST
def remove_member(request: HttpRequest, project_id: UUID, username: str) -> HttpResponse:
    with refusals_as_messages(request):
        actions.remove_member(project=supervised_project(request, project_id), username=username)
    return (
        redirect("home")
        if username == request.user.get_username()
        else redirect("team", project_id)
    )
