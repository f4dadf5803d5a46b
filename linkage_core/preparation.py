"""Everything that runs once: clean, block and compare, completing the spec on the way."""

import dataclasses
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np
from msgspec.structs import replace

from linkage_core.arrays import pair_keys, split_keys
from linkage_core.blocking.candidates import MOST_PAIRS, Candidates, make_candidates
from linkage_core.cleaning import Field, clean_field
from linkage_core.comparing.background import sample_background
from linkage_core.comparing.levels import Comparison
from linkage_core.comparing.patterns import compare, distinct_patterns
from linkage_core.errors import InputError
from linkage_core.evidence import Evidence, Outside, Scale
from linkage_core.layout import Layout
from linkage_core.planning.comparisons import plan_comparisons
from linkage_core.planning.dependence import plan_dependence
from linkage_core.planning.fields import plan_fields
from linkage_core.planning.passes import default_budget, plan_passes
from linkage_core.planning.relevance import stray_fields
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
    layout = Layout(len(datasets[0]), len(datasets[1]) if len(datasets) > 1 else 0)
    progress("Looking at the columns", 0)
    field_specs, notes = (spec.fields, []) if spec.fields else plan_fields(datasets)
    fields = {}
    for done, field_spec in enumerate(field_specs):
        progress("Cleaning", 0.05 + 0.1 * done / len(field_specs))
        fields[field_spec.name] = clean_field(field_spec, datasets)
    notes = [*(note for source in datasets for note in source.notes), *notes]
    notes += [note for field in fields.values() for note in field.notes]
    comparisons = [Comparison(c, fields) for c in spec.comparisons or plan_comparisons(fields)]
    progress("Choosing blocking passes", 0.15)
    strays = stray_fields(fields, layout)
    budget = spec.pair_budget or default_budget(layout)
    passes = spec.passes or plan_passes(fields, layout, budget, strays)
    limit = spec.pair_budget or MOST_PAIRS
    candidates = make_candidates(passes, fields, layout, limit, part(progress, 0.25, 0.45))
    evidence = _gather(
        comparisons, strays, candidates, layout, seed, threads, part(progress, 0.45, 0.95)
    )
    evidence, completed = _with_dependence(evidence, [c.spec for c in comparisons], fields)
    return evidence, replace(spec, fields=field_specs, comparisons=completed, passes=passes), notes


def _gather(
    comparisons: Sequence[Comparison],
    strays: set[str],
    candidates: Candidates,
    layout: Layout,
    seed: int,
    threads: int,
    progress: Progress,
) -> Evidence:
    rng = np.random.default_rng(seed)
    other_left, other_right, weight = sample_background(comparisons, layout, candidates.keys, rng)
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
            c.spec.field in strays,
        )
        for c in comparisons
    )
    return Evidence(
        layout=layout,
        scales=scales,
        keys=candidates.keys,
        found_by=candidates.found_by,
        pattern_of=pattern_of[: len(left)],
        patterns=patterns,
        outside=Outside(pair_keys(other_left, other_right), pattern_of[len(left) :], weight),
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
