"""The columns that hold a latitude and a longitude."""

from itertools import pairwise

import pandas as pd
from rapidfuzz.distance import Levenshtein

from linkage_core.cleaning.columns import column_values
from linkage_core.cleaning.coordinates import holds_coordinates
from linkage_core.cleaning.patterns import has, share
from linkage_core.planning.headers import header_words
from linkage_core.reading import Dataset

LATITUDE = {"lat", "latitude", "latitud", "latitudine", "breite", "breitengrad", "y"}
LONGITUDE = {
    "lon",
    "lng",
    "long",
    "longitude",
    "longitud",
    "longitudine",
    "lange",
    "langengrad",
    "x",
}
LONG_WORD = 8
SAMPLE_ROWS = 200


def coordinate_columns(dataset: Dataset) -> list[tuple[str, ...]]:
    """For each place that a record has, its one column or its two, the latitude first."""
    samples = {name: column_values(dataset, name).sample(SAMPLE_ROWS) for name in dataset.columns}
    found: list[tuple[str, ...]] = [(x,) for x in samples if holds_coordinates(samples[x])]
    degrees = [name for name, sample in samples.items() if _has_decimals(sample, 2)]
    latitudes, longitudes = (
        [name for name in degrees if _is_named(name, words)] for words in (LATITUDE, LONGITUDE)
    )
    pairs = list(zip(latitudes, longitudes, strict=False))
    if not pairs:
        # Without such headers, they must stand side by side and be as precise as a few metres.
        precise = {name for name in degrees if _has_decimals(samples[name], 5)}
        pairs = [pair for pair in pairwise(dataset.columns) if precise >= set(pair)][:1]
    for pair in pairs:
        one, other = (column_values(dataset, name) for name in pair)
        if holds_coordinates(one.joined(other, needs_both=True).sample(SAMPLE_ROWS)):
            found.append(pair)
    return found


def _is_named(header: str, words: set[str]) -> bool:
    """A long word may be misspelled by one letter."""
    return any(
        Levenshtein.distance(own, word) <= (len(word) >= LONG_WORD)
        for own in header_words(header)
        for word in words
    )


def _has_decimals(sample: pd.Series, least: int) -> bool:
    return bool(share(has(sample, f"^[-+−]?[0-9]{{1,3}}[.,][0-9]{{{least}}}")) > 0.5)
