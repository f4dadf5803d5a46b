"""Links between two files."""

import numpy as np

from linkage_core.arrays import Floats, Ints, split_keys
from linkage_core.deciding.resolution import Resolution
from linkage_core.models.competition import LARGEST_LOG_ODDS, compete, single_sides
from linkage_core.spec import Cardinality

TIE = 1e-6


def assign(keys: Ints, log_odds: Floats, rulings: Ints, cardinality: Cardinality) -> Resolution:
    """Link the pairs that are likelier than not. `rulings` is above 0 where clerks said match."""
    left, right = split_keys(keys)
    # Where clerks matched a record twice, more verdicts win, and then the model's preference.
    ruled = np.clip(log_odds, -10, 10) + LARGEST_LOG_ODDS - 10 - 20 / np.maximum(rulings, 1)
    held = np.where(rulings == 0, np.minimum(log_odds, 100), np.where(rulings > 0, ruled, -np.inf))
    posterior = compete(left, right, held, cardinality)
    links = np.flatnonzero(posterior > TIE)
    for records in single_sides(left, right, cardinality):
        # Approximate probabilities can put two rivals above a half. The likelier one stays.
        is_shared = np.bincount(records[links])[records[links]] > 1
        rivals = links[is_shared][np.argsort(-posterior[links[is_shared]], kind="stable")]
        winners = rivals[np.unique(records[rivals], return_index=True)[1]]
        links = np.sort(np.append(links[~is_shared], winners))
    is_link = np.zeros(len(keys), bool)
    is_link[links] = True
    everyone = np.arange(len(keys))
    return Resolution(
        pairs=everyone,
        log_odds=posterior,
        stakes=np.ones(len(keys), np.int32),
        is_link=is_link,
        link_keys=keys[links],
        link_questions=links,
        question_of=everyone,
    )
