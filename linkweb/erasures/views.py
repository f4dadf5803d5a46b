from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from linkweb.accounts.queries import current_user
from linkweb.common.forms import posted
from linkweb.common.pages import page_of, refusals_as_messages, refusals_in
from linkweb.erasures import actions
from linkweb.erasures.forms import ErasureForm
from linkweb.erasures.reach import projects_of, reach_of
from linkweb.projects.queries import supervised_project


def erasures(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project, user = supervised_project(request, project_id), current_user(request)
    form = ErasureForm(posted(request)[0], project)
    if form.is_valid():
        with refusals_in(form):
            asked = actions.ask_for_erasure(project=project, by=user, **form.cleaned_data)
            return redirect("erasure", project_id, asked.pk)
    shared = []
    for source in project.sources:
        reach = reach_of(source.dataset, user)
        others = projects_of(reach.lineages).exclude(pk=project.pk)
        if others or reach.copies_left:
            shared.append((source, reach, len(others), others.filter(memberships__user=user)))
    context = {"project": project, "form": form, "shared": shared}
    page = page_of(request, project.erasures.defer("order"))
    return render(request, "erasures/erasures.html", context | {"page": page})


def erasure(request: HttpRequest, project_id: UUID, item_id: UUID) -> HttpResponse:
    project = supervised_project(request, project_id)
    shown = get_object_or_404(project.erasures, pk=item_id)
    if request.method == "POST":
        with refusals_as_messages(request):
            actions.retry_erasure(erasure=shown)
        return redirect("erasure", project_id, item_id)
    source = next((each for each in project.sources if each.key == shown.source), None)
    context = {"project": project, "erasure": shown, "receipt": shown.receipt, "source": source}
    return render(request, "erasures/erasure.html", context | {"status": shown.status})
