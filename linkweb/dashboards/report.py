"""The report that is filed with a publication. It needs no server to be read."""

import shlex
from importlib.metadata import version
from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.safestring import mark_safe

from linkweb.dashboards import charts
from linkweb.dashboards.explanations import model_report
from linkweb.dashboards.queries import history, overview
from linkweb.exports.queries import spec_text
from linkweb.runs.models import Round
from linkweb.verdicts.queries import REAL_WORK, agreement, median_seconds, standing

STYLES = ["css/base.css", "css/dashboard.css"]


def write_report(round_: Round) -> str:
    project, quality = round_.project, round_.assessment.quality
    spec = round_.completed_spec
    verdicts = standing(project).filter(purpose__in=REAL_WORK).order_by()
    styles = (Path(str(finders.find(name))).read_text(encoding="utf-8") for name in STYLES)
    context = {
        "styles": mark_safe("\n".join(styles)),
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
        "has_grown": any(dataset.batch_starts for dataset in project.datasets),
        "clerks": verdicts.values("by").distinct().count(),
        "unsure": verdicts.filter(answer="unsure").count(),
        "later_verdicts": verdicts.filter(pk__gt=round_.last_verdict).count(),
        "agreement": agreement(project),
        "seconds": median_seconds(project),
        "charts": charts.overview(round_.summary, history(project), spec.review)
        | {"calibration": charts.calibration(quality["calibration"])},
    }
    return render_to_string("dashboards/report.html", context)


def reproducing_command(round_: Round) -> list[str]:
    project = round_.project
    command = ["linkclerk", "link", *(dataset.name for dataset in project.datasets)]
    command += ["--seed", str(project.seed)]
    return [*command, "--spec", "spec.toml", "--verdicts", "verdicts.csv", "--out", "links.csv"]
