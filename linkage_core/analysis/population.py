"""The size of a population from two lists of it, by capture–recapture (Scanu 1.1, 9)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkage_core.analysis.mistakes import UNAUDITED, Basis, linkage_errors
from linkage_core.base.arrays import Floats
from linkage_core.base.errors import check_seed, refusal
from linkage_core.base.intervals import TAILS, Estimate
from linkage_core.linkage.run import Run

LEAST_LINKS = 10
SAMPLES = 20_000


@dataclass(frozen=True)
class DualSystem:
    matches: Estimate
    """The units that are in both files."""
    size: Estimate
    in_neither: Estimate
    coverage_a: Estimate
    """The share of the population that the first file holds."""
    coverage_b: Estimate


@dataclass(frozen=True)
class Population:
    records_a: int
    records_b: int
    naive: DualSystem
    """If the links were exactly the matches."""
    corrected: DualSystem
    source: Basis
    warnings: list[str]

    def table(self) -> pd.DataFrame:
        """A row for each quantity, corrected and naive, with its 95% interval."""
        return pd.DataFrame(
            {"quantity": quantity, "method": method, **vars(found)}
            for method in ("corrected", "naive")
            for quantity, found in vars(getattr(self, method)).items()
        )


def population_size(run: Run, *, audit: pd.DataFrame | None = None, seed: int = 0) -> Population:
    """The files must list a closed population independently, and each unit once at most."""
    check_seed(seed)
    if not all(run.evidence.sources.exclusive):
        raise refusal("population_needs_one_to_one")
    size_a, size_b = run.evidence.sources.sizes
    links = len(run.decisions.resolution.link_keys)
    if links < LEAST_LINKS:
        raise refusal("population_needs_links", least=LEAST_LINKS, links=links)
    mistakes = linkage_errors(run, audit)
    possible, errors = [links + each for each in mistakes.net_misses()], mistakes.readings[0]
    likeliest = links + errors.missed.estimate - errors.false.estimate
    return Population(
        records_a=size_a,
        records_b=size_b,
        naive=dual_system(size_a, size_b, links, [np.array([links])], seed),
        corrected=dual_system(size_a, size_b, likeliest, possible, seed),
        source=mistakes.source,
        warnings=[UNAUDITED] * (mistakes.source == "model"),
    )


def dual_system(
    size_a: int, size_b: int, matches: float, possible: list[Floats], seed: int = 0
) -> DualSystem:
    """Chapman's estimate: (a − m)(b − m) / (m + 1) units are in neither file, given m matches.

    The intervals span each set of `possible` numbers of matches.
    """
    rng = np.random.default_rng(seed)

    def figures(both: Floats, in_neither: Floats) -> Floats:
        size = size_a + size_b - both + in_neither
        return np.array([both, size, in_neither, size_a / size, size_b / size])

    def limits(both: Floats) -> Floats:
        both = np.resize(both.clip(0, min(size_a, size_b)), SAMPLES)
        # Each cell seen is Poisson, under Jeffreys' prior. Independence gives the fourth.
        only_a, only_b, shared = (rng.gamma(n + 0.5) for n in (size_a - both, size_b - both, both))
        in_neither = rng.poisson(np.minimum(only_a * only_b / shared, 1e15))
        return np.quantile(figures(both, in_neither.astype(float)), TAILS, axis=1)

    both = np.clip(matches, 0, min(size_a, size_b))
    middle = figures(both, (size_a - both) * (size_b - both) / (both + 1))
    every = np.vstack([middle, *map(limits, possible)])
    rows = np.column_stack([middle, every.min(axis=0), every.max(axis=0)]).tolist()
    return DualSystem(*(Estimate(*row) for row in rows))
