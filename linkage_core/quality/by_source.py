"""Among three or more sources: the error rates of each two, and the entities that they share."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from linkage_core.base.arrays import Bools, Ints, split_keys
from linkage_core.matching.components import connected_components
from linkage_core.quality.basis import AuditedRun
from linkage_core.quality.findings import interpret
from linkage_core.quality.rates import Rate
from linkage_core.reading.sources import Sources
from linkage_core.spec.letters import LETTERS


@dataclass(frozen=True)
class SourcePair:
    """The pairs between two sources, or within one that may have duplicates or shows some."""

    source_a: str
    source_b: str
    links: int
    fmr: Rate
    fnr: Rate
    missed_match_rate: Rate


@dataclass(frozen=True)
class Overlap:
    sources: str
    """The letters of the sources in which these entities have a record. They are in no other."""
    entities: int


@dataclass(frozen=True)
class BySource:
    pairs: list[SourcePair]
    overlap: list[Overlap]
    """The largest first."""


def by_source(run: AuditedRun, audit: pd.DataFrame | None) -> BySource:
    basis = run.basis_of(audit)
    sources, findings = basis.evidence.sources, interpret(basis, audit)

    def is_between(a: int, b: int, keys: Ints) -> Bools:
        left, right = split_keys(keys)
        found: Bools = (sources.source_of[left] == a) & (sources.source_of[right] == b)
        return found

    pairs = []
    for a, b in combinations_with_replacement(range(len(sources)), 2):
        one, other = sources.sizes[a], sources.sizes[b]
        size = one * other if a != b else one * (one - 1) // 2
        rates = findings.rates(partial(is_between, a, b), size)
        missed = rates.missed_match_rate
        if a != b or sources.within[a] or (missed.sample_size and missed.count):
            links = int(is_between(a, b, basis.links).sum())
            pairs.append(SourcePair(LETTERS[a], LETTERS[b], links, rates.fmr, rates.fnr, missed))
    return BySource(pairs, overlap(sources, basis.links))


def overlap(sources: Sources, links: Ints) -> list[Overlap]:
    """How many entities are in each combination of sources."""
    entity = connected_components(*split_keys(links), sources.records)
    combination = np.zeros(sources.records, np.int32)
    for source in range(len(sources)):
        combination[entity[sources.members(source)]] |= 1 << source
    found, counts = np.unique(combination[combination > 0], return_counts=True)
    return [
        Overlap(
            "".join(x for bit, x in enumerate(LETTERS) if found[at] >> bit & 1), int(counts[at])
        )
        for at in np.argsort(-counts, kind="stable")
    ]
