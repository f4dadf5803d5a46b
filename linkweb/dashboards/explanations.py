"""The model, the thresholds and single pairs, for the pages and the API alike."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from linkage_core.explaining import thresholds
from linkage_core.explaining.finding import Cluster, LinkedClusters
from linkage_core.explaining.thresholds import BandOutcome, Curve
from linkage_core.explaining.waterfall import Waterfall, explain_pair, key_of_rows
from linkage_core.linkage.summary import PassReport
from linkage_core.models.protocol import LevelWeight
from linkage_core.review.catalogue import open_catalogue
from linkweb.quality.queries import curve_of
from linkweb.review.queries.lookups import catalogue_name, named_pairs
from linkweb.runs.loading import kept, load_fit_plan, load_links, round_run
from linkweb.runs.models import Round
from linkweb.runs.queries import round_datasets
from linkweb.storage.files import mapped

PAGE_SIZE = 20


@dataclass(frozen=True)
class Exploration:
    current: BandOutcome
    proposed: BandOutcome
    balance: float | None
    """The single threshold at which false links equal misses, if there is one."""
    curve: Curve
    out_of_reach: list[str]
    """`mu` or `lambda_`, if it was given and no thresholds keep within it."""


@dataclass(frozen=True)
class Level(LevelWeight):
    change: float | None = None
    """In bits, since the round before."""


@dataclass(frozen=True)
class Changes:
    verdicts: int
    links_gained: int
    links_lost: int


@dataclass(frozen=True)
class ModelReport:
    round: int
    levels: list[Level]
    changes: Changes | None
    passes: list[PassReport]
    converged: bool


@dataclass(frozen=True)
class Found:
    count: int
    page: int
    pages: int
    clusters: list[Cluster]


@dataclass(frozen=True)
class Explained(Waterfall):
    """A pair's waterfall with its two records, in the order in which the pair is stored."""

    source_a: str
    id_a: str
    source_b: str
    id_b: str
    row_a: int
    row_b: int


def explore(round_: Round, given: dict[str, Any]) -> Exploration:
    """Compare the current thresholds with those of `mu` and `lambda_`, or `low` and `high`."""
    curve, band = curve_of(round_), round_.summary["band"]
    current = thresholds.at_thresholds(curve, **band)
    if {"mu", "lambda_"} & set(given):
        levels = {"mu": current.mu, "lambda_": current.lambda_} | given
        proposed = thresholds.at_error_levels(curve, levels["mu"], levels["lambda_"])
    else:
        proposed = thresholds.at_thresholds(curve, **band | given)
    missed = [
        name
        for name in ("mu", "lambda_")
        if getattr(proposed, name) > given.get(name, 1) * 1.001 + 1e-15
    ]
    return Exploration(current, proposed, thresholds.balance_point(curve), curve, missed)


def model_report(round_: Round) -> ModelReport:
    summary, changes, earlier = round_.summary, None, {}
    if before := round_.project.rounds.filter(number__lt=round_.number).last():
        earlier = {(x["comparison"], x["level"]): x["weight"] for x in before.summary["levels"]}
        moved = round_.links_gained, round_.links_lost
        changes = Changes(summary["verdicts"] - before.summary["verdicts"], *moved)
    levels = []
    for level in summary["levels"]:
        weight = earlier.get((level["comparison"], level["level"]))
        levels.append(Level(**level, change=None if weight is None else level["weight"] - weight))
    passes = [PassReport(**each) for each in summary["passes"]]
    return ModelReport(round_.number, levels, changes, passes, summary["converged"])


def find_clusters(round_: Round, *, page: int, **wanted: Any) -> Found:
    """Search the links for one page of clusters. It loads the links, so a worker runs it."""
    name = catalogue_name(round_.project)
    round_datasets(round_)  # Refuses if the catalogue's rows are no longer the round's.
    records = kept("catalogue", name, lambda: open_catalogue(mapped(name)))
    linked = kept(
        "clusters", (name, round_.model_file), lambda: LinkedClusters(records, load_links(round_))
    )
    count, clusters = linked.search(slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE), **wanted)
    return Found(count, page, -(-count // PAGE_SIZE), clusters)


def explain(round_: Round, pair: dict[str, Any]) -> Explained:
    """In a worker, explain the pair given by its ids or its rows, with any sources."""
    run = round_run(round_)
    key = (
        run.roster.keys_of(pd.DataFrame([pair]))[0] if "id_a" in pair else key_of_rows(run, **pair)
    )
    fall = explain_pair(
        run,
        key,
        msgspec.convert(round_.summary["levels"], list[LevelWeight]),
        lambda: kept("plan", round_.fit.work_file, lambda: load_fit_plan(round_.fit)),
    )
    [names] = named_pairs(run, np.array([key])).to_dict("records")
    return Explained(**vars(fall), **{str(name): value for name, value in names.items()})
