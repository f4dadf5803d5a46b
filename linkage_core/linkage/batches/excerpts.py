"""Fields cut down to the values that a batch's pairs hold, so that only those are prepared.

How common a value, a trigram or a word is remains what it is in the whole field.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from linkage_core.base.arrays import Floats, Ints
from linkage_core.cleaning import Field
from linkage_core.linkage.batches.prepared import Prepared, trigrams_of, values_of, words_of
from linkage_core.spec import Spec

NEED_ALL_VALUES = ("code_rows", "partly_known", "other_known_part")
"""These measures learn from a field's other values."""


@dataclass(frozen=True, eq=False, kw_only=True)
class _Excerpt(Field):
    whole: Field
    chosen: Ints
    """The positions of its values among the whole field's."""
    prepared: Prepared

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
        return self.prepared.holders(self.whole, trigrams_of, keys), self.whole.counts.sum()

    def records_with_words(self, tokens: sparse.csr_array) -> tuple[Floats, int]:
        return self.prepared.holders(
            self.whole, words_of, words_of(self).keys
        ), self.whole.counts.sum()


def excerpts(
    spec: Spec, fields: Mapping[str, Field], records: Ints, prepared: Prepared
) -> dict[str, Field]:
    """Only these records have values in them. All records keep their numbers."""
    found = dict(fields)
    for name, whole in fields.items():
        tests = [
            x for each in spec.comparisons if each.field == name for x in each.levels + each.unless
        ]
        needs_all = any(measure in test for test in tests for measure in NEED_ALL_VALUES)
        values, own = values_of(whole, records)
        if len(values) and not needs_all and not whole.spec.has_alternatives:
            codes = np.full(len(whole.codes), -1, np.int32)
            codes[records] = own
            texts = whole.values.iloc[values].reset_index(drop=True)
            found[name] = _Excerpt(
                whole.spec, texts, codes, whole=whole, chosen=values, prepared=prepared
            )
    return found
