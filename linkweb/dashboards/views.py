from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from linkweb.dashboards import charts
from linkweb.dashboards.queries import history, version
from linkweb.projects.models import Project
from linkweb.projects.queries import membership_in, own_memberships
from linkweb.runs.queries import current_job, latest_round, project_status


def home(request: HttpRequest) -> HttpResponse:
    rows = [(member, project_status(member.project)) for member in own_memberships(request)]
    return render(request, "dashboards/home.html", {"rows": rows})


def dashboard(request: HttpRequest, project_id: UUID) -> HttpResponse:
    membership = membership_in(request, project_id)
    if not membership.supervises:
        return redirect("desk", project_id)
    project = membership.project
    context: dict[str, Any] = {"project": project, "version": version(project)}
    if request.headers.get("X-Shown-Version") == context["version"]:
        return HttpResponse(status=204)
    context["job"] = current_job(project)
    latest = latest_round(project)
    if latest is None:
        return render(request, "dashboards/fitting.html", context)
    context |= {
        "round": latest,
        "summary": latest.summary,
        "verdicts": project.verdicts.count(),
        "charts": _charts(project, latest.summary),
    }
    return render(request, "dashboards/dashboard.html", context)


def _charts(project: Project, summary: dict[str, Any]) -> dict[str, str]:
    rounds, rules = history(project), project.rules

    def rate(name: str) -> list[tuple[int, float | None]]:
        return [(row["number"], row["quality"][name]["estimate"]) for row in rounds]

    def figure(name: str) -> list[tuple[int, float | None]]:
        return [(row["number"], row[name]) for row in rounds]

    return {
        "weights": charts.weight_distribution(summary),
        "fmr": charts.trend(rate("fmr"), ".2~p", (rules.target_fmr, "Target")),
        "fnr": charts.trend(rate("fnr"), ".2~p"),
        "missed": charts.trend(
            rate("missed_match_rate"), ".2~p", (rules.target_missed_match_rate, "Target")
        ),
        "new_matches": charts.trend(
            figure("new_match_rate"), ".0%", (rules.stop_rate, "Stop below")
        ),
        "work_left": charts.trend(figure("work_left"), ",~f"),
    }
