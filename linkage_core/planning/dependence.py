"""Find the comparisons that move together, so that one fact is not counted twice."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np

from linkage_core.arrays import Texts
from linkage_core.association import INDIVIDUAL, PLACES, Association, measure_association
from linkage_core.cleaning import Field
from linkage_core.comparing.measures import numbers
from linkage_core.evidence import Evidence

MOST_GIVEN = 2
COMMON = 0.03
SAMPLED_RECORDS = 500
TOO_MANY_FOR_MATCHES = 20
"""Agreeing pairs for each record."""


def plan_dependence(evidence: Evidence, fields: Mapping[str, Field]) -> list[tuple[int, ...]]:
    """For each comparison, the positions of those that it is counted after."""
    scales, association = evidence.scales, measure_association(evidence)
    strength = np.zeros_like(association.follows)
    for one, other in permutations(range(len(scales)), 2):
        whole, part = fields[scales[one].field], fields[scales[other].field]
        if whole is part:
            strength[one, other] = 3
        elif _contains(whole, part) or _is_age(whole, part):
            strength[one, other] = 2
        elif _moves_with(evidence, association, one, other):
            strength[one, other] = association.follows[one, other]
    strength = np.maximum(strength, strength.T) * np.sqrt(association.seen)
    # Rarer agreement comes first: a street says more about the town than the town about it.
    # But a field that is often empty comes last, or the others would lean on nothing.
    is_sparse = evidence.totals @ (evidence.patterns == 0) > 0.5 * evidence.totals.sum()
    is_long = [fields[scale.field].values.str.len().mean() > 100 for scale in scales]
    is_detail = [scale.name != scale.field for scale in scales]
    rank = np.argsort(np.lexsort(np.array([association.chance, is_detail, is_sparse, is_long])))
    given = []
    for child in range(len(scales)):
        parents = np.flatnonzero((strength[child] > 0.02) & (rank < rank[child]))
        strongest = parents[np.argsort(-strength[child, parents], kind="stable")][:MOST_GIVEN]
        given.append(tuple(sorted(strongest.tolist())))
    return given


def _moves_with(evidence: Evidence, association: Association, one: int, other: int) -> bool:
    if evidence.scales[one].is_stray or evidence.scales[other].is_stray:
        return False
    kinds = {evidence.scales[at].kind for at in (one, other)}
    follows = association.follows[one, other]
    # A common agreement carries too little weight for a slight dependence to matter.
    if association.chance[other] > COMMON and follows < 0.25:
        return False
    if (
        follows > 0.1
        and follows * association.pairs[one] > TOO_MANY_FOR_MATCHES * evidence.layout.records
    ):
        return True
    if follows > 0.1 and kinds == {"text"}:
        return True
    if kinds <= INDIVIDUAL and ("name" not in kinds or "date" in kinds):
        return False
    return bool(association.stands_out[one, other] or (kinds <= PLACES and follows > 0.7))


def _sampled(one: Field, other: Field) -> tuple[np.ndarray, np.ndarray]:
    """The value codes of some records that have both fields."""
    spaced = np.arange(0, len(one.codes), max(len(one.codes) // (10 * SAMPLED_RECORDS), 1))
    both = spaced[(one.codes[spaced] >= 0) & (other.codes[spaced] >= 0)]
    both = both[:: max(len(both) // SAMPLED_RECORDS, 1)]
    return one.codes[both], other.codes[both]


def _contains(whole: Field, part: Field) -> bool:
    """Whether, within a record, one field's value usually repeats the other's."""
    of_whole, of_part = _sampled(whole, part)
    wholes, parts = whole.values.iloc[of_whole].to_numpy(), part.values.iloc[of_part].to_numpy()

    def share(texts: Texts) -> float:
        pairs = zip(parts, texts, strict=True)
        return sum(all(word in text for word in words.split()) for words, text in pairs) / len(
            parts
        )

    return len(parts) >= 10 and share(wholes) - share(np.roll(wholes, len(wholes) // 2)) > 0.3


def _is_age(born: Field, age: Field) -> bool:
    if born.spec.kind not in ("date", "date_part") or age.spec.kind != "number":
        return False
    of_born, of_age = _sampled(born, age)
    years = born.derived(numbers)[of_born] // (10_000 if born.spec.kind == "date" else 1)
    # The files may be of different years, and their records come one file after the other.
    steps = np.abs(np.diff(years + age.derived(numbers)[of_age]))
    return len(steps) >= 10 and np.mean(steps <= 1) > 0.7 > np.mean(np.abs(np.diff(years)) <= 1)
