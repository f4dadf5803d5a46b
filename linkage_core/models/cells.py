"""The parameters of a class: one probability for each cell.

A cell is a level of a comparison, in one state of the comparisons that it is counted after.
The cells of one comparison in one such state form a row, whose probabilities sum to 1.
"""

from math import prod

import numpy as np
from scipy import sparse

from linkage_core.base.arrays import Floats, Ints
from linkage_core.comparing.evidence import CLOSE, STATES, ComparisonLevels, Evidence


class Cells:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        comparisons = evidence.comparisons
        self.widths = np.array([len(comparison.labels) - 1 for comparison in comparisons])
        self.parents = [
            {parent: _parent_states(evidence, parent, child) for parent in child.given}
            for child in comparisons
        ]
        heights = np.array([prod(count for _, count in own.values()) for own in self.parents])
        self.starts = np.cumsum(self.widths * heights) - self.widths * heights
        self.size = int(self.widths @ heights)
        self.comparison = np.repeat(np.arange(len(comparisons)), self.widths * heights)
        self.row = np.repeat(np.arange(heights.sum()), np.repeat(self.widths, heights))
        self.row_starts = np.flatnonzero(np.diff(self.row, prepend=-1))
        within = (np.arange(self.size) - self.starts[self.comparison]) % self.widths[
            self.comparison
        ]
        self.level = (np.cumsum(self.widths) - self.widths)[self.comparison] + within
        """Each cell's level, numbered through all comparisons."""
        self.state = np.concatenate([s[1:] for s in evidence.states])[self.level]
        self.has_parents = (heights > 1)[self.comparison]
        self.level_comparison = np.repeat(np.arange(len(comparisons)), self.widths)

    def of(self, patterns: Ints) -> Ints:
        """The cell of each pattern in each comparison, or -1 where it is missing."""
        cells = np.empty(patterns.shape, np.int32)
        for at, parents in enumerate(self.parents):
            state = np.zeros(len(patterns), np.int32)
            for parent, (states, count) in parents.items():
                state = state * count + states[patterns[:, parent]]
            cell = self.starts[at] + state * self.widths[at] + patterns[:, at] - 1
            cells[:, at] = np.where(patterns[:, at] > 0, cell, -1)
        return cells

    def indicators(self, patterns: Ints) -> sparse.csr_array:
        """A row for each pattern, with a 1 in each of its cells. A missing value has none."""
        cells = self.of(patterns)
        present = cells >= 0
        starts = np.concatenate([[0], np.cumsum(np.einsum("ij->i", present, dtype=np.int32))])
        return sparse.csr_array(
            (np.ones(starts[-1]), cells[present], starts.astype(np.int32)),
            shape=(len(patterns), self.size),
        )

    def by_level(self, counts: Floats) -> Floats:
        """Sum over the states. Like the methods below, it takes a column for each class."""
        return _sums(self.level, counts)

    def level_probabilities(self, counts: Floats) -> Floats:
        return counts / _sums(self.level_comparison, counts)[self.level_comparison]

    def probabilities(self, counts: Floats) -> Floats:
        return counts / self.row_sums(counts)

    def row_sums(self, counts: Floats) -> Floats:
        """For each cell, the sum over its row."""
        return np.add.reduceat(counts, self.row_starts)[self.row]


def _parent_states(evidence: Evidence, parent: int, child: ComparisonLevels) -> tuple[Ints, int]:
    """The state of each level of the parent, and how many there can be, whatever the pairs are.

    A shared model number is itself part of how alike two texts are. So within one field each close
    level is a state of its own, and in a title, which identifies, so is each worse one.
    """
    states, own = evidence.states[parent].astype(np.int32), evidence.comparisons[parent]
    if own.field != child.field:
        return states, len(STATES)
    further = np.flatnonzero(states >= CLOSE if own.role == "title" else states == CLOSE)
    states[further] = len(STATES) + further
    return states, len(STATES) + len(states)


def _sums(group: Ints, values: Floats) -> Floats:
    return np.column_stack([np.bincount(group, column) for column in values.T])
