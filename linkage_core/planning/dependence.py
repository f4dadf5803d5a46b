"""Find the comparisons that move together, so that one fact is not counted twice.

Matches make every field look dependent on every other. So a comparison is said to follow
another only where it does so far more than the fields that belong to the individual do.
"""

from collections.abc import Mapping
from itertools import permutations

import numpy as np

from linkage_core.arrays import Floats
from linkage_core.cleaning import Field
from linkage_core.evidence import ABSENT, APART, Evidence

PLACES = {"address", "postcode", "phone"}
INDIVIDUAL = {"person_name", "name", "date", "identifier", "email", "text"}
MOST_GIVEN = 2
SAMPLED_RECORDS = 500


def plan_dependence(evidence: Evidence, fields: Mapping[str, Field]) -> list[tuple[int, ...]]:
    """For each comparison, the positions of those that it is counted after."""
    scales = evidence.scales
    follows, chance, agreeing = _agreement(evidence)
    strength = np.zeros_like(follows)
    for one, other in permutations(range(len(scales)), 2):
        if scales[one].field == scales[other].field:
            strength[one, other] = 3
        elif _contains(fields[scales[one].field], fields[scales[other].field]):
            strength[one, other] = 2
        elif _is_real(evidence, follows[one], chance, agreeing[one], one, other):
            strength[one, other] = follows[one, other]
    strength = np.maximum(strength, strength.T)
    # Rarer agreement comes first: a street says more about the town than the town about it.
    rank = np.argsort(np.argsort(chance, kind="stable"))
    given = []
    for child in range(len(scales)):
        parents = np.flatnonzero((strength[child] > 0) & (rank < rank[child]))
        strongest = parents[np.argsort(-strength[child, parents], kind="stable")][:MOST_GIVEN]
        given.append(tuple(sorted(strongest.tolist())))
    return given


def _agreement(evidence: Evidence) -> tuple[Floats, Floats, Floats]:
    """How far g agrees beyond chance where f agrees, as [f, g]; chance; the pairs agreeing."""
    states = np.array(
        [s[levels] for s, levels in zip(evidence.states, evidence.patterns.T, strict=True)]
    )
    present = (states != ABSENT).astype(np.float32)
    agrees = present * (states != APART)
    weighted = agrees * evidence.totals.astype(np.float32)
    agreeing = weighted.sum(axis=1)
    chance = agreeing / np.maximum(present @ evidence.totals, 1)
    together = (weighted @ agrees.T + 20 * chance) / (weighted @ present.T + 20)
    return (together - chance) / np.maximum(1 - chance, 1e-6), chance, agreeing


def _is_real(
    evidence: Evidence, follows: Floats, chance: Floats, agreeing: float, one: int, other: int
) -> bool:
    scales = evidence.scales
    if follows[other] < 0.1:
        return False
    if (
        agreeing > 20 * evidence.layout.records
        and follows[other] * agreeing > 20 * evidence.layout.records
    ):
        return True
    kinds = {scales[one].kind, scales[other].kind}
    if kinds <= PLACES or kinds == {"text"}:
        return True
    yardsticks = [
        follows[at]
        for at, scale in enumerate(scales)
        if scale.field not in (scales[one].field, scales[other].field)
        and scale.kind in INDIVIDUAL | {"date_part"}
    ]
    if not yardsticks or (kinds <= INDIVIDUAL and "text" not in kinds):
        return False
    return bool(follows[other] > 2 * min(yardsticks) + 0.05)


def _contains(whole: Field, part: Field) -> bool:
    """Whether, within a record, one field's value usually repeats the other's."""
    both = np.flatnonzero((whole.codes >= 0) & (part.codes >= 0))
    both = both[:: max(len(both) // SAMPLED_RECORDS, 1)]
    wholes, parts = whole.texts[whole.codes[both]], part.texts[part.codes[both]]

    def share(texts: np.ndarray) -> float:
        return sum(
            all(word in text for word in words.split())
            for words, text in zip(parts, texts, strict=True)
        ) / max(len(both), 1)

    return share(wholes) - share(np.roll(wholes, len(wholes) // 2)) > 0.3
