"""Carry the audit sample over to a new fit, whose records may have changed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from linkage_core import Run
from linkage_core.quality.sampling import current_rows, extend_audit
from linkage_core.reading.pair_names import with_sources
from linkweb.jobs.runner import Publish
from linkweb.projects.models import Project
from linkweb.quality.actions import keep_sample
from linkweb.quality.models import Audit
from linkweb.quality.sample import sample_of
from linkweb.runs.queries import required_round
from linkweb.storage.files import load_table, store
from linkweb.verdicts.queries import newest_verdict

ROWS = ["row_a", "row_b"]
LEAST_SHARE = 1e-4
"""A draw searches all the records, so it waits until this share of them is new to the audit."""


def draft_draws(project: Project, run: Run, draws: Sequence[Audit]) -> tuple[list[Audit], Publish]:
    """The draws without the pairs of deleted and corrected records, and one more for new records.

    The returned step runs under the project's lock, before the round is saved.
    """
    drawn = [audit for audit in draws if audit.sample_file]
    for audit in drawn:
        stored = with_sources(load_table(audit.sample_file), len(project.datasets))
        sample = _current(run, stored, is_frozen=audit.is_frozen)
        if not np.array_equal(sample[ROWS], stored[ROWS]):
            tasks = len(sample) if audit.is_frozen else sample["task"].nunique()
            write = sample.reset_index(drop=True).to_parquet
            audit.size = min(audit.size, tasks)
            audit.sample_file = store(f"projects/{project.pk}/audits", ".parquet", write)
    further = _extension(project, run, drawn) if drawn and not drawn[-1].is_stopped else []

    def publish() -> None:
        Audit.objects.bulk_update(drawn, ["size", "sample_file"])
        for audit in further:
            audit.drawn_in = required_round(project)
            audit.save()

    return [*draws, *further], publish


def _current(run: Run, sample: pd.DataFrame, *, is_frozen: bool) -> pd.DataFrame:
    roster = run.roster
    if sample.empty:
        return sample
    kept = (
        sample[~roster.names_deleted(sample)]
        if is_frozen
        else current_rows(run.audit_basis, sample)
    )
    # Only a deletion moves rows, and it leaves a pair's records in their order.
    located = roster.pairs(roster.keys_of(kept)) if roster.removed else kept
    return kept.assign(**{name: located[name].to_numpy() for name in ROWS})


def _extension(project: Project, run: Run, drawn: Sequence[Audit]) -> list[Audit]:
    earlier = sample_of(project, (audit for audit in drawn if not audit.is_frozen))
    new = run.roster.next_serial - max(earlier["to_record"], default=0)
    if new < LEAST_SHARE * len(run.roster.rows):
        return []
    sample = extend_audit(run.audit_basis, earlier.drop(columns="drawn_after"), project.seed)
    if sample.empty:
        return []
    # A draw that nobody asked for would pass for a part of the default audit.
    audit = Audit(project=project, asked_by_id=project.created_by_id)
    keep_sample(audit, sample, newest_verdict(project))
    return [audit]
