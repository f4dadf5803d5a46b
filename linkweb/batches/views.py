from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from linkage_core.reading.limits import MOST_BYTES
from linkage_core.spec.letters import LETTERS
from linkweb.accounts.queries import current_user
from linkweb.batches import actions
from linkweb.batches.forms import MODES, BatchForm, BatchOptionsForm, NewSourceForm, RecordForm
from linkweb.batches.queries import (
    Found,
    batch_in,
    batches_of,
    changed_links,
    checkpoint_of,
    compared_columns,
    first_of_each_change,
    index_of,
)
from linkweb.common.forms import posted, submitted
from linkweb.common.pages import REFUSALS, is_shown, page_of, refusals_in
from linkweb.jobs.models import Job
from linkweb.projects.models import Project
from linkweb.projects.queries import supervised_project
from linkweb.runs.models import Fit
from linkweb.runs.queries import is_fitting, latest_round
from linkweb.workflow.actions.relinking import relink, relink_with_file

SHOWN_MATCHES = 10
SHOWN_LINKS = 50
SHOWN_RECORDS = 20


def _live(request: HttpRequest, template: str, jobs: list[Job], **context: Any) -> HttpResponse:
    version = " ".join(f"{job.pk}{job.state}{job.progress}" for job in jobs if job.is_active)
    if is_shown(request, version):
        return HttpResponse(status=204)
    return render(request, f"batches/{template}.html", context | {"live": version})


def batches(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = supervised_project(request, project_id)
    form = BatchForm(project, *posted(request))
    if form.is_valid():
        with refusals_in(form):
            sent, is_new = actions.send_batch(
                project=project,
                file=form.cleaned_data["file"],
                to=form.cleaned_data.get("to"),
                options=form.options(),
                preview=True,
                by=current_user(request),
            )
            if not is_new:
                messages.info(
                    request,
                    "This file was sent before, and is not applied again.",
                )
            return redirect("batch", project_id, sent.pk)
    page = page_of(request, batches_of(project))
    return _live(
        request,
        "batches",
        [each.job for each in page],
        project=project,
        is_fitted=project.rounds.exists(),
        form=form,
        page=page,
        rows=[(each, project.sources[LETTERS.index(each.to)]) for each in page],
        most_bytes=MOST_BYTES,
    )


def batch(request: HttpRequest, project_id: UUID, item_id: UUID) -> HttpResponse:
    project = supervised_project(request, project_id)
    sent = batch_in(project, item_id)
    form = BatchOptionsForm(submitted(request, "retry"), options=sent.terms)
    try:
        if submitted(request, "remove"):
            actions.remove_batch(batch=sent)
            messages.success(request, f"{sent.name} is removed. The project is as it was.")
            return redirect("batches", project_id)
        if submitted(request, "apply"):
            actions.apply_batch(batch=sent, previewed_on=request.POST.get("previewed_on"))
        elif submitted(request, "take-back"):
            actions.take_back_batch(batch=sent)
        elif form.is_valid():
            actions.retry_batch(batch=sent, options=form.options(), preview=True)
        if request.method == "POST" and not form.errors:
            return redirect("batch", project_id, item_id)
    except REFUSALS as error:
        messages.error(request, str(error))
        return redirect("batch", project_id, item_id)
    source = project.sources[LETTERS.index(sent.to)]
    return _live(
        request,
        "batch",
        [sent.job],
        project=project,
        batch=sent,
        source=source,
        # As pairs, since a template would take a column named "items" for the method.
        by_column=(sent.changes or (sent.preview or {}).get("counts", {}))
        .get("by_column", {})
        .items(),
        mode=MODES[sent.mode],
        previewed=first_of_each_change(sent, SHOWN_RECORDS),
        links=changed_links(sent, SHOWN_LINKS),
        can_go_back=checkpoint_of(sent) is not None,
        form=form,
    )


def full_refit(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = supervised_project(request, project_id)
    form = NewSourceForm(submitted(request, "source"), request.FILES or None)
    try:
        if submitted(request, "relink"):
            relink(project=project)
            return redirect("dashboard", project_id)
        if form.is_valid():
            relink_with_file(project=project, by=current_user(request), **form.cleaned_data)
            return redirect("dashboard", project_id)
    except REFUSALS as error:
        messages.error(request, str(error))
    context = {
        "project": project,
        "is_fitted": project.rounds.exists(),
        "is_fitting": is_fitting(project),
        "form": form,
        "most_bytes": MOST_BYTES,
    }
    return render(request, "batches/relink.html", context)


def search(request: HttpRequest, project_id: UUID) -> HttpResponse:
    """The record is posted, so that its values stay out of addresses and logs."""
    project = supervised_project(request, project_id)
    if (round_ := latest_round(project)) is None:
        return render(request, "batches/search.html", {"project": project})
    index = index_of(round_.fit)
    if index is None or submitted(request, "retry"):
        index = actions.ask_for_index(fit=round_.fit, again=True)
    side = next((at for at, x in enumerate(project.sources) if x.key == request.GET.get("as")), 0)
    form = RecordForm(submitted(request, "search"), compared_columns(project, round_.fit, side))
    context: dict[str, Any] = {
        "project": project,
        "index": index,
        "form": form,
        "source": project.sources[side],
    }
    if index.file and form.is_valid():
        with refusals_in(form):
            wanted = {"record": form.record(), "written_as": LETTERS[side], "limit": SHOWN_MATCHES}
            found = actions.look_for(project=project, round_=round_, index=index, **wanted)
            best_first = dict.fromkeys(
                [*(match.file for match in found.matches), *LETTERS[: len(project.datasets)]]
            )
            context["files"] = [
                _table(project, round_.fit, LETTERS.index(file), found.matches)
                for file in best_first
            ]
    return _live(request, "search", [index.job], **context)


def _table(project: Project, fit: Fit, side: int, matches: list[Found]) -> tuple[Any, ...]:
    """A file, its columns, and its matches, each cell with its level if that is not agreement."""
    spec, columns = fit.completed_spec, compared_columns(project, fit, side)
    sources = {field.name: field.columns(side) + field.also(side) for field in spec.fields}
    shown_by = {name: c.name for c in reversed(spec.comparisons) for name in sources[c.field]}
    rows = []
    for match in matches:
        if match.file == LETTERS[side]:
            levels = [match.levels.get(shown_by.get(name, ""), "missing") for name in columns]
            odd = ["" if level.startswith(("exact", "missing")) else level for level in levels]
            rows.append((match, list(zip(map(match.values.get, columns), odd, strict=True))))
    return project.sources[side], columns, rows
