from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from linkweb.projects.queries import membership_in


def desk(request: HttpRequest, project_id: UUID) -> HttpResponse:
    membership = membership_in(request, project_id)
    project = membership.project
    answered = project.verdicts.filter(by=membership.user).count()
    context = {"project": project, "is_clerk": not membership.supervises, "answered": answered}
    return render(request, "review/desk.html", context)
