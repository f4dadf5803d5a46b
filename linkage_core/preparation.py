"""Everything that runs once: clean, block and compare, completing the spec on the way."""

import dataclasses
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np
from msgspec.structs import replace

from linkage_core.arrays import pair_keys, split_keys
from linkage_core.blocking.candidates import MOST_PAIRS, Candidates, make_candidates
from linkage_core.cleaning import Field
from linkage_core.comparing.background import sample_background
from linkage_core.comparing.levels import Comparison
from linkage_core.comparing.patterns import compare, distinct_patterns
from linkage_core.errors import InputError
from linkage_core.evidence import Evidence, Outside, Scale
from linkage_core.planning.dependence import plan_dependence
from linkage_core.planning.plan import Plan, make_plan
from linkage_core.progress import Progress, part, silent
from linkage_core.reading import Dataset
from linkage_core.spec import ComparisonSpec, Spec


def prepare(
    datasets: Sequence[Dataset],
    spec: Spec,
    seed: int,
    threads: int = 1,
    progress: Progress = silent,
) -> tuple[Evidence, Spec, list[str]]:
    """The evidence, the completed spec, and notes on what was chosen."""
    plan = make_plan(datasets, spec, part(progress, 0, 0.25))
    if not plan.fields:
        way_out = "Pair the columns that hold the same thing yourself, in the set-up or in a spec."
        raise InputError(" ".join(["No column can be compared.", *plan.notes[:6], way_out]))
    comparisons = [Comparison(comparison, plan.fields) for comparison in plan.spec.comparisons]
    limit = spec.pair_budget or MOST_PAIRS
    candidates = make_candidates(
        plan.spec.passes, plan.fields, plan.layout, limit, part(progress, 0.25, 0.45)
    )
    evidence = _gather(comparisons, plan, candidates, seed, threads, part(progress, 0.45, 0.95))
    evidence, completed = _with_dependence(evidence, plan.spec.comparisons, plan.fields)
    notes = [*(note for dataset in datasets for note in dataset.notes), *plan.notes]
    return evidence, replace(plan.spec, comparisons=completed), notes


def _gather(
    comparisons: Sequence[Comparison],
    plan: Plan,
    candidates: Candidates,
    seed: int,
    threads: int,
    progress: Progress,
) -> Evidence:
    rng = np.random.default_rng(seed)
    other_left, other_right, weight = sample_background(
        comparisons, plan.layout, candidates.keys, rng
    )
    left, right = split_keys(candidates.keys)
    levels = compare(
        comparisons, np.append(left, other_left), np.append(right, other_right), threads, progress
    )
    patterns, pattern_of = distinct_patterns(levels)
    scales = tuple(
        Scale(
            c.spec.name,
            c.spec.field,
            c.field.spec.kind,
            tuple(c.labels),
            c.exact_shares,
            c.spec.field in plan.strays,
        )
        for c in comparisons
    )
    return Evidence(
        layout=plan.layout,
        scales=scales,
        keys=candidates.keys,
        found_by=candidates.found_by,
        pattern_of=pattern_of[: len(left)],
        patterns=patterns,
        outside=Outside(pair_keys(other_left, other_right), pattern_of[len(left) :], weight),
        codes={name: field.codes for name, field in plan.fields.items()},
    )


def _with_dependence(
    evidence: Evidence, specs: Sequence[ComparisonSpec], fields: Mapping[str, Field]
) -> tuple[Evidence, tuple[ComparisonSpec, ...]]:
    """A spec that says `given` anywhere is taken at its word everywhere."""
    names = [spec.name for spec in specs]
    if all(spec.given is None for spec in specs):
        given = [tuple(names[at] for at in found) for found in plan_dependence(evidence, fields)]
    else:
        given = [spec.given or () for spec in specs]
    if unknown := {name for parents in given for name in parents} - set(names):
        raise InputError(f'"given" names "{min(unknown)}". The comparisons are {", ".join(names)}.')
    try:
        TopologicalSorter(dict(zip(names, given, strict=True))).prepare()
    except CycleError as error:
        circle = " → ".join(error.args[1])
        raise InputError(f'"given" runs in a circle: {circle}. Remove one step.') from error
    scales = tuple(
        dataclasses.replace(scale, given=tuple(map(names.index, parents)))
        for scale, parents in zip(evidence.scales, given, strict=True)
    )
    completed = tuple(replace(s, given=parents) for s, parents in zip(specs, given, strict=True))
    return dataclasses.replace(evidence, scales=scales), completed
