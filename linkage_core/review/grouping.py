"""From records sorted into groups, to verdicts on pairs."""

from collections.abc import Callable, Sequence
from itertools import combinations

Positions = tuple[int, int]
"""Of two records among those shown, the lower first."""


def spanning_pairs(
    groups: Sequence[int], required: Sequence[Positions], likeness: Callable[[int, int], float]
) -> list[Positions]:
    """The required pairs, and the fewest more whose verdicts hold the groups under any model.

    Matches must connect each group, and a non-match must stand between each two groups. The most
    alike pairs are taken (Kruskal), since a clerk is surest of those within a group, and the model
    is likeliest to link those between two.
    """
    chosen = dict.fromkeys(required)
    rest = sorted(combinations(range(len(groups)), 2), key=lambda pair: -likeness(*pair))
    component = list(range(len(groups)))
    parted: set[frozenset[int]] = set()
    for one, other in [*chosen, *rest]:
        if groups[one] == groups[other]:
            kept, merged = component[one], component[other]
            is_needed = kept != merged
            if is_needed:
                component = [kept if each == merged else each for each in component]
        else:
            border = frozenset((groups[one], groups[other]))
            is_needed = border not in parted
            parted.add(border)
        if is_needed:
            chosen[one, other] = None
    return list(chosen)
