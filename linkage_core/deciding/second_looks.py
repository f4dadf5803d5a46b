"""The verdicts that do not settle their pair until another clerk has seen it."""

import numpy as np

from linkage_core.arrays import Bools, Ints
from linkage_core.deciding.resolution import Resolution
from linkage_core.models.protocol import NEAR_CERTAIN
from linkage_core.review.tally import Tally

LARGE_STAKE = 9
"""A lone verdict that would overturn this many pairs waits for a second look too."""


def needs_second_look(tally: Tally, unaided: Resolution, judged: Ints) -> Bools:
    """For each pair of the tally. `judged` holds their positions among the scored pairs."""
    question = unaided.question_of[judged]
    against = -np.sign(tally.lead) * np.append(unaided.log_odds, -np.inf)[question].clip(-99, 99)
    stakes = np.append(unaided.stakes, 1)[question]
    surprising = (against > NEAR_CERTAIN) | ((against > 0) & (stakes >= LARGE_STAKE))
    # An unsure second look confirms nothing, so it calls for a third as a contrary one does.
    is_alone, is_split = tally.decided == 1, (tally.lead == 0) & (tally.decided == 2)
    return (tally.looks <= 2) & ((is_alone & surprising) | is_split)
