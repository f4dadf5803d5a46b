from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from linkage_core.quality.margins import LARGEST_AUDIT
from linkweb.accounts.queries import current_user
from linkweb.common.pages import refusals_as_messages
from linkweb.projects.queries import supervised_project
from linkweb.quality import actions
from linkweb.quality.serializers import SizeSerializer


@require_POST
def enlarge_audit(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project, form = supervised_project(request, project_id), SizeSerializer(data=request.POST)
    if not form.is_valid():
        messages.error(request, f"Give the number of tasks to add, from 1 to {LARGEST_AUDIT:,}.")
    elif project.rounds.exists():
        with refusals_as_messages(request):
            actions.enlarge_audit(project=project, **form.validated_data, by=current_user(request))
            messages.success(request, "The tasks are being drawn, and will join the clerks’ queue.")
    return redirect("error-rates", project_id)


@require_POST
def stop_audit(request: HttpRequest, project_id: UUID) -> HttpResponse:
    actions.stop_audit(project=supervised_project(request, project_id))
    return redirect("error-rates", project_id)
