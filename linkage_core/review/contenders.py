"""The records that belong on the desk beside a pair: its rivals, or the rest of its clusters."""

from dataclasses import dataclass, fields
from typing import IO, Self

import numpy as np

from linkage_core.arrays import Bools, Floats, Ints, split_keys
from linkage_core.run import Run

PLAUSIBLE = 0.05
MOST_RIVALS = 3


@dataclass(frozen=True, eq=False)
class Contenders:
    """Records are named by their rows in their files."""

    rows: Ints
    """Between two files: the plausible pairs, likeliest first, as a row of A and a row of B."""
    probability: Floats
    is_exclusive: Bools
    """For each file, whether a record of it has at most one match."""
    cluster: Ints
    """In a deduplication: each row's cluster."""

    @classmethod
    def of(cls, run: Run) -> Self:
        resolution, row_of = run.decisions.resolution, run.roster.rows
        plausible, cluster = np.zeros(0, np.int64), np.zeros(0, np.int32)
        if run.evidence.layout.is_deduplication:
            lower, higher = split_keys(resolution.link_keys)
            cluster = row_of.argsort().astype(np.int32)
            np.minimum.at(cluster, row_of[higher], lower)
        else:
            plausible = np.flatnonzero(resolution.probability >= PLAUSIBLE)
            plausible = plausible[np.argsort(-resolution.probability[plausible], kind="stable")]
        return cls(
            rows=row_of[np.stack(split_keys(run.decisions.keys[resolution.pairs[plausible]]))],
            probability=resolution.probability[plausible].astype(np.float32),
            is_exclusive=np.array(exclusive_sides(run.spec.cardinality)),
            cluster=cluster,
        )

    def save(self, file: IO[bytes]) -> None:
        np.savez(file, **{field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, file: IO[bytes]) -> Self:
        with np.load(file, allow_pickle=False) as archive:
            return cls(**archive)

    def rivals(self, row_a: int, row_b: int) -> tuple[int, list[int]]:
        """The more contested of the two records (0 or 1), and its other candidates."""
        pair = row_a, row_b
        side, rivals, strongest = 0, [], 0.0
        for one in np.flatnonzero(self.is_exclusive).tolist():
            own, others = self.rows[one], self.rows[1 - one]
            found = np.flatnonzero((own == pair[one]) & (others != pair[1 - one]))[:MOST_RIVALS]
            if (strength := float(self.probability[found].sum())) > strongest:
                side, rivals, strongest = one, others[found].tolist(), strength
        return side, rivals

    def mates(self, row_a: int, row_b: int) -> list[int]:
        """The other records in the clusters of these two."""
        members = np.flatnonzero(np.isin(self.cluster, self.cluster[[row_a, row_b]]))
        return [row for row in members.tolist() if row not in (row_a, row_b)]


def exclusive_sides(cardinality: str | None) -> tuple[bool, bool]:
    """Whether a record of A, and whether a record of B, has at most one match."""
    of_a, of_b = (cardinality or "many-to-many").split("-to-")
    return of_b == "one", of_a == "one"
