"""Complete a spec from the files, cleaning its fields on the way."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from linkage_core.base.errors import refusal
from linkage_core.base.messages import Message
from linkage_core.base.progress import Progress, silent
from linkage_core.base.resources import in_parallel, side_by_side
from linkage_core.base.spilling import spilled
from linkage_core.blocking.candidates import Blocker
from linkage_core.blocking.space import PairSpace
from linkage_core.cleaning import Field, clean_field
from linkage_core.comparing.levels import comparisons_of
from linkage_core.planning.comparisons import plan_comparisons
from linkage_core.planning.fields import complete_fields
from linkage_core.planning.memory import reserve_for_pairs, reserve_for_passes, reserve_for_records
from linkage_core.planning.offsets import find_offsets
from linkage_core.planning.passes import default_budget, plan_passes
from linkage_core.planning.relevance import uninformative_fields
from linkage_core.reading import Dataset
from linkage_core.reading.sources import Sources
from linkage_core.spec import Spec

MOST_PAIRS = 100_000_000
"""The most that a user's own passes may make, unless a pair budget is set."""


@dataclass(frozen=True, eq=False)
class CompletedSpec:
    spec: Spec
    """With its fields, comparisons and passes filled in."""
    sources: Sources
    fields: dict[str, Field]
    """Empty if no column can be compared."""
    uninformative: set[str]
    notes: list[Message]
    blocker: Blocker

    @property
    def pair_limit(self) -> int:
        return self.spec.pair_budget or max(MOST_PAIRS, default_budget(self.blocker.space))

    def check_pairs(self) -> None:
        """Refuse the pass that would go over the limit, before any pair is made."""
        if over := self.blocker.over_limit(self.spec.passes, self.pair_limit):
            blocking_pass, pairs, room = over
            raise refusal(
                "pass_exceeds_budget", blocking_pass=blocking_pass, pairs=pairs, room=room
            )
        reserve_for_passes(self.spec.passes, self.fields)
        reserve_for_pairs(sum(self.blocker.count(self.spec.passes)), len(self.spec.comparisons))


def complete_spec(
    datasets: Sequence[Dataset], spec: Spec, progress: Progress = silent
) -> CompletedSpec:
    sources = Sources.of([*map(len, datasets)], spec.cardinality)
    space = PairSpace.of(sources)
    reserve_for_records(sources)
    progress(Message("stage.profiling"), 0)
    field_specs, notes = complete_fields(spec.fields, datasets)
    slowest_first = sorted(field_specs, key=lambda each: each.kind not in ("address", "text"))
    cleaned = in_parallel(
        lambda field_spec: spilled(clean_field(field_spec, datasets)),
        slowest_first,
        lambda done: progress(Message("stage.cleaning"), 0.2 + 0.4 * done),
    )
    fields = {f.spec.name: f for f in sorted(cleaned, key=lambda f: field_specs.index(f.spec))}
    if not spec.fields:
        changed, on_offsets = find_offsets(fields, space, [each.name for each in datasets])
        fields |= {each.name: clean_field(each, datasets) for each in changed}
        field_specs, notes = tuple(field.spec for field in fields.values()), notes + on_offsets
    for dataset in datasets:
        dataset.forget()
    notes += [note for field in fields.values() for note in field.notes]
    progress(Message("stage.choosing_passes"), 0.6)
    uninformative, comparisons = side_by_side(
        lambda: uninformative_fields(fields, space),
        lambda: spec.comparisons or plan_comparisons(fields),
    )
    if uninformative:
        notes.append(
            Message("uninformative_fields", count=len(uninformative), names=sorted(uninformative))
        )
    related = {name: field for name, field in fields.items() if name not in uninformative}
    blocker = Blocker(fields, space)
    passes = spec.passes or plan_passes(related, blocker, spec.pair_budget)
    completed = replace(spec, fields=field_specs, comparisons=comparisons, passes=passes)
    if fields:
        comparisons_of(completed, fields)
    return CompletedSpec(completed, sources, fields, uninformative, notes, blocker)
