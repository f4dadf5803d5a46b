from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from linkweb.projects.queries import supervised_project
from linkweb.runs.queries import latest_round


def exports(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = supervised_project(request, project_id)
    return render(
        request, "exports/exports.html", {"project": project, "round": latest_round(project)}
    )
