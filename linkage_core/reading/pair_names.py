"""How a pair is named outside a run: by the source and the id of each of its records."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import pandas as pd

RecordName = tuple[str, str]
"""The letter of its source, and its id."""


class PairName(NamedTuple):
    source_a: str
    id_a: str
    source_b: str
    id_b: str

    @classmethod
    def of(cls, row: Mapping[Any, Any]) -> Self:
        return cls(*(row[column] for column in cls._fields))

    @property
    def records(self) -> tuple[RecordName, RecordName]:
        return (self.source_a, self.id_a), (self.source_b, self.id_b)


NAME = list(PairName._fields)
SOURCES = ["source_a", "source_b"]


def implied_sources(count: int) -> dict[str, str]:
    """Among one or two sources, every pair has the same ones, and tables leave them out."""
    return {"source_a": "a", "source_b": "a" if count == 1 else "b"}


def with_sources(pairs: pd.DataFrame, count: int) -> pd.DataFrame:
    return pairs if "source_a" in pairs else pairs.assign(**implied_sources(count))


def without_implied(pairs: pd.DataFrame, count: int) -> pd.DataFrame:
    """The table as users get it."""
    return pairs if count > 2 else pairs.drop(columns=SOURCES, errors="ignore")


def names_in(pairs: pd.DataFrame) -> list[PairName]:
    return [PairName(*row) for row in pairs[NAME].itertuples(index=False)]


def table_of_names(names: Iterable[PairName]) -> pd.DataFrame:
    return pd.DataFrame(list(names), columns=NAME, dtype="str")
