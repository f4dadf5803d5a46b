"""A release's report, as a page and as one file that needs no server."""

from typing import Any

from django.template.loader import render_to_string

from linkage_core.explaining.balance import NOTABLE_DIFFERENCE
from linkage_core.explaining.disclosure import LEAST_CELL, ROUNDING
from linkweb.dashboards.report import inline_styles
from linkweb.dashboards.sources import overlap_chart
from linkweb.releases.models import Release
from linkweb.releases.queries import contents_of


def report_context(release: Release) -> dict[str, Any]:
    contents = contents_of(release)
    report = contents.report
    sizes = [source.records for source in report.sources]
    return {
        "release": release,
        "contents": contents,
        "report": report,
        "flows": list(zip(report.sources, contents.files, strict=True)),
        "missing": [
            (row.field, [(n, n and n / size) for n, size in zip(row.counts, sizes, strict=True)])
            for row in report.missing
        ],
        "agreement": [
            (name, [pattern.agreement[at] for pattern in report.patterns])
            for at, name in enumerate(report.comparisons)
        ],
        "pattern_shares": [min(each.links / report.links, 1) for each in report.patterns],
        "unbalanced": [each for each in report.characteristics if each.is_unbalanced],
        "overlap": overlap_chart([source.label for source in report.sources], report.overlap),
        "least_cell": LEAST_CELL,
        "rounding": ROUNDING,
        "notable": NOTABLE_DIFFERENCE,
    }


def write_report(release: Release) -> str:
    context = report_context(release) | {"styles": inline_styles("css/releases.css")}
    return render_to_string("releases/report_file.html", context)
