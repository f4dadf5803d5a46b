"""Answers that come from elsewhere: an earlier review, and test and practice pairs."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from django.core.files import File
from django.db import transaction
from django.shortcuts import get_object_or_404

from linkage_core import InputError
from linkage_core.base.arrays import Ints
from linkage_core.deciding.tally import COLUMNS, VOTES, read_flags, read_votes
from linkage_core.importing.labels import are_labels, as_verdicts
from linkage_core.importing.records import Finder
from linkage_core.reading import read_table
from linkage_core.reading.pair_names import NAME, PairName, names_in
from linkweb.accounts.models import User
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.review.actions.queueing import refit_if_due
from linkweb.review.actions.supervising import BATCH
from linkweb.review.models import PAIR, KnownPair
from linkweb.review.queries.lookups import catalogues, locate
from linkweb.runs.queries import required_round
from linkweb.storage.files import local_copy, upload_name
from linkweb.trail.actions import Kind, record
from linkweb.verdicts.models import Source, Verdict
from linkweb.verdicts.queries import standing


def _finder(project: Project, name: str) -> Finder:
    found, imported = catalogues(project), required_round(project).summary.get("imported")

    def lookup(source: int, wanted: pd.Series) -> Ints:
        return np.array(found[source].rows_of(wanted.tolist()), np.int64)

    files = [dataset.name for dataset in project.datasets]
    return Finder(name, files, lookup, imported["source_names"] if imported else ())


def read_pairs(project: Project, file: "File[Any]") -> pd.DataFrame:
    """A file of verdicts or of Splink's labels, checked against the project's records."""
    name = upload_name(file)
    with local_copy(file) as path:
        table = read_table(path, name)
    if are_labels(table):
        table = as_verdicts(table, _finder(project, name))
    if lacking := [column for column in COLUMNS if column not in table.columns]:
        raise InputError(f'{name} has no column "{lacking[0]}". It needs {", ".join(COLUMNS)}.')
    answers = {vote: answer for answer, vote in VOTES.items()}
    table["verdict"] = [answers[vote] for vote in read_votes(table).tolist()]
    return locate(project, table, name)


def import_verdicts(*, project: Project, file: "File[Any]", by: User) -> int:
    """Import all the verdicts or none. They replace earlier imports on the same pairs."""
    read_on, table = project.datasets, read_pairs(project, file)
    table["final"] = read_flags(table, "final", False)
    given: dict[PairName, list[tuple[str, bool]]] = defaultdict(list)
    for name, answer, final in zip(names_in(table), table["verdict"], table["final"], strict=True):
        given[name].append((answer, final))
    with transaction.atomic():
        project = locked(project)
        if project.datasets != read_on:
            raise InputError("A batch has changed the records meanwhile. Import the file again.")
        earlier: dict[PairName, list[Verdict]] = defaultdict(list)
        for verdict in standing(project).filter(source=Source.IMPORT):
            earlier[verdict.name].append(verdict)
        how = {"source": Source.IMPORT, "counted": False, "comment": file.name or "", "by": by}
        new = Verdict.objects.bulk_create(
            (
                Verdict(project=project, **name._asdict(), answer=answer, final=final, **how)
                for name, said in given.items()
                if said != [(old.answer, old.final) for old in earlier[name]]
                for answer, final in said
            ),
            BATCH,
        )
        replaced = []
        for verdict in new:
            for old in earlier.pop(verdict.name, []):
                old.superseded_by = verdict
                replaced.append(old)
        Verdict.objects.bulk_update(replaced, ["superseded_by"], BATCH)
        record(Kind.VERDICT, "Imported verdicts", project=project.pk, by=by, count=len(new))
        refit_if_due(project=project)
    return len(new)


@transaction.atomic
def add_known_pairs(*, project: Project, pairs: pd.DataFrame, purpose: str) -> int:
    """id_a, id_b, verdict and an optional explanation. A pair already known is replaced."""
    pairs = locate(locked(project), pairs).drop_duplicates(NAME, keep="last")
    if (pairs["verdict"] == Verdict.Answer.UNSURE).any():
        raise InputError('A known answer is match or non_match. Leave out the "unsure" pairs.')
    known = [
        KnownPair(
            project=project,
            purpose=purpose,
            answer=row["verdict"],
            explanation=row.get("explanation", ""),
            **{name: row[name] for name in PAIR},
        )
        for row in pairs.to_dict("records")
    ]
    KnownPair.objects.bulk_create(
        known,
        update_conflicts=True,
        unique_fields=["project", *NAME],
        update_fields=["purpose", "answer", "explanation"],
    )
    record(Kind.SETTINGS, f"Added {purpose} pairs", project=project.pk, count=len(known))
    return len(known)


@transaction.atomic
def remove_known_pair(*, project: Project, key: int) -> None:
    """Remove a test or practice pair. Answers to it no longer count towards accuracy."""
    pair = get_object_or_404(project.known_pairs, pk=key)
    pair.delete()
    record(Kind.SETTINGS, f"Removed a {pair.purpose} pair", project=project.pk)
