"""How many matches a record may have, which follows from which files hold duplicates."""

from collections.abc import Sequence
from typing import Literal

Cardinality = Literal["one-to-one", "many-to-one", "one-to-many", "many-to-many"]
DUPLICATES: dict[Cardinality, tuple[bool, bool]] = {
    "one-to-one": (False, False),
    "many-to-one": (True, False),
    "one-to-many": (False, True),
    "many-to-many": (True, True),
}
"""Whether the first file, and whether the second, may hold an entity more than once."""
CARDINALITIES = tuple(DUPLICATES)
Exclusive = tuple[bool, bool]
"""Whether the left record of a pair, and whether the right one, has at most one match."""
UNCONSTRAINED: Exclusive = (False, False)


def cardinality_of(has_duplicates: Sequence[bool]) -> Cardinality:
    """Of two files."""
    return next(name for name, own in DUPLICATES.items() if own == tuple(has_duplicates))


def exclusive_sides(cardinality: Cardinality | None) -> Exclusive:
    in_a, in_b = DUPLICATES[cardinality or "many-to-many"]
    return not in_b, not in_a
