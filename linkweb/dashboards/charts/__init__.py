"""The dashboard's charts."""

from linkweb.dashboards.charts.auditing import calibration, subgroups
from linkweb.dashboards.charts.deciding import threshold_curves, waterfall
from linkweb.dashboards.charts.drawing import warm_up
from linkweb.dashboards.charts.progress import overview

__all__ = ["calibration", "overview", "subgroups", "threshold_curves", "warm_up", "waterfall"]
