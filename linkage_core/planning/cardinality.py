"""Tell whether a file repeats its persons, from the rivals that a one-to-one fit turns away."""

from collections.abc import Sequence

import numpy as np

from linkage_core.models.competition import prior_log_odds
from linkage_core.models.knots import rival_groups
from linkage_core.models.protocol import Scores
from linkage_core.models.shortlist import Glance
from linkage_core.spec import Cardinality

SURE = 5.0
"""The log-odds that a rival needs on its own merits."""
FEWEST_REPEATS = 3
REPEATED_SHARE = 0.005
"""Of the links. Below it, competition gains more links than it loses."""


def count_repeats(glance: Glance, scores: Scores) -> tuple[float, int, int]:
    """The expected matches; then, for each file, the persons that it seems to hold twice.

    Both records must agree with one of the other file about as well as the median match does.
    Relatives seldom do, and about one repeat in four does.
    """
    evidence, probability = glance.evidence, glance.probability
    left, right = evidence.records
    weights = scores.weights[evidence.pattern_of]
    matches, likely = float(probability.sum()), probability > 1e-3
    if matches < 1 or not likely.any():
        return matches, 0, 0
    median = np.quantile(weights[likely], 0.5, weights=probability[likely], method="inverted_cdf")
    prior = prior_log_odds(matches, evidence.layout, "many-to-many")
    strong = np.flatnonzero(weights >= max(float(median) - 1, SURE - prior))
    # A person counts once, however many rows each file has of them.
    person = rival_groups(left[strong], right[strong], evidence.layout.records)
    repeats_a, repeats_b = (
        len(np.unique(person[np.flatnonzero(np.bincount(side[strong]) > 1)]))
        for side in (right, left)
    )
    return matches, repeats_a, repeats_b


def choose_cardinality(
    glance: Glance, scores: Scores, names: Sequence[str]
) -> tuple[Cardinality, str]:
    """From a one-to-one fit. Also returns a note that says why."""
    links, *repeats = count_repeats(glance, scores)
    many_a, many_b = (count >= max(FEWEST_REPEATS, REPEATED_SHARE * links) for count in repeats)
    found = " and ".join(f"{n:,} in {name}" for n, name in zip(repeats, names, strict=True) if n)
    if not (many_a or many_b):
        note = "Neither file seems to repeat its persons much, so they are linked one-to-one."
        if found:
            note += (
                f" A few do seem to be there twice ({found}); "
                "set the cardinality to many-to-many to link those too."
            )
        return "one-to-one", note
    cardinality: Cardinality = (
        "many-to-many" if many_a and many_b else "many-to-one" if many_a else "one-to-many"
    )
    return cardinality, f"Persons are repeated (at least {found}), so links are {cardinality}."
