"""Phonetic codes of a field's values: Metaphone (Philips 1990) and Soundex."""

import jellyfish
import numpy as np
import pandas as pd
from anyascii import anyascii

from linkage_core.base.arrays import Ints
from linkage_core.cleaning import Field


def coded(keys: pd.Series) -> Ints:
    """Equal keys get equal codes, and an empty key gets -1."""
    return keys.mask(keys == "").factorize()[0].astype(np.int32)


def phonetic_texts(values: pd.Series, how: str) -> pd.Series:
    """`how` is sound, for Metaphone, or soundex."""
    code = jellyfish.metaphone if how == "sound" else jellyfish.soundex
    texts = (text if text.isascii() else anyascii(text) for text in values.tolist())
    return pd.Series(list(map(code, texts)), dtype="str")


def sounds(field: Field) -> Ints:
    return coded(phonetic_texts(field.values, "sound"))


def soundexes(field: Field) -> Ints:
    return coded(phonetic_texts(field.values, "soundex"))
