from itertools import combinations

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from linkage_core.blocking.blocks import Blocks, count_pairs
from linkage_core.blocking.candidates import Blocker, candidates_of
from linkage_core.blocking.space import PairSpace
from linkage_core.cleaning import Field
from linkage_core.reading.sources import Sources
from linkage_core.spec import FieldSpec, PassSpec

keys = st.lists(st.integers(-1, 3), min_size=1, max_size=8)
files = st.lists(st.tuples(keys, st.booleans()), min_size=1, max_size=4)


def sources_of(files):
    deliveries = tuple((source, len(own)) for source, (own, _) in enumerate(files))
    return Sources(deliveries, tuple(has_duplicates for _, has_duplicates in files))


def by_brute_force(keys, sources, first_new=0):
    ordered = sorted(range(len(keys)), key=lambda record: sources.source_of[record])
    return sorted(
        one << 32 | other
        for one, other in combinations(ordered, 2)
        if keys[one] == keys[other] != -1 and max(one, other) >= first_new
        if sources.source_of[one] != sources.source_of[other]
        or (len(sources) != 2 and sources.has_duplicates[sources.source_of[one]])
    )


def assert_gives(expected, keys, space):
    blocks = Blocks(keys, space)
    assert blocks.count == count_pairs(keys, space) == len(expected)
    assert sorted(blocks.sample(len(expected), np.random.default_rng(0))) == expected
    listed, _ = candidates_of([blocks.partners()], space.leading)
    assert sorted(space.record_keys(listed)) == expected


@given(files)
def test_pairs_are_counted_listed_and_sampled_as_by_brute_force(files):
    keys, sources = np.concatenate([own for own, _ in files]), sources_of(files)
    assert_gives(by_brute_force(keys, sources), keys, PairSpace.of(sources))
    assert sources.all_pairs == len(by_brute_force(0 * keys, sources))


@given(files, st.lists(st.tuples(st.integers(0, 3), keys), min_size=1, max_size=3))
def test_a_batch_brings_the_pairs_that_have_one_of_its_records(files, batches):
    keys, sources = np.concatenate([own for own, _ in files]), sources_of(files)
    for source, own in batches:
        first_new, keys = len(keys), np.append(keys, own)
        sources = sources.with_batch(source % len(files), len(own))
    assert_gives(by_brute_force(keys, sources, first_new), keys, PairSpace.of_batch(sources))


@given(keys, st.lists(st.integers(-1, 30), min_size=64, max_size=90), st.booleans())
def test_a_few_records_against_many_have_the_pairs_of_brute_force(few, many, are_few_first):
    files = [(few, False), (many, False)][:: 1 if are_few_first else -1]
    codes, sources = np.concatenate([own for own, _ in files], dtype=np.int32), sources_of(files)
    field = Field(FieldSpec("f", "category", ("f",)), pd.Series(range(31)).astype("str"), codes)
    blocker, wanted = Blocker({"f": field}, PairSpace.of(sources)), PassSpec(("f",))
    listed, _ = candidates_of([blocker.partners(wanted)], blocker.space.leading)
    assert listed.tolist() == by_brute_force(codes, sources)
    assert blocker.count([wanted]) == [len(listed)]
