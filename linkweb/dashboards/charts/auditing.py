"""What the audit found."""

from typing import Any

from django.utils.safestring import SafeString

from linkage_core.quality.subgroups import Subgroup
from linkweb.dashboards.charts.drawing import ACCENT, MUTED, WARN, Chart, category, draw, number


def calibration(bins: list[dict[str, Any]]) -> SafeString:
    if not bins:
        return SafeString()
    rows = [
        row | {"bin": f"{row['start'] * 100:g}–{row['end'] * 100:g}%|{row['audited']:,} audited"}
        for row in bins
    ]
    y = number(
        "low", "Share of matches", scale={"domain": [0, 1]}, axis={"format": ".0%", "tickCount": 5}
    )
    colours = {"domain": ["Audit found", "Model predicted"], "range": [ACCENT, WARN]}
    shapes = {"domain": colours["domain"], "range": ["circle", "diamond"]}

    def points(field: str, name: str, **mark: Any) -> Chart:
        return {
            "mark": {"type": "point", "filled": True, "size": 80, "opacity": 1, **mark},
            "encoding": {
                "y": y | {"field": field},
                "color": {"datum": name, "scale": colours},
                "shape": {"datum": name, "scale": shapes},
            },
        }

    axis = {"labelAngle": 0, "labelExpr": "split(datum.label, '|')"}
    return draw(
        {
            "width": 960,
            "height": 180,
            "data": {"values": rows},
            "encoding": {"x": category("bin", title="The model’s probability", axis=axis)},
            "layer": [
                {
                    "mark": {"type": "rule", "color": ACCENT},
                    "encoding": {"y": y, "y2": {"field": "high"}},
                },
                points("observed", "Audit found"),
                points("predicted", "Model predicted", xOffset=14),
            ],
        }
    )


def subgroups(groups: list[Subgroup]) -> SafeString:
    def panel(name: str, title: str, *, labels: bool) -> Chart:
        x = number("low", title, axis={"format": ".2~p", "tickCount": 5, "grid": True})
        return {
            "width": 430,
            "height": {"step": 24},
            "data": {"values": [{"group": g.name, **vars(getattr(g, name))} for g in groups]},
            "encoding": {"y": category("group", axis={"labels": labels, "ticks": False})},
            "layer": [
                {
                    "mark": {"type": "rule", "color": MUTED},
                    "encoding": {"x": x, "x2": {"field": "high"}},
                },
                {
                    "mark": {"type": "circle", "color": ACCENT, "size": 70, "opacity": 1},
                    "encoding": {"x": x | {"field": "estimate"}},
                },
            ],
        }

    fmr = panel("fmr", "False match rate", labels=True)
    return draw({"hconcat": [fmr, panel("missed_match_rate", "Missed-match rate", labels=False)]})
