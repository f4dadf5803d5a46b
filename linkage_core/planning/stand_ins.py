"""Names that are given to people whose own is not known, or to records that are of nobody."""

from collections.abc import Sequence

import pandas as pd
from msgspec.structs import replace

from linkage_core.base.messages import Message
from linkage_core.cleaning.stand_ins import find_stand_ins
from linkage_core.planning.headers import header_words, meaning
from linkage_core.reading import Dataset
from linkage_core.spec import FieldSpec
from linkage_core.spec.fields import StandInSpec

STAND_INS = (
    *(f"{given} Doe" for given in ("John", "Jane", "Baby", "Unknown")),
    *(f"{given} {sex}" for given in ("Baby", "Infant", "Unknown") for sex in ("Girl", "Boy")),
    *(f"{given} {sex}" for given in ("Unknown", "Unidentified") for sex in ("Male", "Female")),
    *(f"{given} Patient" for given in ("Test", "Dummy", "Unknown", "Trauma")),
    *("Test Test", "Test User", "Test Person", "Mickey Mouse", "Donald Duck"),
    *("Max Mustermann", "Erika Mustermann", "Nomen Nescio"),
)
FEWEST_ROWS = 3
"""A name on fewer rows may well be somebody's own."""


def with_stand_ins(
    fields: Sequence[FieldSpec], datasets: Sequence[Dataset]
) -> tuple[list[FieldSpec], list[Message]]:
    """Such records lose their names and their birth dates, which were only estimated."""
    names = [field for field in fields if field.kind == "person_name"]
    if not names:
        return list(fields), []
    columns = [name_columns(fields, source) for source in range(len(datasets))]
    found = [find_stand_ins(x, own, STAND_INS) for x, own in zip(datasets, columns, strict=True)]
    rows = pd.concat(found).value_counts().sort_index()
    if (rows := rows[rows >= FEWEST_ROWS]).empty:
        return list(fields), []
    dates = [field for field in fields if field.kind == "date"]
    born = [field for field in fields if _is_birth(field.headers[0])] or dates[: len(dates) == 1]
    stand_ins = StandInSpec.of(rows.index.tolist(), columns)
    emptied = [field.name for field in fields if field in names + born]
    return (
        [replace(f, stand_ins=stand_ins) if f.name in emptied else f for f in fields],
        [Message("stand_ins", names=stand_ins.names, count=rows.sum(), fields=emptied)],
    )


def name_columns(fields: Sequence[FieldSpec], source: int) -> tuple[str, ...]:
    names = (field for field in fields if field.kind == "person_name")
    return tuple(dict.fromkeys(column for field in names for column in field.columns(source)))


def _is_birth(header: str) -> bool:
    words = set(header_words(header))
    return meaning(header) == "birth date" or bool(
        "birth" in words and words & {"year", "month", "day"}
    )
