"""What a run remembers of its batches, so that review takes up only what they brought."""

from dataclasses import dataclass, replace

import numpy as np

from linkage_core.arrays import Bools, Ints, positions_in, split_keys
from linkage_core.deciding.decisions import Decisions
from linkage_core.spec import ReviewRules


@dataclass(frozen=True, eq=False)
class Intake:
    arrival: Ints
    """For each record, the number of the batch that brought it, or 0."""
    first_open: int
    """Review had ended for the records that came before this batch."""
    rules: ReviewRules
    """Those under which it had ended."""
    judged: Ints
    """The pairs that had a verdict by then, sorted. If it is withdrawn, they are asked again."""
    verdicts_before: int
    """The verdicts given before the latest batch say nothing of its new-match rate."""

    def batch_of(self, keys: Ints) -> Ints:
        """For each pair, the batch that made it possible."""
        left, right = split_keys(keys)
        return np.maximum(self.arrival[left], self.arrival[right])

    def open_from(self, rules: ReviewRules) -> int:
        """The first batch under review. New error targets, or a resumed review, open them all."""
        return self.first_open if _demands(rules) == _demands(self.rules) else 0

    def narrow(self, decisions: Decisions, rules: ReviewRules) -> Decisions:
        """The doubts that an ended review left behind count as asked."""
        if not (first := self.open_from(rules)):
            return decisions
        resolution = decisions.resolution
        is_open: Bools = np.zeros(len(resolution.pairs) + 1, bool)
        is_open[resolution.question_of[self.batch_of(decisions.keys) >= first]] = True
        is_open[:-1] |= positions_in(self.judged, decisions.keys[resolution.pairs]) >= 0
        return replace(decisions, is_asked=decisions.is_asked | ~is_open[:-1])


def _demands(rules: ReviewRules) -> tuple[float, ...]:
    return (
        rules.target_fmr,
        rules.target_missed_match_rate,
        rules.band_low,
        rules.band_high,
        rules.min_verdicts,
    )
