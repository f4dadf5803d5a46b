"""A spec's rules, ready to be tested on any pair. The model never sees them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Ints, ranges, split_keys
from linkage_core.base.errors import refusal
from linkage_core.base.messages import Message
from linkage_core.cleaning import Field
from linkage_core.cleaning.cleaner import Cleaner
from linkage_core.planning.conditions import Condition, check_columns, read_condition
from linkage_core.reading import Dataset
from linkage_core.reading.sources import Sources
from linkage_core.spec.rules import Action, RuleSpec

NO_RULE = -1
PAIRS_A_RECORD, PAIRS_IN_ANY_CASE = 20, 10_000
"""An always rule may link this many pairs for each record, and this many more."""
TESTED_A_PAIR = 5
"""Its equalities alone may hold for this many times as many, if other conditions narrow them."""
CHUNK_PAIRS = 2**20


def most_linked(sources: Sources) -> int:
    return PAIRS_A_RECORD * sources.records + PAIRS_IN_ANY_CASE


@dataclass(frozen=True, eq=False)
class Rulebook:
    """A rule is known by its position."""

    rules: tuple[RuleSpec, ...]
    conditions: tuple[tuple[Condition, ...], ...]
    """Those of each rule."""
    sources: Sources
    always_keys: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The pairs for which an always rule holds, sorted, whether or not blocking finds them."""

    def holds(self, rule: int, keys: Ints) -> Bools:
        """Except between two files, a rule holds if it does with the records in either order."""
        left, right = split_keys(keys)
        found = np.zeros(len(keys), bool)
        found[self._passing(rule, left, right)] = True
        if self.sources.is_clustered:
            turned = np.flatnonzero(~found)
            found[turned[self._passing(rule, right[turned], left[turned])]] = True
        return found

    def _passing(self, rule: int, first: Ints, second: Ints) -> Ints:
        """The positions of the pairs that meet every condition."""
        head, *rest = self.conditions[rule]
        at = np.flatnonzero(head.holds(first, second))
        for condition in rest:
            at = at[condition.holds(first[at], second[at])]
        return at

    def first_rule(self, keys: Ints) -> Ints:
        """For each pair, the first rule that holds, or NO_RULE."""
        found = np.full(len(keys), NO_RULE, np.int8)
        for start in range(0, len(keys), CHUNK_PAIRS):
            some = slice(start, start + CHUNK_PAIRS)
            for rule in reversed(range(len(self.rules))):
                found[some][self.holds(rule, keys[some])] = rule
        return found

    def says(self, action: Action, rules: Ints) -> Bools:
        """Whether each of these rules has that action. NO_RULE has none."""
        return np.array([*(rule.action == action for rule in self.rules), False])[rules]

    def has(self, action: Action) -> bool:
        return any(rule.action == action for rule in self.rules)

    def names(self, rules: Ints) -> pd.Index:
        """NO_RULE has an empty one."""
        return pd.Index([*(rule.name for rule in self.rules), ""], dtype="str")[rules]

    def pairs_of(self, rule: int) -> Ints:
        """The sorted keys of all the pairs for which an always rule holds."""
        most, source_of = most_linked(self.sources), self.sources.source_of
        within, found = np.array(self.sources.within), sorted_union()
        for first, second in self._agreeing(rule):
            one, other = source_of[first], source_of[second]
            is_pair = (one != other) | (within[one] & (first != second))
            first, second = first[is_pair], second[is_pair]
            at = self._passing(rule, first, second)
            found = sorted_union(found, self.sources.keys(first[at], second[at]))
            if len(found) > most:
                raise refusal("always_links_too_many", rule=self.rules[rule].name, most=most)
        return found

    def _agreeing(self, rule: int) -> Iterator[tuple[Ints, Ints]]:
        """The records that meet the rule's equalities, by a sort-merge join, a part at a time."""
        block = np.zeros(2 * self.sources.records, np.int64)
        for condition in self.conditions[rule]:
            if condition.spec.is_equality:
                codes = pd.factorize(np.concatenate(condition.numbers))[0]
                is_present = (block >= 0) & (codes >= 0)
                block = np.where(is_present, pd.factorize(block << 32 | codes)[0], -1)
        as_first, as_second = np.split(block, 2)
        firsts, seconds = np.flatnonzero(as_first >= 0), np.flatnonzero(as_second >= 0)
        seconds = seconds[np.argsort(as_second[seconds], kind="stable")]
        sizes = np.bincount(as_second[seconds], minlength=len(block))
        starts, counts = (np.cumsum(sizes) - sizes)[as_first[firsts]], sizes[as_first[firsts]]
        most = most_linked(self.sources)
        if counts.sum() > TESTED_A_PAIR * most * (1 + self.sources.is_clustered):
            raise refusal("always_links_too_many", rule=self.rules[rule].name, most=most)
        edges = np.flatnonzero(np.diff(np.cumsum(counts) // (4 * CHUNK_PAIRS))) + 1
        for part in np.split(np.arange(len(firsts)), edges):
            partners = seconds[ranges(starts[part], counts[part])]
            yield np.repeat(firsts[part], counts[part]), partners

    def with_always_keys(self) -> Self:
        always = [at for at, rule in enumerate(self.rules) if rule.action == "always"]
        return replace(self, always_keys=sorted_union(*map(self.pairs_of, always)))

    def among(self, sources: Sources) -> Self:
        """Once it is known which sources are free of duplicates."""
        return replace(
            self, sources=sources, always_keys=self.always_keys[sources.allow(self.always_keys)]
        )

    def cleaners(self, source: int, id_column: str | None) -> dict[str, Cleaner]:
        """Those of a source's columns other than its ids, which a batch is held against."""
        operands = [x for rule in self.conditions for each in rule for x in each.operands]
        found = filter(None, (operand.cleaners[source] for operand in operands))
        return {f"rule on {x.columns}": x for x in found if x.columns != (id_column,)}

    def with_batch(self, sources: Sources, records: Dataset, rows: Ints) -> Self:
        """`sources` include the batch, whose records are these rows of `records`."""
        source = sources.deliveries[-1][0]
        conditions = tuple(
            tuple(each.with_records(source, records, rows) for each in rule)
            for rule in self.conditions
        )
        return replace(self, conditions=conditions, sources=sources).with_always_keys()


def sorted_union(*keys: Ints) -> Ints:
    ordered = np.sort(np.concatenate([np.zeros(0, np.int64), *keys]))
    return ordered[np.diff(ordered, prepend=-1) != 0]


def read_rules(
    rules: Sequence[RuleSpec],
    datasets: Sequence[Dataset],
    fields: Mapping[str, Field],
    sources: Sources,
) -> tuple[Rulebook, list[Message]]:
    """The rulebook, still without its `always_keys`, and the notes on how its columns were read."""
    check_columns(rules, datasets)
    read = [
        [read_condition(rule.name, each, datasets, fields) for each in rule.conditions]
        for rule in rules
    ]
    conditions = tuple(tuple(condition for condition, _ in rule) for rule in read)
    notes = dict.fromkeys(note for rule in read for _, own in rule for note in own)
    return Rulebook(tuple(rules), conditions, sources), [*notes]
