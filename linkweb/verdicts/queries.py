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
OUTDATED = Q(outdated_in__isnull=False)
"""A worker that prepares a batch's round passes the condition as it will be after the batch."""

Look = tuple[int, str]
"""Who answered, and what."""


def unsuperseded(project: Project) -> QuerySet[Verdict]:
    """The verdicts of every purpose that are neither superseded nor withdrawn."""
    return project.verdicts.filter(superseded_by=None).exclude(answer="")


def standing(project: Project, outdated: Q = OUTDATED) -> QuerySet[Verdict]:
    """Those of them that are not outdated either."""
    return unsuperseded(project).exclude(outdated)


def answered_pairs(project: Project) -> QuerySet[Verdict]:
    """The last verdict on each task's own pair, outdated or not. Only that one is timed."""
    return unsuperseded(project).filter(seconds__isnull=False)


def verdicts_on(project: Project, source: str, ids: pd.Index) -> list[int]:
    """The keys of the verdicts on these records that are not outdated yet, superseded or not."""
    if ids.empty:
        return []
    rows = project.verdicts.exclude(OUTDATED).exclude(answer="").values_list("pk", *NAME)
    table = pd.DataFrame(list(rows), columns=["pk", *NAME]).astype(dict.fromkeys(NAME, "str"))
    a, b = ((table[f"source_{x}"] == source) & table[f"id_{x}"].isin(ids) for x in "ab")
    return [int(key) for key in table.loc[a | b, "pk"]]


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
    project: Project,
    purpose: Purpose = Purpose.REVIEW,
    as_of: int | None = None,
    outdated: Q = OUTDATED,
) -> pd.DataFrame:
    """The standing verdicts of one purpose, oldest first, with their keys as the index.

    With `as_of`, those that were the last word when the verdict with that key was the newest.
    """
    return _table(_given(project, purpose, as_of).exclude(outdated))


def outdated_verdicts(project: Project, as_of: int | None, outdated: Q) -> pd.DataFrame:
    """Those of review that would be in force otherwise."""
    return _table(_given(project, Purpose.REVIEW, as_of).filter(outdated))


def _given(project: Project, purpose: Purpose, as_of: int | None) -> QuerySet[Verdict]:
    if as_of is None:
        return unsuperseded(project).filter(purpose=purpose)
    rows = project.verdicts.filter(pk__lte=as_of, purpose=purpose).exclude(answer="")
    return rows.filter(Q(superseded_by=None) | Q(superseded_by__gt=as_of))


def _table(rows: QuerySet[Verdict]) -> pd.DataFrame:
    columns = ["pk", *NAME, "answer", "final", "counted", "source"]
    table = pd.DataFrame(list(rows.values_list(*columns)), columns=columns)
    types = dict.fromkeys(columns, "str") | {"pk": "int64", "final": "bool", "counted": "bool"}
    return table.astype(types).rename(columns={"answer": "verdict"}).set_index("pk")


def verdicts_spent(project: Project) -> int:
    """What counts towards the budget and the stop rule: one verdict for each review task."""
    return unsuperseded(project).filter(purpose=Purpose.REVIEW, counted=True).count()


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
