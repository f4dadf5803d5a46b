from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from linkage_core.models.bayesian import PosteriorReport
from linkweb.common.forms import posted
from linkweb.common.pages import is_shown, refusals_in
from linkweb.experiments import actions, charts, queries
from linkweb.experiments.forms import DesignForm
from linkweb.jobs.models import Job
from linkweb.projects.queries import supervised_project
from linkweb.quality.queries import audit_progress
from linkweb.runs import replies
from linkweb.runs.queries import latest_round
from linkweb.runs.worker_queries import answer_of


def experiments(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = supervised_project(request, project_id)
    context: dict[str, Any] = {"project": project}
    if round_ := latest_round(project):
        form = DesignForm(round_.fit.completed_spec, len(project.datasets), *posted(request))
        with refusals_in(form):
            if form.is_valid():
                given = {name: form.cleaned_data[name] for name in ("truth", "use_verdicts")}
                started = actions.start_experiment(project=project, design=form.design(), **given)
                return redirect("experiment", project_id, started.pk)
        context |= {
            "form": form,
            "audit": audit_progress(project),
            "earlier": [queries.state_of(each) for each in project.experiments.all()],
        }
    return render(request, "experiments/experiments.html", context)


def experiment(request: HttpRequest, project_id: UUID, item_id: UUID) -> HttpResponse:
    project = supervised_project(request, project_id)
    found = queries.find_experiment(project, item_id)
    if request.POST.get("form") == "delete":
        actions.delete_experiment(experiment=found)
        return redirect("experiments", project_id)
    if request.POST.get("form") == "stop":
        actions.stop_experiment(experiment=found)
        return redirect("experiment", project_id, item_id)
    now = queries.state_of(found)
    shown = f"{now.status}-{now.fits_ended}-{now.progress:.2f}"
    if is_shown(request, shown):
        return HttpResponse(status=204)
    results = queries.report(found).results
    context = {"project": project, "state": now, "results": results, "shown": shown}
    context["factors"] = list(dict.fromkeys(name for x in results.ranking for name in x.levels))
    if results.analyses:
        context["chart"] = charts.level_means(results.analyses)
    return render(request, "experiments/experiment.html", context)


def posterior(request: HttpRequest, project_id: UUID) -> HttpResponse:
    project = supervised_project(request, project_id)
    round_ = latest_round(project)
    context: dict[str, Any] = {"project": project}

    def fill() -> None:
        if round_ and queries.has_posterior(round_):
            question = queries.posterior_question(round_, mode=False)
            query = replies.for_page(request, round_, Job.Kind.POSTERIOR, question)
            report = answer_of(query, PosteriorReport)
            context.update(_drawn(report, request.GET.get("comparison")), round=query.round)

    response = replies.fill_or_wait(request, context, fill)
    return response or render(request, "experiments/posterior.html", context)


def _drawn(report: PosteriorReport, wanted: str | None) -> dict[str, Any]:
    found = report.diagnostics
    drawn = {
        "report": report,
        "diagnostics": found,
        "histogram": charts.match_counts(found),
        "matches_trace": charts.trace(found.matches, found.sweeps, 150),
        "traces": [(each, charts.trace(each, found.sweeps, 70)) for each in found.traces[1:]],
    }
    if report.blocks:
        names = list(report.blocks[0].m)
        chosen = wanted if wanted in names else next(iter(names), "")
        drawn |= {"comparisons": names, "comparison": chosen}
        drawn["block_chart"] = charts.block_rates(report.blocks, chosen)
    return drawn
