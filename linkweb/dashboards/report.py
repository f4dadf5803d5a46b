"""The supervisor's report on the latest round. It needs no server to be read."""

import shlex
from importlib.metadata import version
from pathlib import Path

import msgspec
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from linkage_core.explaining.origin import origin_of
from linkage_core.importing.columns import written_roles
from linkage_core.quality.differences import SideBySide
from linkweb.dashboards import charts
from linkweb.dashboards.explanations import model_report
from linkweb.dashboards.queries import history, overview
from linkweb.dashboards.sources import source_figures
from linkweb.exports.queries import spec_text
from linkweb.projects.models import Project
from linkweb.runs.models import Round
from linkweb.verdicts.models import Purpose
from linkweb.verdicts.queries import REAL_WORK, agreement, median_seconds, standing

STYLES = ["css/base.css", "css/dashboard.css"]


def inline_styles(*further: str) -> SafeString:
    paths = (Path(str(finders.find(name))) for name in (*STYLES, *further))
    return mark_safe("\n".join(path.read_text(encoding="utf-8") for path in paths))


def write_report(round_: Round) -> str:
    project, quality = round_.project, round_.assessment.quality
    spec = round_.completed_spec
    verdicts = standing(project).filter(purpose__in=REAL_WORK).order_by()
    context = {
        "styles": inline_styles(),
        "project": project,
        "round": round_,
        "summary": round_.summary,
        "quality": quality,
        "overview": overview(project, round_),
        "model": model_report(round_),
        "spec": spec,
        "spec_text": spec_text(round_),
        "version": version("linkclerk"),
        "command": shlex.join(reproducing_command(round_)),
        "files": zip(project.sources, local_paths(project), strict=True),
        "has_grown": any(dataset.batch_starts for dataset in project.datasets),
        "clerks": verdicts.values("by").distinct().count(),
        "unsure": verdicts.filter(answer="unsure").count(),
        "agreement": agreement(project),
        "seconds": median_seconds(project),
        "charts": charts.overview(round_.summary, history(project), spec.review)
        | {"calibration": charts.calibration(quality["calibration"])},
    }
    if both := round_.summary.get("imported"):
        context["origin"] = origin_of(msgspec.convert(both, SideBySide), spec.review.recalibrate)
    if project.has_many_sources:
        context |= source_figures(round_)
    return render_to_string("dashboards/report.html", context)


def local_paths(project: Project) -> list[str]:
    """Where the command expects each file. Two of one name need a folder each."""
    names = [dataset.name for dataset in project.datasets]
    if len({name.casefold() for name in names}) < len(names):
        return [f"{source.key}/{source.dataset.name}" for source in project.sources]
    return [f"./{name}" if name.startswith("-") else name for name in names]


def reproducing_command(round_: Round) -> list[str]:
    """The spec and the verdicts have the names under which they are downloaded."""
    project = round_.project
    command = ["linkclerk", "link", *local_paths(project), "--seed", str(project.seed)]
    names = ["spec.toml", "verdicts.csv"]
    if standing(project).filter(purpose=Purpose.AUDIT).exists() and not round_.assessment.is_frozen:
        names.append("audit-verdicts.csv")
    for name in names:
        command += [f"--{Path(name).stem}", project.file_name(name)]
    if project.has_imported_links:
        table = project.score_upload
        options = {
            "scores": f"./{table.name}",
            "threshold": table.settings["threshold"],
            "score-columns": written_roles(table.settings["columns"]),
            "score-sources": ",".join(table.settings["source_names"]),
        }
        command += [f"--{name}={x}" for name, x in options.items() if x not in (None, "")]
    return [*command, "--out", "links.csv"]
