"""The records that a task shows with its pair."""

from collections.abc import Iterable
from typing import Any

from rapidfuzz import fuzz

from linkage_core.review.contenders import Contenders, Place
from linkage_core.review.side_by_side import Placed
from linkage_core.spec.letters import LETTERS
from linkweb.projects.models import Project
from linkweb.review.models import ASKED, KnownPair, QueuedPair, Task
from linkweb.review.queries.lookups import catalogues, contenders, record_at
from linkweb.review.queries.queue import desk_settings
from linkweb.verdicts.models import Purpose

LARGEST_CLUSTER_SHOWN = 40


def task_on(project: Project, pair: QueuedPair | KnownPair) -> Task:
    """Make an unsaved task for the pair, with no clerk yet. Needs the project's lock."""
    if isinstance(pair, QueuedPair) and pair.purpose == Purpose.AUDIT:
        shown = _audited(project, pair)
    else:
        shown = _arrange(project, *pair.places)
    asked = {name: getattr(pair, name) for name in [*ASKED, "cause", "rule"] if hasattr(pair, name)}
    return Task(project=project, **asked, **shown)


def likeness(one: Placed, other: Placed) -> float:
    return fuzz.ratio(" ".join(one[1].cleaned), " ".join(other[1].cleaned))


def _arrange(project: Project, a: Place, b: Place) -> dict[str, Any]:
    """The records to show. They are fixed now, so that an answer means what the clerk saw."""
    if desk_settings(project).show_contenders:
        found = contenders(project)
        if len(catalogues(project)) != 2:
            if mates := found.mates(a, b):
                return _cluster(project, [a, b, *mates], found)
        elif (contest := found.rivals(a[1], b[1]))[1]:
            side, rivals = contest
            own, other = (b, a) if side else (a, b)
            return _rivals(own, [other, *((other[0], row) for row in rivals)])
    return {"records": _each_alone([a, b])}


def _audited(project: Project, pair: QueuedPair) -> dict[str, Any]:
    """The audit task's record, with all of its candidates that wait at this pair's stage."""
    if pair.audit_task is not None:
        waiting = project.queue.filter(audit_task=pair.audit_task, stage=pair.stage)
        if len(candidates := {each.places[1 - each.own_side] for each in waiting}) > 1:
            return _rivals(pair.places[pair.own_side], candidates)
    return {"records": _each_alone(pair.places)}


def _each_alone(shown: Iterable[Place]) -> list[dict[str, Any]]:
    return [
        {"source": LETTERS[source], "row": row, "group": at}
        for at, (source, row) in enumerate(shown)
    ]


def _rivals(own: Place, candidates: Iterable[Place]) -> dict[str, Any]:
    """The candidates are in the files' order, so that their places say nothing of their scores."""
    return {"layout": Task.Layout.RIVALS, "records": _each_alone([own, *sorted(candidates)])}


def _cluster(project: Project, members: list[Place], found: Contenders) -> dict[str, Any]:
    """Lay out a cluster in two groups, so as not to reveal whether the model has joined them."""
    shown = members[:LARGEST_CLUSTER_SHOWN]
    clusters = [found.cluster_of(each) for each in shown]
    groups = [int(cluster != clusters[0]) for cluster in clusters]
    if clusters[0] == clusters[1]:
        first, second, *rest = (record_at(project, *each) for each in shown)
        groups = [0, 1, *(int(likeness(each, second) > likeness(each, first)) for each in rest)]
    records = [
        record | {"group": group, "cluster": cluster}
        for record, group, cluster in zip(_each_alone(shown), groups, clusters, strict=True)
    ]
    records.sort(key=lambda record: record["group"])
    left_out = len(members) - len(shown)
    return {"layout": Task.Layout.CLUSTER, "records": records, "left_out": left_out}
