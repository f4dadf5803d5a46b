"""Which column of one file meets which of the other."""

import re
from collections.abc import Sequence

from linkage_core.reading import Dataset

ColumnPair = tuple[tuple[str, ...], tuple[str, ...]]


def pair_columns(datasets: Sequence[Dataset]) -> list[ColumnPair]:
    """Headers meet when they differ only in case, spaces and punctuation."""
    a, b = datasets[0], datasets[-1]
    unpaired = {column: _plain(column) for column in b.columns}
    pairs: list[ColumnPair] = []
    for column in a.columns:
        partner = next(
            (other for other, plain in unpaired.items() if plain == _plain(column)), None
        )
        if partner is not None:
            pairs.append(((column,), (partner,)))
            del unpaired[partner]
    return pairs


def _plain(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold())
