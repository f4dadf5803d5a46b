"""When review ends (Scanu 7.2.2, step 6)."""

from typing import Literal

from linkage_core.arrays import Ints
from linkage_core.spec import ReviewRules

StopReason = Literal["rate_fell_off", "band_empty", "budget_spent"]


def new_match_rate(votes: Ints, window: int) -> float | None:
    """The share of matches among the latest verdicts."""
    return float((votes[-window:] > 0).mean()) if len(votes) else None


def stop_reason(
    votes: Ints, work_left: int, rules: ReviewRules, since: int = 0
) -> StopReason | None:
    """The new-match rate looks only at the verdicts from number `since` on."""
    if rules.budget is not None and len(votes) >= rules.budget:
        return "budget_spent"
    if len(votes) < rules.min_verdicts:
        return None
    if not work_left:
        return "band_empty"
    votes = votes[since:]
    rate = new_match_rate(votes, rules.stop_window)
    if rate is not None and len(votes) >= rules.stop_window and rate < rules.stop_rate:
        return "rate_fell_off"
    return None
