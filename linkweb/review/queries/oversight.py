"""What a supervisor wants to know about the clerks and about a pair."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import median
from typing import Any

import pyarrow.compute as pc
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery

from linkage_core.reading.pair_names import PairName, implied_sources
from linkage_core.review.agreement import Agreement, measure_agreement
from linkweb.accounts.models import User
from linkweb.projects.models import Project
from linkweb.runs.loading import link_tables
from linkweb.runs.queries import required_round
from linkweb.verdicts.models import Purpose, Source, Verdict
from linkweb.verdicts.queries import REAL_WORK, SAME_PAIR, answered_pairs, double_looks, standing


@dataclass(frozen=True)
class ClerkFigures:
    username: str
    tasks: int
    median_seconds: float | None
    unsure_rate: float | None
    test_pairs: int
    test_accuracy: float | None
    practice_pairs: int
    practice_accuracy: float | None
    agreement: Agreement
    in_force: int
    withdrawn: int


def withdrawals(project: Project) -> QuerySet[Verdict]:
    """The verdicts that are withdrawn and not restored."""
    return project.verdicts.filter(
        superseded_by__source=Source.WITHDRAWAL, superseded_by__superseded_by=None
    )


def contributors(project: Project) -> QuerySet[User]:
    """Every member who may review, and anyone else who left verdicts."""
    members = project.memberships.exclude(role="reader").values("user")
    authors = project.verdicts.order_by().values("by")
    return User.objects.filter(Q(pk__in=members) | Q(pk__in=authors))


def clerk_figures(project: Project) -> list[ClerkFigures]:
    asked = answered_pairs(project).order_by()
    work = standing(project).filter(purpose__in=REAL_WORK)
    answers: dict[int, Counter[str]] = defaultdict(Counter)
    seconds: dict[int, list[float]] = defaultdict(list)
    for by, answer, took in asked.filter(purpose__in=REAL_WORK).values_list(
        "by", "answer", "seconds"
    ):
        answers[by][answer] += 1
        seconds[by].append(took or 0)

    known = project.known_pairs.filter(purpose=OuterRef("purpose"), **SAME_PAIR)
    checked = asked.exclude(purpose__in=REAL_WORK).annotate(known=Subquery(known.values("answer")))
    marks: dict[tuple[int, str], list[bool]] = defaultdict(list)
    for by, purpose, answer, right in checked.values_list("by", "purpose", "answer", "known"):
        if right:
            marks[by, purpose].append(answer == right)

    compared: dict[int, list[tuple[str, str]]] = defaultdict(list)
    for one, other in double_looks(project):
        compared[one[0]].append((one[1], other[1]))
        compared[other[0]].append((other[1], one[1]))

    in_force, withdrawn = (
        dict(rows.order_by().values_list("by").annotate(Count("pk")))
        for rows in (work, withdrawals(project))
    )

    def figures(key: int, username: str) -> ClerkFigures:
        tasks, tests, practice = (
            answers[key].total(),
            marks[key, Purpose.TEST],
            marks[key, Purpose.PRACTICE],
        )
        return ClerkFigures(
            username=username,
            tasks=tasks,
            median_seconds=median(seconds[key]) if tasks else None,
            unsure_rate=answers[key]["unsure"] / tasks if tasks else None,
            test_pairs=len(tests),
            test_accuracy=sum(tests) / len(tests) if tests else None,
            practice_pairs=len(practice),
            practice_accuracy=sum(practice) / len(practice) if practice else None,
            agreement=measure_agreement(compared[key]),
            in_force=in_force.get(key, 0),
            withdrawn=withdrawn.get(key, 0),
        )

    users = contributors(project).order_by("username")
    return [figures(*user) for user in users.values_list("pk", "username")]


def links_of(project: Project, source: str, record_id: str) -> list[dict[str, Any]]:
    """The latest round's links of one record."""
    found = [
        link
        for links in link_tables(required_round(project))
        for link in links.filter(
            (pc.field("id_a") == record_id) | (pc.field("id_b") == record_id)
        ).to_pylist()
    ]
    links = [implied_sources(len(project.datasets)) | link for link in found]
    return [link for link in links if (source, record_id) in PairName.of(link).records]
