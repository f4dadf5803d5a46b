"""Places as "latitude longitude", in degrees to five decimals, which is about a metre."""

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Floats
from linkage_core.cleaning.patterns import has, share
from linkage_core.cleaning.reading import Reading, Readings, likeliest

DEGREES = r"([-+]?[0-9]{1,3}(?:[.,][0-9]+)?) ?°? ?([nsew]?)"
PLACE = rf"^(point)? ?[(\[]? ?{DEGREES}(?:, ?|; ?| +){DEGREES} ?[)\]]?$"
"""A point in well-known text has its longitude first."""


def written_coordinates(values: pd.Series) -> Readings:
    """With the latitude first, and the longitude first. The likeliest gives more places."""
    first, second = _degrees(values)
    found = {Reading(): _places(first, second), Reading(turned_at="space"): _places(second, first)}
    ways = sorted(found, key=lambda way: -(found[way] != "").sum())
    return {way: found[way].set_axis(values.index) for way in ways}


def regions(places: pd.Series) -> pd.Series:
    """To whole degrees. Two files share these, though they may share no single place."""
    return places.str.replace(r"\.[0-9]+", "", regex=True)


def _degrees(values: pd.Series) -> tuple[Floats, Floats]:
    parts = values.str.lower().str.replace("−", "-", regex=False).str.extract(PLACE)
    first, second = (
        pd.to_numeric(parts[at].str.replace(",", ".", regex=False)).to_numpy(float, na_value=np.nan)
        * np.where(parts[at + 1].isin(["s", "w"]), -1, 1)
        for at in (1, 3)
    )
    is_turned = parts[0].isin(["point"]) | parts[2].isin(["e", "w"])
    latitude, longitude = np.where(is_turned, [second, first], [first, second])
    return latitude, longitude


def _places(latitude: Floats, longitude: Floats) -> pd.Series:
    """Empty for what is no place on the globe, and for 0, 0, which programs write for none."""
    is_place = (
        (abs(latitude) <= 90) & (abs(longitude) <= 180) & (abs(latitude) + abs(longitude) > 0)
    )
    both = zip(latitude.tolist(), longitude.tolist(), strict=True)
    return pd.Series([f"{x:z.5f} {y:z.5f}" for x, y in both], dtype="str").where(is_place, "")


def holds_coordinates(sample: pd.Series) -> bool:
    """`sample` holds values as they were written, none of them empty."""
    is_precise = has(sample, "[0-9][.,][0-9]{2}.*[ ,;][-+]?[0-9]{1,3}[.,][0-9]{2}")
    return bool(
        share(is_precise) > 0.5 and (likeliest(written_coordinates(sample)) != "").mean() > 0.5
    )
