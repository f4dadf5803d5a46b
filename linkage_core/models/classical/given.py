"""m and u that the user gives, from a published table or an earlier linkage (Scanu 6.1)."""

from collections.abc import Iterable, Sequence

import numpy as np

from linkage_core.arrays import Bools, Floats
from linkage_core.errors import InputError
from linkage_core.evidence import Evidence, Scale
from linkage_core.models.classical.levels import Rates
from linkage_core.models.protocol import LevelWeight
from linkage_core.spec import ComparisonSpec, WeightSpec

LEAST = 1e-12


def position_of(evidence: Evidence, comparison: str) -> int:
    names = [scale.name for scale in evidence.scales]
    if comparison not in names:
        raise InputError(
            f'The method\'s options name the comparison "{comparison}". '
            f"The comparisons are {', '.join(names)}."
        )
    return names.index(comparison)


def plain_level(label: str) -> str:
    """Classes of value frequency differ from one linkage to the next, so they go by one name."""
    return "exact" if label.startswith("exact") else label


def levels_named(scale: Scale, level: str) -> Bools:
    names = [plain_level(label) for label in scale.labels[1:]]
    if level not in names:
        raise InputError(
            f'The weights name the level "{level}" of "{scale.name}". '
            f"Its levels are {', '.join(dict.fromkeys(names))}."
        )
    return np.array([name == level for name in names])


def imposed(rates: Rates, given: Sequence[WeightSpec], evidence: Evidence) -> Rates:
    """The levels that are not given share what is left, in the proportions of `rates`."""
    m, u = list(rates.m), list(rates.u)
    for comparison in dict.fromkeys(row.comparison for row in given):
        at = position_of(evidence, comparison)
        rows = [row for row in given if row.comparison == comparison]
        groups = [levels_named(evidence.scales[at], row.level) for row in rows]
        m[at] = _scaled(m[at], groups, [row.m for row in rows])
        u[at] = _scaled(u[at], groups, [row.u for row in rows])
    return Rates(tuple(m), tuple(u))


def _scaled(shares: Floats, groups: Sequence[Bools], totals: Sequence[float | None]) -> Floats:
    result, is_free = shares.copy(), np.ones(len(shares), bool)
    for group, total in zip(groups, totals, strict=True):
        if total is not None:
            result[group] *= total / shares[group].sum()
            is_free &= ~group
    if is_free.any():
        result[is_free] *= max(1 - result[~is_free].sum(), LEAST) / shares[is_free].sum()
    return result


def reusable_weights(
    levels: Iterable[LevelWeight], comparisons: Sequence[ComparisonSpec]
) -> tuple[WeightSpec, ...]:
    """One linkage's m and u, for those levels that the comparisons of another have too."""
    wanted = {(c.name, level) for c in comparisons for level in (*c.levels, "different")}
    sums: dict[tuple[str, str], Floats] = {}
    for row in levels:
        if (key := (row.comparison, plain_level(row.level))) in wanted:
            sums[key] = sums.get(key, np.zeros(2)) + np.array([row.m, row.u])
    return tuple(
        WeightSpec(*key, *(min(max(float(f"{x:.6g}"), LEAST), 0.999999) for x in rates))
        for key, rates in sums.items()
    )
