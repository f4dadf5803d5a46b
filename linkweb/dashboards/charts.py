"""The dashboard's charts: Vega-Lite, drawn on the server as SVG. Colours come from the page."""

import json
from functools import lru_cache
from typing import Any

import vl_convert
from django.utils.safestring import SafeString, mark_safe

Chart = dict[str, Any]

INK, MUTED, RULE = "var(--ink)", "var(--muted)", "var(--rule)"
ACCENT, WARN, QUIET = "var(--accent)", "var(--warn)", "var(--quiet)"
TEXT = {"labelColor": MUTED, "titleColor": MUTED, "labelFontSize": 11, "titleFontWeight": "normal"}
CONFIG = {
    "background": None,
    "font": "system-ui, sans-serif",
    "view": {"stroke": None},
    "axis": {**TEXT, "gridColor": RULE, "domainColor": RULE, "tickColor": RULE},
    "axisX": {"grid": False},
    "legend": {**TEXT, "orient": "top", "title": None},
}


def draw(chart: Chart) -> SafeString:
    return _svg(json.dumps({"config": CONFIG, **chart}))


@lru_cache(maxsize=256)
def _svg(chart: str) -> SafeString:
    # Vega escapes the text that it draws, and it is not allowed to fetch anything.
    return mark_safe(vl_convert.vegalite_to_svg(chart, allowed_base_urls=[]))


def _number(field: str, title: str | None, **options: Any) -> Chart:
    return {"field": field, "type": "quantitative", "title": title, **options}


def _guide(channel: str, value: float, label: str, **placing: Any) -> Chart:
    return {
        "data": {"values": [{"at": value}]},
        "encoding": {channel: {"field": "at", "type": "quantitative"}},
        "layer": [
            {"mark": {"type": "rule", "color": INK, "strokeDash": [4, 3]}},
            {"mark": {"type": "text", "text": label, "color": INK, "fontSize": 11, **placing}},
        ],
    }


def weight_distribution(summary: dict[str, Any]) -> SafeString:
    classes = {"non_links": "Non-links", "uncertain": "Uncertain", "links": "Links"}
    bars = [
        {"from": row["weight"] + 0.06, "to": row["weight"] + 0.94, "pairs": row[key], "class": name}
        for row in summary["weights"]
        for key, name in classes.items()
        if row[key]
    ]
    powers = [0, *(10**n for n in range(len(str(max((b["pairs"] for b in bars), default=1)))))]
    colours = {"domain": list(classes.values()), "range": [QUIET, WARN, ACCENT]}
    histogram = {
        "data": {"values": sorted(bars, key=lambda bar: -bar["pairs"])},
        "mark": "rect",
        "encoding": {
            "x": _number("from", "Match weight, bits", scale={"zero": False, "nice": False}),
            "x2": {"field": "to"},
            "y": _number(
                "pairs", "Pairs", scale={"type": "symlog"}, axis={"values": powers, "format": "~s"}
            ),
            "y2": {"datum": 0},
            "color": {"field": "class", "scale": colours},
        },
    }
    band = summary["band_weights"]
    guides = [
        _guide("x", band["low"], "Lower threshold", y=6, align="right", dx=-5),
        _guide("x", band["high"], "Upper threshold", y=6, align="left", dx=5),
    ]
    return draw({"width": 1000, "height": 190, "layer": [histogram, *guides]})


def trend(
    points: list[tuple[int, float | None]],
    number_format: str,
    guide: tuple[float, str] | None = None,
) -> SafeString:
    last = max((number for number, _ in points), default=0)
    line = {
        "data": {"values": [{"round": n, "value": v} for n, v in points if v is not None]},
        "mark": {"type": "line", "color": ACCENT, "point": last < 40 and {"color": ACCENT}},
        "encoding": {
            "x": _number(
                "round",
                "Round",
                scale={"domain": [0, max(last, 4)]},
                axis={"tickMinStep": 1, "format": "d"},
            ),
            "y": _number("value", None, axis={"format": number_format, "tickCount": 4}),
        },
    }
    guides = [_guide("y", *guide, x="width", align="right", dy=-7)] if guide else []
    size = {"width": 520, "height": 190, "autosize": "fit"}
    return draw({**size, "layer": [line, *guides]})
