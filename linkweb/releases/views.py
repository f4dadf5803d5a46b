from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from linkage_core.reading.sources import LETTERS
from linkweb.accounts.queries import current_user
from linkweb.common.pages import refusals_in
from linkweb.dashboards.queries import overview
from linkweb.projects.models import Membership
from linkweb.projects.queries import supervised_project
from linkweb.releases import actions, comparing, queries
from linkweb.releases.forms import SignOffForm
from linkweb.releases.open_points import open_points
from linkweb.releases.report import report_context
from linkweb.releases.serializers import EarlierSerializer
from linkweb.runs.queries import latest_round


def _frame(member: Membership) -> dict[str, Any]:
    return {"project": member.project, "is_reader": member.only_reads}


def releases(request: HttpRequest, project_id: UUID) -> HttpResponse:
    member = queries.release_reader(request, project_id)
    project, context = member.project, _frame(member)
    if request.method == "POST":
        supervised_project(request, project_id)
    if member.supervises and (round_ := latest_round(project)):
        form = SignOffForm(request.POST or None, project)
        if form.is_valid():
            with refusals_in(form):
                by = current_user(request)
                signed = actions.sign_off(project=project, by=by, **form.cleaned_data)
                return redirect("release", project_id, signed.pk)
        context |= {"form": form, "still_open": open_points(round_)}
        context["overview"] = overview(project, round_)
    context["releases"] = queries.releases_for(member)
    return render(request, "releases/releases.html", context)


def release(request: HttpRequest, project_id: UUID, item_id: UUID) -> HttpResponse:
    member = queries.release_reader(request, project_id)
    visible = queries.releases_for(member)
    shown = get_object_or_404(visible, pk=item_id)
    context = _frame(member) | {"release": shown}
    if shown.frozen:
        context |= report_context(shown)
        context["cohorts"] = zip(LETTERS, (x.label for x in shown.frozen.files), strict=False)
        context["others"] = visible.filter(contents__isnull=False).exclude(pk=item_id)
    return render(request, "releases/release.html", context)


def comparison(request: HttpRequest, project_id: UUID, item_id: UUID) -> HttpResponse:
    member = queries.release_reader(request, project_id)
    ready = queries.releases_for(member).filter(contents__isnull=False)
    if not (given := EarlierSerializer(data=request.GET)).is_valid():
        raise Http404("Choose a release to compare with.")
    both = [get_object_or_404(ready, pk=key) for key in (given.validated_data["since"], item_id)]
    before, after = both = sorted(both, key=lambda each: each.created_at)
    sources = zip(*(queries.contents_of(each).report.sources for each in both), strict=True)
    context = _frame(member) | {"before": before, "after": after, "both": both}
    context |= {"changes": comparing.compare(before, after), "sources": list(sources)}
    return render(request, "releases/comparison.html", context)


@require_POST
def delete(request: HttpRequest, project_id: UUID, item_id: UUID) -> HttpResponse:
    actions.delete_release(release=queries.supervised_release(request, project_id, item_id))
    return redirect("releases", project_id)
