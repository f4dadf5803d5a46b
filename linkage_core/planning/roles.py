"""What each comparison says about who or what a record is. The default model reads no more."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from linkage_core.arrays import Texts
from linkage_core.cleaning import Field
from linkage_core.comparing.measures import numbers
from linkage_core.evidence import Evidence, Role, Scale
from linkage_core.spec import Kind

OF_PERSONS: dict[Kind, Role] = {
    "person_name": "name",
    "date": "trait",
    "date_part": "trait",
    "identifier": "number",
    "email": "number",
}
OF_THINGS: dict[Kind, Role] = OF_PERSONS | {"name": "trait", "text": "trait", "address": "trait"}
"""People move house, but a site is where it is."""
NEARLY_AS_DISTINCT = 0.8
LONGEST_NAME = 100
SAMPLED_RECORDS = 500
SOME_PAIRS = 0.05
"""For each record of the smaller file."""
MOST_CLOSE = 0.05
"""The share of all pairs."""


def with_roles(evidence: Evidence, fields: Mapping[str, Field]) -> Evidence:
    scales = evidence.scales
    planned = zip(scales, _roles(scales, fields), _repeats(scales, fields), strict=True)
    scales = tuple(replace(scale, role=role, repeats=same) for scale, role, same in planned)
    return replace(evidence, scales=scales)


def with_closest_levels(evidence: Evidence) -> Evidence:
    """Where two files never write a value alike, the best level that they reach counts as close."""
    layout, scales = evidence.layout, []
    for scale, shares in zip(evidence.scales, evidence.shares, strict=True):
        reached = np.cumsum(shares)
        level = int(np.searchsorted(reached * layout.all_pairs, SOME_PAIRS * layout.smaller))
        is_rare = level < len(shares) - 1 and reached[level] < MOST_CLOSE
        scales.append(replace(scale, least_close=level if is_rare else 0))
    return replace(evidence, scales=tuple(scales))


def _roles(scales: Sequence[Scale], fields: Mapping[str, Field]) -> list[Role]:
    used = {scale.field: fields[scale.field] for scale in scales if not scale.is_stray}
    of_persons = any(field.spec.kind == "person_name" for field in used.values())
    by_kind = OF_PERSONS if of_persons else OF_THINGS
    titles = set() if of_persons else _titles(used)
    roles: list[Role] = []
    for scale in scales:
        role = "context" if scale.is_stray else by_kind.get(scale.kind, "context")
        roles.append("title" if scale.field in titles and scale.exact_count else role)
    return roles


def _titles(fields: Mapping[str, Field]) -> set[str]:
    """A thing is named by those of its short texts that tell most records apart."""
    distinctness, lengths = {}, {}
    for name, field in fields.items():
        if field.spec.kind in ("name", "text") and (filled := field.counts.sum()):
            shares, records = field.counts / filled, len(field.codes)
            distinctness[name] = -np.log(shares @ shares) * (filled / records) ** 2
            lengths[name] = field.values.str.len().mean()
    least = NEARLY_AS_DISTINCT * max(distinctness.values(), default=0)
    distinct = [name for name in distinctness if distinctness[name] >= least]
    longest = max(LONGEST_NAME, min((lengths[name] for name in distinct), default=0))
    return {name for name in distinct if lengths[name] <= longest}


def _repeats(scales: Sequence[Scale], fields: Mapping[str, Field]) -> list[tuple[int, ...]]:
    """For each comparison, the others that state the same fact, as a full name and its parts do."""
    repeats: list[list[int]] = [[] for _ in scales]
    for (i, one), (j, other) in combinations(enumerate(fields[s.field] for s in scales), 2):
        orders = (one, other), (other, one)
        if one is other or any(_contains(*pair) or _is_age(*pair) for pair in orders):
            repeats[i].append(j)
            repeats[j].append(i)
    return list(map(tuple, repeats))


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
