"""Tell which of many sources hold an entity more than once, from a fit that lets them."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from linkage_core.base.arrays import split_keys
from linkage_core.base.messages import Message
from linkage_core.matching.components import connected_components
from linkage_core.models.repeats import FEWEST_REPEATS, REPEATED_SHARE, SURE
from linkage_core.models.shortlist import RoughMarginals


def count_duplicates(rough: RoughMarginals) -> list[int]:
    """For each source, the entities of which it surely has several records."""
    sources = rough.evidence.sources
    left, right = split_keys(rough.evidence.keys[rough.probability > expit(SURE)])
    is_within = sources.source_of[left] == sources.source_of[right]
    left, right = left[is_within], right[is_within]
    entities = np.unique(connected_components(left, right, sources.records)[left])
    return np.bincount(sources.source_of[entities], minlength=len(sources)).tolist()


def are_many(repeated: int, records: int) -> bool:
    """Fewer may be namesakes or twins, and competition then gains more links than it loses."""
    return repeated >= max(min(FEWEST_REPEATS, records / 20), REPEATED_SHARE * records)


def duplicate_notes(judged: Sequence[tuple[str, int, bool]]) -> list[Message]:
    """From each source's name, its repeated entities, and whether it is taken to have any."""
    counts = [(Message("count_in_file", count=n, file=name), has) for name, n, has in judged if n]
    notes = []
    if found := [count for count, has in counts if has]:
        notes.append(Message("sources_repeat", found=found))
    if free := [name for name, _, has in judged if not has]:
        notes.append(Message("sources_free", files=free, count=len(free)))
    if few := [count for count, has in counts if not has]:
        notes.append(Message("sources_nearly_free", found=few))
    return notes
