"""A linkage together with its records, so that more can be added or looked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
import pandas as pd

from linkage_core.base.errors import refusal
from linkage_core.base.messages import Message
from linkage_core.base.progress import Progress, part, silent
from linkage_core.cleaning import Field, clean_field
from linkage_core.cleaning.coding import with_records
from linkage_core.comparing.evidence import Evidence
from linkage_core.deciding.enforcement import check_chains
from linkage_core.deciding.history import BatchHistory
from linkage_core.linkage.batches.admitting import (
    BatchOptions,
    admit,
    appended,
    refuse_strange,
    side_of,
)
from linkage_core.linkage.batches.changes import Changes, measure_changes, renamed_clusters
from linkage_core.linkage.batches.extending import extended_evidence
from linkage_core.linkage.cluster_names import naming_rows
from linkage_core.linkage.fitting import first_fit
from linkage_core.linkage.run import Run
from linkage_core.linkage.search.index import Index, write_index
from linkage_core.linkage.search.searching import search
from linkage_core.quality.sampling import extend_audit
from linkage_core.reading import Dataset, Source, read_datasets
from linkage_core.reading.record_index import RecordIndex
from linkage_core.reading.sources import LETTERS
from linkage_core.spec import FileSpec, ReviewRules


@dataclass(frozen=True, eq=False, repr=False)
class Registry:
    run: Run
    datasets: tuple[Dataset, ...]
    fields: Mapping[str, Field]
    starts: tuple[tuple[int, ...], ...]
    """For each file, the first row of each of its batches."""
    changes: Changes | None = None
    """What the latest batch did."""
    renamed: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The stored records whose cluster it renamed: id, cluster_before and cluster."""

    @classmethod
    def of(cls, run: Run, *files: Source | None) -> Self:
        """With the files that the run was made from."""
        datasets = read_datasets(files, run.spec)
        ids = RecordIndex.of(datasets).ids
        if len(ids) != len(run.roster.ids) or not all(map(pd.Index.equals, ids, run.roster.ids)):
            raise refusal("not_this_runs_records")
        cleaned = (clean_field(spec, datasets) for spec in run.spec.fields)
        fields = {each.spec.name: each.reordered(run.roster.places) for each in cleaned}
        return cls(run, tuple(datasets), fields, ((),) * len(datasets))

    def refit(self, verdicts: pd.DataFrame, rules: ReviewRules | None = None) -> Self:
        """As `Run.refit`."""
        return replace(self, run=self.run.refit(verdicts, rules))

    def add(
        self,
        batch: Source,
        to: str | None = None,
        *,
        id_prefix: str = "",
        rename: Mapping[str, str] | None = None,
        as_it_is: bool = False,
        settings: FileSpec | None = None,
        name: str | None = None,
        review_ended: bool | None = None,
        progress: Progress = silent,
    ) -> Self:
        """A new registry, with the batch's records added to a file and the verdicts kept.

        If review has ended, by default as the stop rule says, only the new doubts are asked about.
        """
        side = side_of(to, len(self.datasets))
        name = name or (Path(batch).name if isinstance(batch, str | PathLike) else "The batch")
        progress(Message("stage.reading"), 0)
        options = BatchOptions(
            settings or FileSpec(), id_prefix.strip(), dict(rename or {}), as_it_is
        )
        run, stored = self.run, self.run.evidence.sources
        cleaners = {key: each.cleaners[side] for key, each in self.fields.items()}
        if rulebook := run.rulebook:
            cleaners = rulebook.cleaners(side, self.datasets[side].id_column) | cleaners
        admitted = admit(batch, self.datasets[side], cleaners, options, name)
        if not as_it_is:
            refuse_strange(admitted, stored.members(side), self.fields, side)

        progress(Message("stage.cleaning"), 0.1)
        datasets, starts = list(self.datasets), list(self.starts)
        starts[side] = (*starts[side], len(datasets[side]))
        datasets[side] = appended(datasets[side], admitted)
        roster, sources = (
            run.roster.extended(datasets),
            stored.with_batch(side, len(admitted.values)),
        )
        rows = roster.rows[stored.records :] - stored.sizes[side]
        fields = {
            key: with_records(each, admitted.cleaned[key].iloc[rows])
            for key, each in self.fields.items()
        }
        if rulebook:
            records = Dataset(name, admitted.values, datasets[side].id_column)
            check_chains(rulebook := rulebook.with_batch(sources, records, rows))
        comparing = part(progress, 0.2, 0.5)
        evidence = extended_evidence(run.evidence, run.spec, run.seed, fields, sources, comparing)
        names = [dataset.name for dataset in datasets]
        settled = msgspec.structs.replace(run.spec, kept_pairs=None)
        first = first_fit(evidence, settled, run.seed, roster, names, (), part(progress, 0.5, 0.9))

        progress(Message("stage.verdicts"), 0.9)
        has_ended = run.finished if review_ended is None else review_ended
        grown = replace(
            first,
            spec=run.spec,
            messages=tuple(dict.fromkeys([*first.messages, *_lasting_notes(run)])),
            fitted=first.first.refit(run.tally.labels(evidence.keys)),
            tally=run.tally,
            rulebook=rulebook,
            fields=fields.copy,
            audit_tally=run.audit_tally,
            history=_next_history(run, evidence, has_ended),
        )
        renamed = renamed_clusters(run, grown, datasets[side], starts[side])
        changes = measure_changes(run, grown, admitted, len(renamed))
        return type(self)(grown, tuple(datasets), fields, tuple(starts), changes, renamed)

    def clusters(self) -> pd.DataFrame:
        """Of a deduplication: each record's id, and the name of its cluster."""
        if len(self.datasets) > 1:
            raise refusal("clusters_need_one_file")
        [dataset] = self.datasets
        rows = naming_rows(dataset, self.run.links(rows=True), self.starts[0])
        return pd.DataFrame({"id": dataset.ids, "cluster": dataset.ids[rows]})

    def extend_audit(self, earlier: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
        """The tasks to add to an audit sample that was drawn before the latest batch."""
        return extend_audit(self.run.audit_basis, earlier, seed)

    def search(
        self, record: Mapping[str, str], written_as: str | None = None, limit: int = 10
    ) -> pd.DataFrame:
        """The likeliest matches of one record in each file: file, id and probability."""
        links = len(self.run.link_keys)
        found = search(self._index, self.run.model, links, record, written_as, limit)
        rows = [
            (h.file, self.datasets[LETTERS.index(h.file)].ids[h.row], h.probability) for h in found
        ]
        return pd.DataFrame(rows, columns=["file", "id", "probability"])

    @cached_property
    def _index(self) -> Index:
        file = BytesIO()
        write_index(self.run, self.datasets, self.fields, file)
        return Index(file.getvalue())


def _lasting_notes(run: Run) -> list[Message]:
    """Those on the files and the set-up. Those on the fit are made afresh."""
    of_model = run.first.model.notes
    return [each for each in run.messages if each not in of_model and each.severity == "note"]


def _next_history(run: Run, evidence: Evidence, has_ended: bool) -> BatchHistory:
    last, rules, scores = run.history, run.spec.review, run.scores
    number = int(last.arrival.max()) + 1 if last else 1
    arrival = np.full(evidence.sources.records, number, np.int32)
    arrival[: run.evidence.sources.records] = last.arrival if last else 0
    left, right = evidence.records
    standing = np.full(len(left), np.nan, np.float32)
    standing[np.maximum(arrival[left], arrival[right]) < number] = (
        scores.log_odds(run.evidence) if scores.posterior is None else scores.posterior
    )
    return BatchHistory(
        arrival=arrival,
        first_open=number if has_ended else last.open_from(rules) if last else 0,
        rules=rules,
        judged=run.tally.keys,
        verdicts_before=len(run.tally.votes),
        given_before=run.tally.given,
        standing=standing,
    )
