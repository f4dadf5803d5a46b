"""An entity's id is its serial number, scrambled. It says nothing of the entity's records."""

import re

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Ints
from linkage_core.base.texts import from_bytes

DIGITS = 12
MASK, HALF = 16**DIGITS - 1, 2 * DIGITS
FACTORS = (0x9E3779B97F4B, 0xC2B2AE3D27D5, 0x165667B19E37)
"""They are odd, so every step can be undone, and no two serial numbers share an id."""


def names_of(serials: Ints, salt: int) -> pd.Index:
    """The letter keeps a spreadsheet from reading an id as a number. -1 gives an empty text."""
    numbers = serials[serials >= 0].astype(np.uint64)
    for factor in FACTORS:
        numbers = (numbers + np.uint64(salt)) * np.uint64(factor) & np.uint64(MASK)
        numbers ^= numbers >> np.uint64(HALF)
    digits = np.frombuffer(numbers.astype(">u8").tobytes().hex().encode(), np.uint8)
    letters = digits.reshape(-1, 16)[:, -DIGITS - 1 :].copy()
    letters[:, 0] = ord("e")
    starts = np.append(0, np.cumsum((serials >= 0) * (DIGITS + 1)))
    return pd.Index(from_bytes(letters.ravel(), starts), dtype="str")


def serial_of(name: str, salt: int) -> int:
    """-1 for a text that is no id."""
    if not re.fullmatch(f"e[0-9a-f]{{{DIGITS}}}", name):
        return -1
    number = int(name[1:], 16)
    for factor in reversed(FACTORS):
        number = ((number ^ number >> HALF) * pow(factor, -1, MASK + 1) - salt) & MASK
    return number
