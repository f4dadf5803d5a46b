"""Turn a comparison's spec into the level that each pair takes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from linkage_core.arrays import Bools, Floats, Ints
from linkage_core.cleaning import Field
from linkage_core.comparing.bounds import BOUNDS
from linkage_core.comparing.measures import DISTANCES, SIMILARITIES, TESTS, Measure, codes_in
from linkage_core.errors import InputError
from linkage_core.spec import ComparisonSpec

MISSING = 0
SWAP_LEVELS = ("swapped", "crossed")
"""Both values stand in the partner field's place, or only the first record's does."""
FREQUENCY_STEP = 3
"""Each class of value frequency spans this factor."""


@dataclass(frozen=True)
class Rule:
    measure: Measure
    least: float = -np.inf
    most: float = np.inf

    def holds(self, values: Floats) -> Bools:
        return (values >= self.least) & (values <= self.most)


def known_levels() -> list[str]:
    graded = [f"{name} >= N" for name in SIMILARITIES] + [f"{name} <= N" for name in DISTANCES]
    return ["exact", *SWAP_LEVELS, *TESTS, *graded]


def parse_rule(level: str, comparison: str) -> Rule:
    if level in TESTS:
        return Rule(TESTS[level], least=1)
    if found := re.fullmatch(r"(\w+) *([<>])= *(\d+\.?\d*)", level):
        if found[2] == ">" and found[1] in SIMILARITIES:
            return Rule(SIMILARITIES[found[1]], least=float(found[3]) - 1e-6)
        if found[2] == "<" and found[1] in DISTANCES:
            return Rule(DISTANCES[found[1]], most=float(found[3]) + 1e-9)
    known = known_levels()
    raise InputError(
        f'The comparison "{comparison}" has the unknown level "{level}". Use {", ".join(known)}.'
    )


def find_field(fields: Mapping[str, Field], name: str | None, user: str) -> Field:
    if name is None or name not in fields:
        raise InputError(f'{user} needs the field "{name}". The fields are {", ".join(fields)}.')
    return fields[name]


class Comparison:
    """Levels are numbered: 0 for missing, exact agreement from rare to common, then the rest."""

    def __init__(self, spec: ComparisonSpec, fields: Mapping[str, Field]) -> None:
        user = f'The comparison "{spec.name}"'
        self.spec = spec
        self.field = find_field(fields, spec.field, user)
        self.inexact = [level for level in spec.levels if level != "exact"]
        swaps = any(level in SWAP_LEVELS for level in self.inexact)
        self.partner = find_field(fields, spec.swaps_with, user) if swaps else None
        self.rules = {
            level: [parse_rule(part, spec.name) for part in level.split(" and ")]
            for level in self.inexact
            if level not in SWAP_LEVELS
        }
        exact_labels, self.exact_level = self._exact_levels()
        self.exact_count = len(exact_labels)
        self.labels = ["missing", *exact_labels, *self.inexact, "different"]

    def _exact_levels(self) -> tuple[list[str], Ints]:
        """The labels, and the level that agreement on each value takes."""
        counts = self.field.counts
        if "exact" not in self.spec.levels:
            return [], np.zeros(len(counts), np.uint8)
        classes = np.log(np.maximum(counts, 2) / 2) / np.log(FREQUENCY_STEP) * self.spec.frequencies
        used, position = np.unique((classes + 1e-9).astype(int), return_inverse=True)
        labels = [
            f"exact, on up to {counts[position == at].max():,} rows" for at in range(len(used))
        ]
        return labels if len(used) > 1 else ["exact"], (position + 1).astype(np.uint8)

    @property
    def exact_shares(self) -> tuple[float, ...]:
        records = np.bincount(self.exact_level, self.field.counts, self.exact_count + 1)[1:] + 1
        return tuple((records / records.sum()).tolist())

    def levels(self, left: Ints, right: Ints) -> Ints:
        x, y = self.field.codes[left], self.field.codes[right]
        result = np.zeros(len(x), np.uint8)
        pending = (x >= 0) & (y >= 0)
        if self.exact_count:
            equal = pending & (x == y)
            result[equal] = self.exact_level[x[equal]]
            pending &= ~equal
        rest = np.flatnonzero(pending)
        values = len(self.field.values)
        if values**2 < len(rest):
            table = self._inexact_levels(*np.divmod(np.arange(values**2), values))
            result[rest] = table[x[rest] * values + y[rest]]
        else:
            result[rest] = self._inexact_levels(x[rest], y[rest])
        if self.partner:
            self._mark_swaps(result, rest, left[rest], right[rest])
        return result

    def _inexact_levels(self, x: Ints, y: Ints) -> Ints:
        result = np.full(len(x), len(self.labels) - 1, np.uint8)
        measured = cache(lambda measure: self._measure(measure, x, y))
        # Worst level first, so that a better one overwrites it.
        for level, rules in reversed(self.rules.items()):
            holds = [rule.holds(measured(rule.measure)) for rule in rules]
            result[np.all(holds, axis=0)] = self.labels.index(level)
        return result

    def _measure(self, measure: Measure, x: Ints, y: Ints) -> Floats:
        """A cheap bound stands in for the true value where even it meets no level's rule."""
        if measure not in BOUNDS:
            return measure(self.field, x, y)
        values = BOUNDS[measure](self.field, x, y)
        rules = [rule for rules in self.rules.values() for rule in rules if rule.measure is measure]
        hopeful = np.flatnonzero(np.any([rule.holds(values) for rule in rules], axis=0))
        values[hopeful] = measure(self.field, x[hopeful], y[hopeful])
        return values

    @cached_property
    def _partner_codes(self) -> Ints:
        """Each record's value of the partner field, coded as a value of this field."""
        assert self.partner
        recode = codes_in(self.field, self.partner.values)
        return np.append(recode, -1)[self.partner.codes]

    def _mark_swaps(self, result: Ints, pairs: Ints, left: Ints, right: Ints) -> None:
        own, other = self.field.codes, self._partner_codes
        crossed = own[left] == other[right]
        swapped = pairs[crossed & (own[right] == other[left])]
        if "crossed" in self.labels:
            result[pairs[crossed]] = np.minimum(
                result[pairs[crossed]], self.labels.index("crossed")
            )
        # A swap is one fact. The comparison without that level leaves it to its partner.
        result[swapped] = self.labels.index("swapped") if "swapped" in self.labels else MISSING
