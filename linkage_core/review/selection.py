"""The pairs most worth a verdict."""

import numpy as np

from linkage_core.arrays import Ints, split_keys
from linkage_core.deciding.decisions import Decisions
from linkage_core.evidence import Evidence

SHORTLIST = 50
"""How many questions are considered for each place in the batch."""


def choose_pairs(evidence: Evidence, decisions: Decisions, size: int, *, beyond_band: bool) -> Ints:
    """Second looks, then the questions with most expected errors, as varied as can be."""
    resolution = decisions.resolution
    is_open = ~decisions.is_asked & (resolution.pairs < len(evidence.keys))
    questions = np.flatnonzero(is_open & (decisions.is_uncertain | beyond_band))
    worth = resolution.expected_errors[questions]
    order = np.lexsort((-worth, ~decisions.is_uncertain[questions]))
    pairs = resolution.pairs[questions[order[: size * SHORTLIST]]]
    varied = pairs[
        _varied_first(*split_keys(evidence.keys[pairs]), evidence.pattern_of[pairs], size)
    ]
    return np.append(decisions.second_looks, evidence.keys[varied])[:size]


def _varied_first(left: Ints, right: Ints, patterns: Ints, size: int) -> list[int]:
    """One verdict may settle a record's other pairs, and teaches about all of its pattern."""
    chosen: list[int] = []
    repeats: list[int] = []
    records: set[int] = set()
    seen: set[int] = set()
    for at, (one, other, pattern) in enumerate(np.column_stack([left, right, patterns]).tolist()):
        if one in records or other in records:
            continue
        records |= {one, other}
        (repeats if pattern in seen else chosen).append(at)
        seen.add(pattern)
        if len(chosen) == size:
            break
    return chosen + repeats
