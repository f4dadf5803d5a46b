"""Blocking keys: a field's value, or a part of it that survives a typo."""

import re
import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from linkage_core.base.arrays import (
    AHEAD,
    SCATTER,
    Bools,
    Ints,
    by_hash,
    compiled,
    count_codes,
    looked_up,
    places_in_group,
    prefetch,
)
from linkage_core.base.messages import Message
from linkage_core.cleaning import Field
from linkage_core.cleaning.fields import find_field
from linkage_core.cleaning.phonetic import coded, phonetic_texts, soundexes, sounds
from linkage_core.spec import PassSpec

PART = 30
"""The most records in a part of a block that is split."""
SORTED_BY = 4
"""The fields by which such a block is sorted first."""


def parse_key(key: str, fields: Mapping[str, Field]) -> tuple[Field, str, int]:
    """The field, what is taken of it, and how many characters. A key is `field`, `first4(field)`,
    `last3(field)`, `sound(field)` or `soundex(field)`."""
    found = re.fullmatch(r"(first|last|sound|soundex)(\d{0,3})\((.+)\)", key)
    if key in fields or not found:
        return find_field(fields, key, Message("a_blocking_pass")), "", 0
    return (
        find_field(fields, found[3], Message("the_blocking_key", key=key)),
        found[1],
        int(found[2] or 1),
    )


def key_codes(key: str, fields: Mapping[str, Field], records: Ints | slice = slice(None)) -> Ints:
    """A code for each of the records, by the first of its alternatives, or -1."""
    field, how, length = parse_key(key, fields)
    codes = field.first.codes[records]
    return looked_up(field.first.derived(_value_codes, how, length), codes) if how else codes


def pass_codes(blocking_pass: PassSpec, fields: Mapping[str, Field]) -> Ints:
    """For each record, a number that it shares with those that agree on every key, or -1."""
    keys = combine([key_codes(key, fields) for key in blocking_pass.keys])
    return split_large(keys, np.arange(len(keys), dtype=np.int32), blocking_pass, fields)


def has_alternatives(blocking_pass: PassSpec, fields: Mapping[str, Field]) -> bool:
    return any(parse_key(key, fields)[0].spec.has_alternatives for key in blocking_pass.keys)


def pass_entries(
    blocking_pass: PassSpec, fields: Mapping[str, Field], records: Ints
) -> tuple[Ints, Ints]:
    """A record enters a block for each combination of its alternatives.

    For each entry, this gives its place among `records`, in order, and its key.
    """
    places, parts = np.arange(len(records)), list[Ints]()
    for key in blocking_pass.keys:
        field, how, length = parse_key(key, fields)
        if field.spec.has_alternatives:
            entry, codes = field.alternatives.listed(field.codes[records[places]])
            places, parts = places[entry], [part[entry] for part in parts]
            parts.append(field.first.derived(_value_codes, how, length)[codes] if how else codes)
        else:
            parts.append(key_codes(key, fields, records[places]))
    keys = split_large(combine(parts), records[places], blocking_pass, fields)
    is_new = ~pd.DataFrame({"place": places, "key": keys}).duplicated().to_numpy()
    return places[is_new], keys[is_new]


def split_large(
    keys: Ints, records: Ints, blocking_pass: PassSpec, fields: Mapping[str, Field]
) -> Ints:
    """Sort each oversized block by the records' other values, and cut it into small parts.

    Each pass sorts and cuts in a way of its own, so that records which one parts meet in another.
    """
    if not blocking_pass.largest:
        return keys
    blocks = _renumbered(keys)
    sizes = np.append(count_codes(blocks, int(blocks.max(initial=-1)) + 1), 0)[blocks]
    crowded = np.flatnonzero(sizes > blocking_pass.largest)
    rng = np.random.default_rng(zlib.crc32(str(blocking_pass).encode()))
    by_variety = sorted(fields.values(), key=lambda f: len(f.values) * rng.uniform(0.3, 1))
    values = [field.codes[records[crowded]] for field in by_variety[-SORTED_BY:]]
    crowded = crowded[np.lexsort([rng.random(len(crowded)), *values, blocks[crowded]])]
    place = places_in_group(blocks[crowded])
    parts = np.zeros(len(keys), np.int64)
    parts[crowded] = place * -(-sizes[crowded] // PART) // sizes[crowded]
    return combine([blocks, parts])


def key_texts(values: pd.Series, how: str, length: int) -> pd.Series:
    if how in ("first", "last"):
        return values.str[slice(length) if how == "first" else slice(-length, None)]
    return phonetic_texts(values, how)


def _value_codes(field: Field, how: str, length: int) -> Ints:
    """For each value, and then -1 for the code -1."""
    if how in ("first", "last"):
        return np.append(coded(key_texts(field.values, how, length)), np.int32(-1))
    return np.append(field.derived(sounds if how == "sound" else soundexes), np.int32(-1))


def combine(parts: Sequence[Ints]) -> Ints:
    """Numbers that are equal where all the parts are, and -1 where one is missing.

    Each leaves room for a record's number beside it in 63 bits.
    """
    room = 2 ** (63 - len(parts[0]).bit_length())
    result: Ints = parts[0].astype(np.int64)
    for part in parts[1:]:
        width = int(part.max(initial=0)) + 1
        if (int(result.max(initial=0)) + 1) * width >= 2**63:
            result = _renumbered(result)
        _extend(result, part, width)
    return result if result.max(initial=0) < room else _renumbered(result)


@compiled
def _extend(keys: Ints, part: Ints, width: int) -> None:
    for record in range(len(keys)):
        is_present = (keys[record] >= 0) & (part[record] >= 0)
        keys[record] = keys[record] * width + part[record] if is_present else -1


def _renumbered(keys: Ints) -> Ints:
    """From 0, with equal numbers for equal keys, and -1 kept."""
    order, is_like_last = by_hash(keys * SCATTER)
    return _numbers(keys, order, is_like_last)


@compiled
def _numbers(keys: Ints, order: Ints, is_like_last: Bools) -> Ints:
    numbers, count, start = np.empty(len(keys), np.int64), 0, 0
    for at, record in enumerate(order):
        prefetch(keys, order[min(at + AHEAD, len(order) - 1)])
        prefetch(numbers, order[min(at + AHEAD, len(order) - 1)])
        start = start if is_like_last[at] else at
        # Unless two keys have one hash, the record before has the same key.
        earlier = at - 1
        while earlier >= start and keys[order[earlier]] != keys[record]:
            earlier -= 1
        if earlier >= start:
            numbers[record] = numbers[order[earlier]]
        else:
            numbers[record] = count if keys[record] >= 0 else -1
            count += keys[record] >= 0
    return numbers
