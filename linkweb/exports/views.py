from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from rest_framework.exceptions import APIException

from linkage_core import InputError
from linkweb.exports.queries import is_streamed, question_for
from linkweb.jobs.models import Job
from linkweb.projects.queries import supervised_project
from linkweb.runs import replies
from linkweb.runs.inquiries import Pending
from linkweb.runs.queries import latest_round


def exports(request: HttpRequest, project_id: UUID) -> HttpResponse:
    """With ?file=records.xlsx it leads to that file, by way of a progress bar if need be."""
    project = supervised_project(request, project_id)
    round_, name = latest_round(project), request.GET.get("file", "")
    context: dict[str, Any] = {"project": project, "round": round_, "name": name}
    if round_ and name:
        table, _, suffix = name.partition(".")
        question = question_for(project, table, suffix)
        if is_streamed(table, suffix):
            return redirect(f"export-{table}" + f"-{suffix}" * (suffix != "csv"), project_id)
        try:
            inquiry = replies.for_page(request, round_, Job.Kind.EXPORT, question)
            if "inquiry" not in request.GET:
                return redirect(replies.address_of(inquiry))
            context |= {"ready": inquiry, "address": replies.address_of(inquiry)}
        except Pending as pending:
            if response := replies.go_and_wait(request, pending):
                return response
            context["awaited"] = pending.job
        except (InputError, APIException) as error:
            context["problem"] = str(error)
    return render(request, "exports/exports.html", context)
