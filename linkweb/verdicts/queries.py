from collections.abc import Collection
from statistics import median
from typing import Any

import pandas as pd
from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from linkage_core.reading.pair_names import NAME, PairName
from linkage_core.review.agreement import Agreement, measure_agreement
from linkweb.projects.models import Project
from linkweb.verdicts.models import Purpose, Source, Verdict

SAME_PAIR = {column: OuterRef(column) for column in NAME}
REAL_WORK = [Purpose.REVIEW, Purpose.AUDIT]
TIMED_VERDICTS = 1_000

Look = tuple[int, str]
"""Who answered, and what."""


def standing(project: Project) -> QuerySet[Verdict]:
    """The verdicts of every purpose that are neither superseded nor withdrawn."""
    return project.verdicts.filter(superseded_by=None).exclude(answer="")


def answered_pairs(project: Project) -> QuerySet[Verdict]:
    """The standing verdict on each task's own pair. Only that one is timed."""
    return standing(project).filter(seconds__isnull=False)


def on_record(source: str, record_id: str) -> Q:
    """A condition on pairs: one of the two is this record."""
    return Q(source_a=source, id_a=record_id) | Q(source_b=source, id_b=record_id)


def names_of(pairs: QuerySet[Any]) -> set[PairName]:
    return {PairName(*row) for row in pairs.values_list(*NAME)}


def verdict_history(
    project: Project, *, record: str = "", file: str = "", by: str = ""
) -> QuerySet[Verdict]:
    """Every row, or those on one record, or those by one person."""
    rows = project.verdicts.select_related("by")
    if record:
        rows = rows.filter(on_record(file, record) if file else Q(id_a=record) | Q(id_b=record))
    return rows.filter(by__username__iexact=by) if by else rows


def verdicts_in_force(
    project: Project, purpose: Purpose = Purpose.REVIEW, as_of: int | None = None
) -> pd.DataFrame:
    """The standing verdicts of one purpose, oldest first, with their keys as the index.

    With `as_of`, those that stood when the verdict with that key was the newest.
    """
    rows = standing(project)
    if as_of is not None:
        rows = project.verdicts.filter(pk__lte=as_of).exclude(answer="")
        rows = rows.filter(Q(superseded_by=None) | Q(superseded_by__gt=as_of))
    columns = ["pk", *NAME, "answer", "final", "counted", "source"]
    table = pd.DataFrame(list(rows.filter(purpose=purpose).values_list(*columns)), columns=columns)
    types = dict.fromkeys(columns, "str") | {"pk": "int64", "final": "bool", "counted": "bool"}
    return table.astype(types).rename(columns={"answer": "verdict"}).set_index("pk")


def verdicts_spent(project: Project) -> int:
    """What counts towards the budget and the stop rule: one verdict for each review task."""
    return standing(project).filter(purpose=Purpose.REVIEW, counted=True).count()


def newest_verdict(project: Project, purposes: Collection[str] = Purpose.values) -> int:
    """The key of the newest verdict row. Read it before reading the verdicts in force."""
    rows = project.verdicts.filter(purpose__in=purposes)
    return rows.aggregate(key=Max("pk", default=0))["key"]


def double_looks(project: Project) -> list[tuple[Look, Look]]:
    """The two independent answers to each pair that was drawn for double review.

    Second looks are left out: they were chosen for being odd, and would understate agreement.
    """
    verdicts = standing(project).filter(
        purpose__in=REAL_WORK, source__in=[Source.TASK, Source.DOUBLE]
    )
    doubles = verdicts.filter(source=Source.DOUBLE, purpose=OuterRef("purpose"), **SAME_PAIR)
    rows = verdicts.filter(Exists(doubles)).values_list("source", "by", "answer", "purpose", *NAME)
    looks: dict[tuple[str, ...], dict[str, Look]] = {}
    for source, by, answer, *pair in rows:
        looks.setdefault(tuple(pair), {}).setdefault(source, (by, answer))
    return [(both[Source.TASK], both[Source.DOUBLE]) for both in looks.values() if len(both) == 2]


def agreement(project: Project) -> Agreement:
    """`pairs` that two clerks answered, the `share` on which they agreed, and their `kappa`."""
    return measure_agreement([(one[1], other[1]) for one, other in double_looks(project)])


def median_seconds(project: Project) -> float | None:
    """The time that a task takes, over the latest ones."""
    timed = answered_pairs(project).filter(purpose__in=REAL_WORK).reverse()
    seconds = [s for s in timed.values_list("seconds", flat=True)[:TIMED_VERDICTS] if s is not None]
    return median(seconds) if seconds else None
