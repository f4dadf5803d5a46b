from functools import partial
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from linkage_core.exporting.best_records import paired_columns
from linkweb.common.rest import valid
from linkweb.exports.actions import Behind, round_holding
from linkweb.exports.columns import wanted_columns
from linkweb.exports.queries import awaited_purposes, is_streamed, question_for, record_columns
from linkweb.exports.serializers import UpToSerializer
from linkweb.exports.under_way import cancel_export, exports_under_way
from linkweb.jobs.models import Job
from linkweb.projects.queries import supervised_project
from linkweb.review.queries.queue import count_waiting
from linkweb.runs import replies
from linkweb.runs.models import Round
from linkweb.runs.queries import latest_round
from linkweb.runs.worker_queries import Expired
from linkweb.verdicts.queries import REAL_WORK, newest_verdict


def exports(request: HttpRequest, project_id: UUID) -> HttpResponse:
    """With ?file=records.xlsx it leads to that file, by way of a progress bar if need be."""
    project = supervised_project(request, project_id)
    round_, name = latest_round(project), request.GET.get("file", "")
    context: dict[str, Any] = {"project": project, "round": round_, "name": name}
    if round_ and name:
        fill = partial(_lead_to_file, request, round_, context)
        if response := replies.fill_or_wait(request, context, fill):
            return response
    if round_:
        context["link_columns"], context["value_columns"] = record_columns(round_)
        columns = [dataset.columns for dataset in project.datasets]
        context["paired_columns"] = paired_columns(round_.completed_spec.fields, columns)
        context["under_way"] = exports_under_way(project)
        context["waiting"] = count_waiting(project)
        context["is_behind"] = newest_verdict(project, REAL_WORK) > round_.last_verdict
    return render(request, "exports/exports.html", context)


@require_POST
def cancel(request: HttpRequest, project_id: UUID, item_id: UUID) -> HttpResponse:
    project = supervised_project(request, project_id)
    try:
        cancel_export(project=project, key=item_id)
    except Expired:
        raise Http404 from None
    messages.success(request, "The export was cancelled.")
    return redirect("exports", project_id)


def _lead_to_file(
    request: HttpRequest, round_: Round, context: dict[str, Any]
) -> HttpResponse | None:
    """A page that has shown progress stays, and starts the download itself."""
    project, (table, _, suffix) = round_.project, context["name"].partition(".")
    columns, given = wanted_columns(request.GET), valid(UpToSerializer, request.GET)
    question = question_for(project, table, suffix, columns, request.GET)
    has_waited = given["up_to"] is not None or "query" in request.GET
    try:
        if "query" not in request.GET:
            seconds = 0 if has_waited else replies.PAGE_SECONDS
            purposes = awaited_purposes(table)
            round_ = round_holding(project=project, purposes=purposes, seconds=seconds, **given)
    except Behind as behind:
        return replies.wait_at(request, context, behind.job, up_to=str(behind.up_to))
    if is_streamed(table, suffix):
        parameters = urlencode({"up_to": ["0"], "columns": columns}, doseq=True)
        address = reverse(f"export-{table}-{suffix}", args=[project.pk]) + f"?{parameters}"
    else:
        query = replies.for_page(request, round_, Job.Kind.EXPORT, question)
        address, round_ = replies.address_of(query), query.round
    if not has_waited:
        return redirect(address)
    context |= {"ready": round_, "address": address}
    return None
