"""What a source remembers of the records that it no longer has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Ints


@dataclass(frozen=True)
class Removed:
    """An id is kept as a digest. Whoever has that can test guesses of the id against it."""

    deleted: tuple[int, ...] = ()
    """The digests of all those ids, sorted."""
    erased: tuple[int, ...] = ()
    """Those of them that no batch may bring back."""
    row_numbers: tuple[int, ...] = ()
    """Where ids are row numbers, those that are no longer in use."""

    def was_deleted(self, ids: pd.Index | pd.Series) -> Bools:
        return _among(ids, self.deleted)

    def was_erased(self, ids: pd.Index | pd.Series) -> Bools:
        return _among(ids, self.erased)

    def with_ids(self, ids: pd.Index, *, erased: bool, are_row_numbers: bool) -> "Removed":
        digests = digests_of(ids).tolist()
        return Removed(
            _union(self.deleted, digests),
            _union(self.erased, digests if erased else ()),
            _union(self.row_numbers, map(int, ids) if are_row_numbers else ()),
        )

    def barring(self, digests: Sequence[int]) -> "Removed":
        """With the ids that have these digests as erased ones, whether or not they are known."""
        return Removed(
            _union(self.deleted, digests), _union(self.erased, digests), self.row_numbers
        )


def digests_of(ids: pd.Index | pd.Series) -> Ints:
    digests = (blake2b(str(each).encode(), digest_size=8).digest() for each in ids.tolist())
    return np.frombuffer(b"".join(digests), "<i8")


def _among(ids: pd.Index | pd.Series, digests: tuple[int, ...]) -> Bools:
    return np.isin(digests_of(ids), digests) if digests else np.zeros(len(ids), bool)


def _union(known: tuple[int, ...], more: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted([*known, *set(more).difference(known)]))
