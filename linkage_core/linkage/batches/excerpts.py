"""Fields cut down to the values that a batch's pairs hold, so that only those are prepared.

How common a value, a trigram or a word is remains what it is in the whole field.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from linkage_core.base.arrays import Floats, Ints, count_codes, positions_in
from linkage_core.base.texts import as_arrow
from linkage_core.cleaning import Field
from linkage_core.cleaning.ngrams import Tokens, ngrams
from linkage_core.comparing.measures import word_matrix
from linkage_core.linkage.search.index import word_keys
from linkage_core.spec import Spec

NEED_ALL_VALUES = ("code_rows", "partly_known", "other_known_part")
"""These measures learn from a field's other values."""

Tokeniser = Callable[[Field], Tokens]


def _trigrams(field: Field) -> Tokens:
    return ngrams(field, 3)


def _words(field: Field) -> Tokens:
    words = pc.unique(pc.list_flatten(pc.split_pattern(as_arrow(field.values), " ")))
    return Tokens(word_matrix(field), word_keys(words.to_pylist()))


@dataclass(frozen=True, eq=False)
class Holders:
    """The number of records that hold each token of a field."""

    keys: Ints
    """Sorted."""
    records: Ints

    @classmethod
    def of(cls, field: Field, tokeniser: Tokeniser, sign: int = 1) -> "Holders":
        matrix, keys = tokeniser(field)
        order = np.argsort(keys)
        return cls(keys[order], sign * (matrix.T @ field.counts)[order].astype(np.int64))

    def __add__(self, other: "Holders") -> "Holders":
        keys, position = np.unique(np.append(self.keys, other.keys), return_inverse=True)
        records = np.bincount(position, np.append(self.records, other.records)).astype(np.int64)
        return Holders(keys[records != 0], records[records != 0])


@dataclass(frozen=True, eq=False)
class TokenCounts:
    """They are counted when a batch first needs them, and then only kept up to date."""

    known: dict[tuple[str, Tokeniser], Holders] = field(default_factory=dict)

    def holders(self, whole: Field, tokeniser: Tokeniser, keys: Ints) -> Floats:
        if (whole.spec.name, tokeniser) not in self.known:
            self.known[whole.spec.name, tokeniser] = Holders.of(whole, tokeniser)
        found = self.known[whole.spec.name, tokeniser]
        counts = np.append(found.records, 0)[positions_in(found.keys, keys)]
        return counts.astype(np.float32)

    def after(
        self, before: Mapping[str, Field], gone: Ints, now: Mapping[str, Field], new: Ints
    ) -> "TokenCounts":
        known = dict(self.known)
        for name, tokeniser in known:
            for whole, records, sign in ((before[name], gone, -1), (now[name], new, 1)):
                values, codes = _values_of(whole, records)
                part = Field(whole.spec, whole.values.iloc[values].reset_index(drop=True), codes)
                if len(values):
                    known[name, tokeniser] += Holders.of(part, tokeniser, sign)
        return TokenCounts(known)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Excerpt(Field):
    whole: Field
    chosen: Ints
    """The positions of its values among the whole field's."""
    tokens: TokenCounts

    @cached_property
    def counts(self) -> Ints:
        return self.whole.counts[self.chosen]

    @cached_property
    def bits(self) -> float:
        return self.whole.bits

    @cached_property
    def has_several_words(self) -> bool:
        return self.whole.has_several_words

    def records_with_trigrams(self, tokens: sparse.csr_array, keys: Ints) -> tuple[Floats, int]:
        return self.tokens.holders(self.whole, _trigrams, keys), self.whole.counts.sum()

    def records_with_words(self, tokens: sparse.csr_array) -> tuple[Floats, int]:
        return self.tokens.holders(self.whole, _words, _words(self).keys), self.whole.counts.sum()


def excerpts(
    spec: Spec, fields: Mapping[str, Field], records: Ints, tokens: TokenCounts
) -> dict[str, Field]:
    """Only these records have values in them. All records keep their numbers."""
    found = dict(fields)
    for name, whole in fields.items():
        tests = [
            x for each in spec.comparisons if each.field == name for x in each.levels + each.unless
        ]
        needs_all = any(measure in test for test in tests for measure in NEED_ALL_VALUES)
        values, own = _values_of(whole, records)
        if len(values) and not needs_all and not whole.spec.has_alternatives:
            codes = np.full(len(whole.codes), -1, np.int32)
            codes[records] = own
            texts = whole.values.iloc[values].reset_index(drop=True)
            found[name] = _Excerpt(
                whole.spec, texts, codes, whole=whole, chosen=values, tokens=tokens
            )
    return found


def _values_of(whole: Field, records: Ints) -> tuple[Ints, Ints]:
    """The values that these records have, and each one's position among those."""
    codes = whole.codes[records]
    is_held = count_codes(codes, len(whole.values)) > 0
    position = np.append(np.cumsum(is_held, dtype=np.int32) - 1, np.int32(-1))
    return np.flatnonzero(is_held), position[codes]
