"""Blocking keys: a field's value, or a part of it that survives a typo."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from linkage_core.arrays import Ints
from linkage_core.cleaning import Field
from linkage_core.comparing.levels import find_field
from linkage_core.comparing.measures import coded, soundexes, sounds


def key_codes(key: str, fields: Mapping[str, Field]) -> Ints:
    """A code for each record, or -1. A key is `field`, `first4(field)`, `last3(field)`,
    `sound(field)` or `soundex(field)`."""
    found = re.fullmatch(r"(first|last|sound|soundex)(\d{0,3})\((.+)\)", key)
    if key in fields or not found:
        return find_field(fields, key, "A blocking pass").codes
    field, length = find_field(fields, found[3], f'The blocking key "{key}"'), int(found[2] or 1)
    match found[1]:
        case "first":
            by_value = coded(field.values.str[:length])
        case "last":
            by_value = coded(field.values.str[-length:])
        case "sound":
            by_value = field.derived(sounds)
        case _:
            by_value = field.derived(soundexes)
    return np.append(by_value, -1).astype(np.int32)[field.codes]


def combine(parts: Sequence[Ints]) -> Ints:
    """Codes that are equal where all the parts are."""
    result = parts[0]
    for part in parts[1:]:
        present = (result >= 0) & (part >= 0)
        joint = result[present].astype(np.int64) << 32 | part[present]
        result = np.full(len(part), -1, np.int32)
        result[present] = pd.factorize(joint)[0]
    return result
