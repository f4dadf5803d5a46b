"""The limits on the clerks' work: `budget` for review, and the total for all their tasks."""

from dataclasses import dataclass

from django.db.models import Count, Q

from linkweb.projects.models import Project
from linkweb.review.models import Mode
from linkweb.verdicts.models import Purpose
from linkweb.verdicts.queries import median_seconds, verdicts_spent

GUESSED_SECONDS = 30.0
"""For a task, until enough of them have been timed."""
LEAST_TIMED = 20
LEAST_SECONDS = 1.0
"""A client program may answer in no time, which would make any hours an endless budget."""


@dataclass(frozen=True)
class TotalBudget:
    """All in tasks. Practice and adjudication do not count."""

    total: int
    review_spent: int
    """Test pairs included."""
    audit_spent: int
    left: int
    review_left: int
    """The most that review may still take. The rest of `left` is the audit's."""
    seconds: float | None
    """The time for a task, if the total comes from hours."""
    is_timed: bool
    """Whether `seconds` is the clerks' median pace, and no longer a guess."""

    @property
    def audit_left(self) -> int:
        return self.left - self.review_left


def total_budget(project: Project) -> TotalBudget | None:
    rules = project.rules
    if rules.total_tasks is None and rules.total_hours is None:
        return None
    counts = project.tasks.filter(mode=Mode.REVIEW, verdict__isnull=False).aggregate(
        all=Count("pk"), audit=Count("pk", filter=Q(purpose=Purpose.AUDIT))
    )
    total, seconds, measured = rules.total_tasks, None, None
    if rules.total_hours is not None:
        measured = median_seconds(project) if counts["all"] >= LEAST_TIMED else None
        pace = GUESSED_SECONDS if measured is None else max(measured, LEAST_SECONDS)
        by_hours = int(rules.total_hours * 3600 / pace)
        if total is None or by_hours < total:
            total, seconds = by_hours, pace
    assert total is not None
    left, review_spent = max(total - counts["all"], 0), counts["all"] - counts["audit"]
    limit = project.rounds.values_list("review_limit", flat=True).last()
    review_left = left if limit is None else min(max(limit - review_spent, 0), left)
    return TotalBudget(
        total=total,
        review_spent=review_spent,
        audit_spent=counts["audit"],
        left=left,
        review_left=0 if project.ending else review_left,
        seconds=seconds,
        is_timed=measured is not None,
    )


def review_allowance(project: Project, total: TotalBudget | None) -> int | None:
    """The review tasks that both limits still allow. None if there is no limit."""
    limits = [total.review_left] if total else []
    if (budget := project.rules.budget) is not None:
        limits.append(max(budget - verdicts_spent(project), 0))
    return min(limits, default=None)


def is_spent(project: Project) -> bool:
    return review_allowance(project, total_budget(project)) == 0
