"""The page on which the linking method is chosen."""

from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from linkage_core import InputError
from linkweb.common.pages import refusals_in
from linkweb.projects.models import Project
from linkweb.projects.queries import own_memberships, supervised_project
from linkweb.runs.queries import latest_round
from linkweb.workflow import actions
from linkweb.workflow.forms.method import MethodForm, SourceForm
from linkweb.workflow.queries import completed_spec, is_held, method_figures, method_settings


def method(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = supervised_project(request, project_id)
    form = MethodForm(request.POST or None, method_settings(project), files=len(project.datasets))
    if form.is_valid():
        with refusals_in(form):
            actions.set_method(project=project, **form.cleaned_data)
            return _saved(request, project)
    round_ = latest_round(project)
    others = own_memberships(request).exclude(project=project).filter(project__rounds__number=0)
    context = {
        "project": project,
        "form": form,
        "is_held": is_held(project),
        "spec": completed_spec(project),
        "figures": round_ and method_figures(round_),
        "sources": [member.project for member in others if member.supervises],
    }
    return render(request, "workflow/method.html", context)


@require_POST
def reuse(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project, form = supervised_project(request, project_id), SourceForm(request.POST)
    if not form.is_valid():
        raise Http404
    source = supervised_project(request, form.cleaned_data["project"])
    try:
        actions.reuse_weights(project=project, source=source)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("method", project_id)
    return _saved(request, project)


def _saved(request: HttpRequest, project: Project) -> HttpResponse:
    messages.success(request, "The method is saved.")
    return redirect("setup-comparisons" if is_held(project) else "dashboard", project.pk)
