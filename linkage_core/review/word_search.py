"""Find the words that a person typed among cleaned texts."""

import re
from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linkage_core.base.arrays import Bools, Ints, compiled
from linkage_core.base.texts import text_bytes
from linkage_core.cleaning.text import STREET_WORDS, TITLES, normalise

MOST_WORDS = 12


def typed_words(text: str) -> list[str]:
    """The longest first. A title is dropped as it is from a name, unless nothing else is typed."""
    words = [word for word in normalise(pd.Series(re.split(r"[\s,;]+", text), dtype="str")) if word]
    words = [word for word in words if not re.fullmatch(TITLES, word)] or words
    return sorted(words[:MOST_WORDS], key=len, reverse=True)


def grades(texts: pa.Array, word: str) -> Ints:
    """2 where a text has the whole word, 1 where it has it within another, and else 0.

    The parts of a whole word may stand in any order, as those of 3/2/1980 do in 1980-02-03.
    """
    contains = cache(partial(_containing, texts))
    found: Ints = contains(word).astype(np.int8)
    is_possible = np.ones(len(texts), bool)
    for part in word.split():
        is_possible &= np.any([*map(contains, _spellings(part))], axis=0)
    whole = np.flatnonzero(is_possible)
    for part in word.split():
        pattern = "0*" * part.isdecimal() + "|".join(_spellings(part))
        has_part = pc.match_substring_regex(texts.take(whole), f"(^| )({pattern})( |$)")
        whole = whole[np.asarray(has_part, bool)]
    found[whole] = 2
    return found


def _containing(texts: pa.Array, part: str) -> Bools:
    return _contains(
        *text_bytes(texts.cast(pa.large_string())), np.frombuffer(part.encode(), np.uint8)
    )


@compiled
def _contains(data: Ints, starts: Ints, part: Ints) -> Bools:
    """One pass over all the bytes, which is several times quicker than one search a text."""
    found, text, last = np.zeros(len(starts) - 1, np.bool_), 0, len(part) - 1
    for at in range(len(data) - last):
        if (data[np.uint64(at)] == part[0]) & (data[np.uint64(at + last)] == part[last]):
            length = 1
            while length < last and data[at + length] == part[length]:
                length += 1
            if length >= last:
                while starts[text + 1] <= at:
                    text += 1
                found[text] |= at + last < starts[text + 1]
    return found


def _spellings(part: str) -> list[str]:
    if part.isdecimal():
        return [str(int(part))]
    short = STREET_WORDS.get(part, part)
    return [short, *(long for long, each in STREET_WORDS.items() if each == short)]
