from collections.abc import Collection
from statistics import median

import pandas as pd
from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from linkage_core.review.agreement import Agreement, measure_agreement
from linkweb.projects.models import Project
from linkweb.verdicts.models import Purpose, Source, Verdict

SAME_PAIR = {"id_a": OuterRef("id_a"), "id_b": OuterRef("id_b")}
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


def verdict_history(project: Project, *, record: str = "", by: str = "") -> QuerySet[Verdict]:
    """Every row, or those on one record, or those by one person."""
    rows = project.verdicts.select_related("by")
    rows = rows.filter(Q(id_a=record) | Q(id_b=record)) if record else rows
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
    columns = ["pk", "id_a", "id_b", "answer", "final", "counted", "source"]
    table = pd.DataFrame(list(rows.filter(purpose=purpose).values_list(*columns)), columns=columns)
    types = dict(zip(columns, ["int64", "str", "str", "str", "bool", "bool", "str"], strict=True))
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
    rows = verdicts.filter(Exists(doubles)).values_list(
        "source", "by", "answer", "purpose", "id_a", "id_b", named=True
    )
    looks: dict[tuple[str, str, str], dict[str, Look]] = {}
    for row in rows:
        of_pair = looks.setdefault((row.purpose, row.id_a, row.id_b), {})
        of_pair.setdefault(row.source, (row.by, row.answer))
    return [(both[Source.TASK], both[Source.DOUBLE]) for both in looks.values() if len(both) == 2]


def agreement(project: Project) -> Agreement:
    """`pairs` that two clerks answered, the `share` on which they agreed, and their `kappa`."""
    return measure_agreement([(one[1], other[1]) for one, other in double_looks(project)])


def median_seconds(project: Project) -> float | None:
    """The time that a task takes, over the latest ones."""
    timed = answered_pairs(project).filter(purpose__in=REAL_WORK).reverse()
    seconds = [s for s in timed.values_list("seconds", flat=True)[:TIMED_VERDICTS] if s is not None]
    return median(seconds) if seconds else None
