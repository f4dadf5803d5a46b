"""Why a rule put a pair before a clerk."""

from typing import Any

import pandas as pd

from linkage_core import Run
from linkage_core.reading.pair_names import PairName, names_in, with_sources
from linkweb.review.models import Cause, Task
from linkweb.runs.queries import required_round

Reasons = dict[PairName, dict[str, Any]]
"""For a pair, the `cause` and `rule` of its row in the queue."""


def rule_reasons(run: Run, queued: pd.DataFrame) -> Reasons:
    """For the queued pairs that a rule sent, and for the verdicts that go against a rule."""
    if run.rulebook is None:
        return {}
    found = with_sources(run.rule_questions(), len(run.roster.ids))
    is_kept = found["id_a"].isin(queued["id_a"]) | (found["cause"] == Cause.RULE_VERDICT.value)
    asked = found[is_kept]
    reasons = zip(names_in(asked), asked["cause"], asked["rule"], strict=True)
    return {name: {"cause": cause, "rule": rule} for name, cause, rule in reasons}


def referral_of(task: Task, withheld: set[str]) -> dict[str, Any] | None:
    """A rule's name may say what its columns hold, so it is left out if one of them is withheld."""
    if not task.rule:
        return None
    rules = required_round(task.project).fit.completed_spec.rules if withheld else ()
    is_named = not withheld or (
        any(rule.name == task.rule and withheld.isdisjoint(rule.columns) for rule in rules)
        and not any(column.casefold() in task.rule.casefold() for column in withheld)
    )
    return {"cause": Cause(task.cause).label, "rule": task.rule if is_named else None}
