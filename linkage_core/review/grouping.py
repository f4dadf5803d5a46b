"""From records sorted into groups, to verdicts on pairs."""

from collections.abc import Sequence
from itertools import combinations

Judged = tuple[int, int, bool]
"""Two positions among the records shown, and whether they match."""


def rival_verdicts(groups: Sequence[int]) -> list[Judged]:
    """The first record against each of its candidates."""
    return [(0, at, group == groups[0]) for at, group in enumerate(groups) if at]


def cluster_verdicts(groups: Sequence[int], clusters: Sequence[int], partner: int) -> list[Judged]:
    """The fewest verdicts that turn the present clusters into the groups.

    The pair asked about is the first record and `partner`. Where the clerk only joined the
    clusters or left them as they were, that pair says it all, and no more is put in their mouth.
    """
    asked = (0, partner, groups[0] == groups[partner])
    is_unchanged = (
        len(set(groups)) == len(set(clusters)) == len(set(zip(groups, clusters, strict=True)))
    )
    if len(set(groups)) == 1 or is_unchanged:
        return [asked]
    heads = {group: groups.index(group) for group in groups}
    within = [(heads[group], at, True) for at, group in enumerate(groups) if heads[group] != at]
    between = [(one, other, False) for one, other in combinations(heads.values(), 2)]
    return [asked, *(judged for judged in within + between if judged != asked)]
