"""The supervisor's pages about verdicts, and about one pair."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from linkage_core import InputError
from linkweb.accounts.queries import current_user
from linkweb.forms import submitted
from linkweb.projects.queries import supervised_project
from linkweb.review.actions import importing, supervising
from linkweb.review.forms import (
    HistoryFilterForm,
    KnownPairForm,
    OverrideForm,
    PairFileForm,
    PairForm,
)
from linkweb.review.queries.lookups import locate, pair_table, record_at
from linkweb.review.queries.oversight import links_of
from linkweb.review.queries.presenting import View
from linkweb.review.queries.queue import disputed_pairs
from linkweb.review.views.team import PAGE
from linkweb.runs.queries import NotFitted, required_round
from linkweb.verdicts.queries import verdict_history


def verdicts(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = supervised_project(request, project_id)
    form = PairFileForm(submitted(request, "import"), request.FILES or None)
    if form.is_valid():
        try:
            count = importing.import_verdicts(
                project=project, by=current_user(request), **form.cleaned_data
            )
            messages.success(request, _("New verdicts imported: %d.") % count)
            return redirect("pairs", project_id)
        except (InputError, NotFitted) as error:
            form.add_error("file", str(error))
    search = HistoryFilterForm(request.GET)
    wanted = search.cleaned_data if search.is_valid() else {}
    rows = verdict_history(project, **wanted).reverse()
    has_links = wanted.get("record") and project.rounds.exists()
    context = {
        "project": project,
        "form": form,
        "search": search,
        "pair_form": PairForm(),
        "links": links_of(project, wanted["record"]) if has_links else None,
        "disputes": disputed_pairs(project).count(),
        "page": Paginator(rows, PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "review/verdicts.html", context)


def pair(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project, form = supervised_project(request, project_id), PairForm(request.GET)
    try:
        if not form.is_valid():
            raise InputError(_("Give the ids of two records."))
        asked = pair_table([(form.cleaned_data["id_a"], form.cleaned_data["id_b"])])
        found = locate(project, asked).iloc[0]
    except (InputError, NotFitted) as error:
        messages.error(request, str(error))
        return redirect("pairs", project_id)
    ids: dict[str, Any] = {"id_a": found["id_a"], "id_b": found["id_b"]}
    override = OverrideForm(submitted(request, "override"))
    known = KnownPairForm(submitted(request, "known"), prefix="known")
    if override.is_valid():
        supervising.override(
            project=project, by=current_user(request), **ids, **override.cleaned_data
        )
        messages.success(request, _("Your decision is recorded. The model is being refitted."))
        return redirect(request.get_full_path())
    if known.is_valid():
        purpose = known.cleaned_data.pop("purpose")
        pairs = asked.assign(**known.cleaned_data)
        importing.add_known_pairs(project=project, pairs=pairs, purpose=purpose)
        return redirect("known-pairs", project_id)
    records = [record_at(project, n, int(found[row])) for n, row in enumerate(["row_a", "row_b"])]
    links = links_of(project, ids["id_a"])
    history = list(verdict_history(project).filter(**ids))
    latest = required_round(project)
    context = ids | {
        "project": project,
        "rows": View(project, restricted=False).rows(records),
        "link": next((link for link in links if ids.items() <= link.items()), None),
        "round": latest,
        "is_behind": any(verdict.pk > latest.last_verdict for verdict in history),
        "history": history,
        "override": override,
        "known": known,
    }
    return render(request, "review/pair.html", context)
