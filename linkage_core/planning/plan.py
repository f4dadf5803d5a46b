"""Complete a spec from the files, cleaning its fields on the way."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from linkage_core.cleaning import Field, clean_field
from linkage_core.layout import Layout
from linkage_core.planning.comparisons import plan_comparisons
from linkage_core.planning.fields import plan_fields
from linkage_core.planning.passes import default_budget, plan_passes
from linkage_core.planning.relevance import stray_fields
from linkage_core.progress import Progress, silent
from linkage_core.reading import Dataset
from linkage_core.spec import Spec


@dataclass(frozen=True, eq=False)
class Plan:
    spec: Spec
    """With its fields, comparisons and passes filled in."""
    layout: Layout
    fields: dict[str, Field]
    """Empty if no column can be compared."""
    strays: set[str]
    notes: list[str]


def layout_of(datasets: Sequence[Dataset]) -> Layout:
    return Layout(len(datasets[0]), sum(map(len, datasets[1:])))


def make_plan(datasets: Sequence[Dataset], spec: Spec, progress: Progress = silent) -> Plan:
    layout = layout_of(datasets)
    progress("Looking at the columns", 0)
    field_specs, notes = (spec.fields, []) if spec.fields else plan_fields(datasets)
    fields = {}
    for done, field_spec in enumerate(field_specs):
        progress("Cleaning", 0.2 + 0.4 * done / len(field_specs))
        fields[field_spec.name] = clean_field(field_spec, datasets)
    notes += [note for field in fields.values() for note in field.notes]
    progress("Choosing blocking passes", 0.6)
    strays = stray_fields(fields, layout)
    if strays:
        names = ", ".join(f'"{name}"' for name in sorted(strays)[:5])
        notes.append(
            f"{len(strays)} fields, such as {names}, seem to say nothing about a match. "
            "They are not blocked on, and start with no weight."
        )
    related = {name: field for name, field in fields.items() if name not in strays}
    completed = replace(
        spec,
        fields=field_specs,
        comparisons=spec.comparisons or plan_comparisons(fields),
        passes=spec.passes
        or plan_passes(related, layout, spec.pair_budget or default_budget(layout)),
    )
    return Plan(completed, layout, fields, strays, notes)
