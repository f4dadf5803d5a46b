"""The pairs that may be matches, with probabilities that add up for each record."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Floats, Ints, split_keys
from linkage_core.base.errors import refusal
from linkage_core.deciding.amending import find_conflicts
from linkage_core.linkage.run import Run

LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True, eq=False)
class Chances:
    keys: Ints
    probability: Floats
    is_link: Bools
    is_exclusive: tuple[bool, bool]
    """For each file, whether a record of it has one match at most."""


def check_two_files(files: int) -> None:
    if files > 2:
        raise refusal("analysis_of_many_files")
    if files == 1:
        raise refusal("analysis_of_one_file")


def chances_of(run: Run) -> Chances:
    """From the decisions, so they serve every method and hold every verdict."""
    check_two_files(len(run.evidence.sources))
    if run.imported and (count := find_conflicts(run.link_keys, run.evidence.sources)[0].sum()):
        raise refusal("analysis_of_rival_links", count=count)
    decisions, resolution = run.decisions, run.decisions.resolution
    kept = resolution.is_link | (resolution.probability >= LEAST_PROBABILITY)
    keys, is_link = decisions.keys[resolution.pairs[kept]], resolution.is_link[kept]
    is_exclusive = run.evidence.sources.exclusive
    probability = coherent(keys, resolution.probability[kept], is_link, is_exclusive)
    return Chances(keys, probability, is_link, is_exclusive)


def coherent(
    keys: Ints, probability: Floats, is_link: Bools, is_exclusive: tuple[bool, bool]
) -> Floats:
    """Calibrated probabilities can add up to more than 1. Then a link's rivals give way."""
    for records, exclusive in zip(split_keys(keys), is_exclusive, strict=True):
        if exclusive:
            room = np.maximum(1 - np.bincount(records, probability * is_link), 0)
            wanted = np.bincount(records, probability * ~is_link)
            granted = np.minimum(room, wanted) / np.maximum(wanted, 1e-300)
            probability = np.where(is_link, probability, probability * granted[records])
    return probability


def candidate_probabilities(run: Run) -> pd.DataFrame:
    """id_a, id_b, probability and linked (1 or 0), each record of A with its likeliest first."""
    chances = chances_of(run)
    order = np.lexsort((-chances.probability, split_keys(chances.keys)[0]))
    order = order[(chances.is_link | (chances.probability > 0))[order]]
    return run.roster.pairs(chances.keys[order])[["id_a", "id_b"]].assign(
        probability=chances.probability[order], linked=chances.is_link[order].astype(np.int8)
    )
