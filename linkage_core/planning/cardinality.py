"""Tell whether a file repeats its persons, from the rivals that a one-to-one fit turns away."""

import numpy as np

from linkage_core.evidence import Evidence
from linkage_core.models.competition import compete, prior_log_odds
from linkage_core.models.protocol import Scores
from linkage_core.spec import Cardinality

SURE = 5.0
"""The log-odds that a rival needs on its own merits."""
FEWEST_REPEATS = 3
REPEATED_SHARE = 0.005
"""Of the links. Below it, competition gains more links than it loses."""


def count_repeats(evidence: Evidence, scores: Scores) -> tuple[int, int, int]:
    """The links; then, for each file, its records that look like a second copy of a linked one.

    Such a record has no link, yet agrees with a linked record as well as the median link does.
    Relatives seldom do, and about one repeat in four does.
    """
    left, right = evidence.records
    weights = scores.weights[evidence.pattern_of]
    is_link = compete(left, right, scores.log_odds(evidence), "one-to-one") >= 0
    if not is_link.any():
        return 0, 0, 0
    prior = prior_log_odds(int(is_link.sum()), evidence.layout, "many-to-many")
    strong = np.flatnonzero(weights >= max(float(np.median(weights[is_link])) - 1, SURE - prior))
    partners = np.bincount(
        np.append(left[strong], right[strong]), minlength=evidence.layout.records
    )
    of_left, of_right = partners[left[strong]], partners[right[strong]]
    repeats_a = len(np.unique(right[strong][of_right > of_left]))
    repeats_b = len(np.unique(left[strong][of_left > of_right]))
    return int(is_link.sum()), repeats_a, repeats_b


def choose_cardinality(
    evidence: Evidence, scores: Scores, names: tuple[str, str]
) -> tuple[Cardinality, str]:
    """`scores` are those of a one-to-one fit. Also returns a note that says why."""
    links, *repeats = count_repeats(evidence, scores)
    many_a, many_b = (count >= max(FEWEST_REPEATS, REPEATED_SHARE * links) for count in repeats)
    found = " and ".join(f"{n:,} in {name}" for n, name in zip(repeats, names, strict=True) if n)
    if not (many_a or many_b):
        note = "Neither file seems to repeat its persons much, so they are linked one-to-one."
        if found:
            note += (
                f" Some records do look like a second copy ({found}); "
                "set the cardinality to many-to-many to link those too."
            )
        return "one-to-one", note
    cardinality: Cardinality = (
        "many-to-many" if many_a and many_b else "many-to-one" if many_a else "one-to-many"
    )
    return cardinality, f"Persons are repeated (at least {found}), so links are {cardinality}."
