"""The records that a task shows with its pair."""

from collections.abc import Iterable
from typing import Any

from rapidfuzz import fuzz

from linkage_core.review.contenders import Contenders
from linkage_core.review.side_by_side import Placed
from linkweb.projects.models import Project
from linkweb.review.models import ASKED, KnownPair, QueuedPair, Task
from linkweb.review.queries.lookups import contenders, record_at
from linkweb.review.queries.queue import desk_settings
from linkweb.verdicts.models import Purpose

LARGEST_CLUSTER_SHOWN = 40


def task_on(project: Project, pair: QueuedPair | KnownPair) -> Task:
    """Make an unsaved task for the pair, with no clerk yet. Needs the project's lock."""
    if isinstance(pair, QueuedPair) and pair.purpose == Purpose.AUDIT:
        shown = _audited(project, pair)
    else:
        shown = _arrange(project, pair.row_a, pair.row_b)
    asked = {name: getattr(pair, name) for name in [*ASKED, "cause", "rule"] if hasattr(pair, name)}
    return Task(project=project, **asked, **shown)


def likeness(one: Placed, other: Placed) -> float:
    return fuzz.ratio(" ".join(one[1].cleaned), " ".join(other[1].cleaned))


def _arrange(project: Project, row_a: int, row_b: int) -> dict[str, Any]:
    """The records to show. They are fixed now, so that an answer means what the clerk saw."""
    if desk_settings(project).show_contenders:
        found = contenders(project)
        if project.dataset_b_id is None:
            if mates := found.mates(row_a, row_b):
                return _cluster(project, [row_a, row_b, *mates], found)
        elif (contest := found.rivals(row_a, row_b))[1]:
            side, rivals = contest
            pair = row_a, row_b
            return _rivals(side, pair[side], [pair[1 - side], *rivals])
    return _pair(row_a, row_b)


def _audited(project: Project, pair: QueuedPair) -> dict[str, Any]:
    """The audit task's record, with all of its candidates that wait at this pair's stage."""
    if pair.audit_task is not None:
        waiting = project.queue.filter(audit_task=pair.audit_task, stage=pair.stage)
        rows = waiting.values_list("row_a", "row_b", "own_side")
        if len(candidates := {row_a if side else row_b for row_a, row_b, side in rows}) > 1:
            return _rivals(pair.own_side, (pair.row_a, pair.row_b)[pair.own_side], candidates)
    return _pair(pair.row_a, pair.row_b)


def _pair(*rows: int) -> dict[str, Any]:
    return {"records": [{"side": side, "row": row, "group": side} for side, row in enumerate(rows)]}


def _rivals(side: int, own: int, candidates: Iterable[int]) -> dict[str, Any]:
    """The candidates are in the file's order, so that their places say nothing of their scores."""
    records = [
        {"side": 1 - side if at else side, "row": row, "group": at}
        for at, row in enumerate([own, *sorted(candidates)])
    ]
    return {"layout": Task.Layout.RIVALS, "records": records}


def _cluster(project: Project, rows: list[int], found: Contenders) -> dict[str, Any]:
    """Lay out a cluster in two groups, so as not to reveal whether the model has joined them."""
    shown = rows[:LARGEST_CLUSTER_SHOWN]
    clusters = [found.cluster_of(row) for row in shown]
    groups = [int(cluster != clusters[0]) for cluster in clusters]
    if clusters[0] == clusters[1]:
        first, second, *rest = (record_at(project, 0, row) for row in shown)
        groups = [0, 1, *(int(likeness(each, second) > likeness(each, first)) for each in rest)]
    records = [
        {"side": 0, "row": row, "group": group, "cluster": cluster}
        for row, group, cluster in zip(shown, groups, clusters, strict=True)
    ]
    records.sort(key=lambda record: record["group"])
    return {"layout": Task.Layout.CLUSTER, "records": records, "left_out": len(rows) - len(shown)}
