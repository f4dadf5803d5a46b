"""From the compared pairs to the first fit."""

from collections.abc import Sequence

from msgspec.structs import replace

from linkage_core.cautions import cautions
from linkage_core.evidence import Evidence
from linkage_core.models import find_method
from linkage_core.planning.cardinality import choose_cardinality
from linkage_core.progress import Progress, part, silent
from linkage_core.review.tally import count_verdicts
from linkage_core.roster import Roster
from linkage_core.run import Run
from linkage_core.spec import Spec


def first_fit(
    evidence: Evidence,
    spec: Spec,
    seed: int,
    roster: Roster,
    names: Sequence[str],
    notes: Sequence[str] = (),
    progress: Progress = silent,
) -> Run:
    """`names` are those of the files, for the notes."""
    fit, is_one_file = find_method(spec.method).fit, evidence.layout.is_deduplication
    chosen = spec.cardinality or ("many-to-many" if is_one_file else "one-to-one")
    is_open = not is_one_file and spec.cardinality is None
    # Whether persons repeat is a fact about the files, so the default method always judges it.
    first = find_method(None).fit if is_open else fit
    model = first(evidence, replace(spec, cardinality=chosen), seed, part(progress, 0, 0.75))
    scores = model.score(evidence)
    if is_open:
        chosen, note = choose_cardinality(evidence, scores, (names[0], names[1]))
        spec, notes = replace(spec, cardinality=chosen), [*notes, note]
        if chosen != "one-to-one" or first != fit:
            model = fit(evidence, spec, seed, part(progress, 0.75, 1))
            scores = model.score(evidence)
    return Run(
        spec=spec,
        seed=seed,
        notes=(*cautions(evidence, scores, chosen), *model.notes, *notes),
        roster=roster,
        evidence=evidence,
        first_model=model,
        model=model,
        tally=count_verdicts(None, roster),
    )
