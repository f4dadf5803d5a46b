"""How many matches a record may have."""

from typing import Literal, get_args

Cardinality = Literal["one-to-one", "many-to-one", "one-to-many", "many-to-many"]
CARDINALITIES: tuple[Cardinality, ...] = get_args(Cardinality)


def exclusive_sides(cardinality: str | None) -> tuple[bool, bool]:
    """Whether a record of A, and whether a record of B, has at most one match."""
    of_a, of_b = (cardinality or "many-to-many").split("-to-")
    return of_b == "one", of_a == "one"
