from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from rest_framework.exceptions import ValidationError

from linkage_core import InputError
from linkage_core.quality.subgroups import Subgroup
from linkage_core.reading.pair_names import (
    PairName,
)
from linkage_core.review.side_by_side import lines_of
from linkweb.common.pages import is_shown
from linkweb.common.rest import valid
from linkweb.dashboards import charts, explanations
from linkweb.dashboards.queries import history, overview, version
from linkweb.dashboards.serializers import (
    DECISIONS,
    LinkSearchSerializer,
    PairRowsSerializer,
    ThresholdSerializer,
)
from linkweb.dashboards.sources import source_figures
from linkweb.jobs.models import Job
from linkweb.projects.models import Project
from linkweb.projects.pairs import pair_query
from linkweb.projects.queries import any_membership_in, own_memberships, supervised_project
from linkweb.quality import queries as quality_queries
from linkweb.quality.serializers import RATES, MarginSerializer
from linkweb.review.forms import OverrideForm
from linkweb.review.models import places_of
from linkweb.review.queries.lookups import catalogues, is_barred, record_at
from linkweb.review.queries.queue import held_back_pairs, waiting_pairs
from linkweb.runs import replies
from linkweb.runs.models import Round
from linkweb.runs.queries import current_job, is_cancelled, latest_round, project_status
from linkweb.runs.worker_queries import answer_of
from linkweb.trail.actions import Kind, record
from linkweb.trail.places import places
from linkweb.verdicts.api import PairNameSerializer
from linkweb.verdicts.queries import verdicts_spent

Context = dict[str, Any]
Filler = Callable[[HttpRequest, Round, Context], HttpResponse | None]
View = Callable[[HttpRequest, UUID], HttpResponse]


def home(request: HttpRequest) -> HttpResponse:
    charts.warm_up()
    rows = [(member, _listed_status(member.project)) for member in own_memberships(request)]
    return render(request, "dashboards/home.html", {"rows": rows})


def _listed_status(project: Project) -> str:
    status = project_status(project)
    if status == "failed" and is_cancelled(project):
        return "cancelled"
    if status == "finished" and held_back_pairs(project).exists():
        return "reviewing"
    is_audited = status == "finished" and quality_queries.audit_progress(project).waiting
    return "auditing" if is_audited else status


def page(fill: Filler) -> View:
    """A supervisor's page on the latest round. Bad input is shown above what was filled so far."""

    @wraps(fill)
    def view(request: HttpRequest, project_id: UUID) -> HttpResponse:
        project = supervised_project(request, project_id)
        context: Context = {"project": project, "version": version(project)}
        if is_shown(request, context["version"]):
            return HttpResponse(status=204)
        context["job"] = current_job(project)
        if (round_ := latest_round(project)) is None:
            if project_status(project) == "setup":
                return redirect("setup", project_id)
            return render(request, "dashboards/fitting.html", context)
        context |= {
            "round": round_,
            "summary": round_.summary,
            "quality": round_.assessment.quality,
        }
        response = replies.fill_or_wait(request, context, lambda: fill(request, round_, context))
        return response or render(request, f"dashboards/{fill.__name__}.html", context)

    return view


def entrance(request: HttpRequest, project_id: UUID) -> HttpResponse:
    if not (member := any_membership_in(request, project_id)).supervises:
        return redirect("releases" if member.only_reads else "desk", project_id)
    return dashboard(request, project_id)


@page
def dashboard(request: HttpRequest, round_: Round, context: Context) -> None:
    project = round_.project
    context["overview"] = overview(project, round_)
    context["charts"] = charts.overview(round_.summary, history(project), project.rules)


@page
def error_rates(request: HttpRequest, round_: Round, context: Context) -> None:
    context |= {"audit": quality_queries.audit_progress(round_.project), "rates": RATES}
    context["has_frozen"] = round_.project.audits.filter(is_frozen=True, size__gt=0).exists()
    context["calibration"] = charts.calibration(context["quality"]["calibration"])
    if "points" in request.GET:
        try:
            margin = float(request.GET["points"]) / 100
            given = valid(MarginSerializer, {**request.GET.dict(), "margin": margin})
        except (ValueError, ValidationError) as error:
            raise InputError("Give a margin between 0.0001 and 50 percentage points.") from error
        context["plan"] = quality_queries.plan_for(round_.project, **given)


@page
def subgroups(request: HttpRequest, round_: Round, context: Context) -> None:
    file, _, column = request.GET.get("column", "").partition(":")
    if column:
        context["column"] = column
        question = quality_queries.subgroup_question(round_.project, file, column)
        query = replies.for_page(request, round_, Job.Kind.SUBGROUPS, question)
        context["groups"] = answer_of(query, list[Subgroup])
        context["chart"] = charts.subgroups(context["groups"])


@page
def sources(request: HttpRequest, round_: Round, context: Context) -> None:
    context |= source_figures(round_)


@page
def thresholds(request: HttpRequest, round_: Round, context: Context) -> None:
    context["explored"] = explanations.explore(round_, {})
    if (budget := round_.project.rules.budget) is not None:
        context["budget_left"] = max(budget - verdicts_spent(round_.project), 0)
    try:
        context["explored"] = explanations.explore(round_, valid(ThresholdSerializer, request.GET))
    finally:
        context["chart"] = charts.threshold_curves(context["explored"])


@page
def model(request: HttpRequest, round_: Round, context: Context) -> None:
    context["model"] = explanations.model_report(round_)


@page
def links(request: HttpRequest, round_: Round, context: Context) -> HttpResponse | None:
    """A search leads to the address of its answer, to which the browser can come back."""
    context |= {"decisions": DECISIONS, "wanted": request.POST}
    wanted = context["wanted"] = valid(LinkSearchSerializer, request.POST)
    if query := replies.followed(request, round_, Job.Kind.SEARCH):
        context["wanted"] = query.question
    query = replies.for_page(request, round_, Job.Kind.SEARCH, wanted)
    if request.method == "POST":
        return redirect(f"{request.path}?query={query.pk}")
    context["found"] = answer_of(query, explanations.Found)
    context["is_outdated"] = query.round_id != round_.pk
    return None


@page
def pair(request: HttpRequest, round_: Round, context: Context) -> HttpResponse | None:
    project, by_ids = round_.project, request.method == "POST"
    if query := replies.followed(request, round_, Job.Kind.EXPLAIN):
        question = context["ids"] = query.question
    elif by_ids:
        context["ids"] = request.POST
        question = valid(PairNameSerializer, request.POST)
    elif request.GET:
        question = valid(PairRowsSerializer, request.GET)
    else:
        return None
    query = replies.for_page(request, round_, Job.Kind.EXPLAIN, question)
    found = context["ids"] = context["waterfall"] = answer_of(query, explanations.Explained)
    if by_ids:
        return redirect(f"{request.path}?{pair_query(project, vars(found))}")
    name, both = PairName.of(vars(found)), places_of(vars(found))
    record(
        Kind.VIEW, "Viewed a pair’s explanation", project=project.pk, records=places(project, both)
    )
    a, b = (record_at(project, *place) for place in both)
    context["values"] = [(x.name, x.text(a), x.text(b)) for x in lines_of(catalogues(project))]
    context["is_barred"] = is_barred(project, name)
    context["chart"] = charts.waterfall(found.steps)
    context["override"] = OverrideForm(
        initial={"verdict": "non_match" if found.is_link else "match"}
    )
    context["waits"] = waiting_pairs(project).filter(**name._asdict()).first()
    return None
