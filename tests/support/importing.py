"""A crude linker that stands in for another tool."""

from itertools import combinations

import pandas as pd
from scipy.special import expit

COMPARED = ["given_name", "surname", "birth_date", "address", "postcode"]


def crude_scores(*files, keys=("surname", "birth_date")):
    """id_a, id_b and probability, from the number of equal values. It takes relatives for matches,
    and never sees the pairs that agree on none of the `keys`."""
    sides = combinations(files, 2) if len(files) > 1 else [(files[0], files[0])]
    found = []
    for a, b in sides:
        for key in keys:
            both = a[a[key] != ""].merge(b, on=key, suffixes=("_a", "_b"))
            others = (name for name in COMPARED if name != key)
            equal = sum((both[f"{x}_a"] == both[f"{x}_b"]) & (both[f"{x}_a"] != "") for x in others)
            found.append(both[["id_a", "id_b"]].assign(probability=expit(3 * (equal - 1.5))))
    pairs = pd.concat(found).drop_duplicates(["id_a", "id_b"])
    return pairs.query("id_a < id_b").reset_index(drop=True)
