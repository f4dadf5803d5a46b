from functools import partial
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from linkweb.exports.queries import is_streamed, question_for
from linkweb.jobs.models import Job
from linkweb.projects.queries import supervised_project
from linkweb.runs import replies
from linkweb.runs.models import Round
from linkweb.runs.queries import latest_round


def exports(request: HttpRequest, project_id: UUID) -> HttpResponse:
    """With ?file=records.xlsx it leads to that file, by way of a progress bar if need be."""
    project = supervised_project(request, project_id)
    round_, name = latest_round(project), request.GET.get("file", "")
    context: dict[str, Any] = {"project": project, "round": round_, "name": name}
    if round_ and name:
        fill = partial(_lead_to_file, request, round_, context)
        if response := replies.fill_or_wait(request, context, fill):
            return response
    return render(request, "exports/exports.html", context)


def _lead_to_file(
    request: HttpRequest, round_: Round, context: dict[str, Any]
) -> HttpResponse | None:
    table, _, suffix = context["name"].partition(".")
    question = question_for(round_.project, table, suffix)
    if is_streamed(table, suffix):
        return redirect(f"export-{table}-{suffix}", round_.project_id)
    inquiry = replies.for_page(request, round_, Job.Kind.EXPORT, question)
    if "inquiry" not in request.GET:
        return redirect(replies.address_of(inquiry))
    context |= {"ready": inquiry, "address": replies.address_of(inquiry)}
    return None
