"""What a supervisor does to the verdicts and to the desk."""

import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd
from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.db.models import Q

from linkage_core import InputError, Spec
from linkage_core.reading import read_table
from linkage_core.review.contenders import exclusive_sides
from linkage_core.review.tally import COLUMNS, VOTES, read_flags, read_votes
from linkweb.accounts.models import User
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.review.actions.queueing import PAIR, refit_if_due
from linkweb.review.models import DeskSettings, KnownPair
from linkweb.review.queries.lookups import locate, pair_table
from linkweb.review.queries.oversight import withdrawals
from linkweb.review.queries.queue import desk_settings
from linkweb.runs.queries import required_round
from linkweb.verdicts.models import Purpose, Source, Verdict
from linkweb.verdicts.queries import REAL_WORK, standing

BATCH = 500


@transaction.atomic
def override(
    *, project: Project, id_a: str, id_b: str, verdict: str, comment: str, by: User
) -> Verdict:
    """The last word on any pair. A match also ends the matches that it cannot stand beside."""
    project = locked(project)
    id_a, id_b = locate(project, pair_table([(id_a, id_b)])).iloc[0][["id_a", "id_b"]]
    displaced: set[tuple[str, str]] = set()
    if verdict == Verdict.Answer.MATCH and project.dataset_b_id:
        only_a, only_b = exclusive_sides(
            Spec.from_dict(required_round(project).fit.spec).cardinality
        )
        shares = (Q(id_a=id_a) if only_a else Q(pk=None)) | (Q(id_b=id_b) if only_b else Q(pk=None))
        matches = standing(project).filter(shares, purpose=Purpose.REVIEW, answer=verdict)
        displaced = set(matches.values_list("id_a", "id_b")) - {(id_a, id_b)}

    def rule(one: str, other: str, answer: str, reason: str = "") -> Verdict:
        ids = {"id_a": one, "id_b": other, "purpose": Purpose.REVIEW}
        why = {"source": Source.OVERRIDE, "reason": reason, "comment": comment, "by": by}
        new = project.verdicts.create(answer=answer, final=True, counted=False, **ids, **why)
        standing(project).filter(final=True, pk__lt=new.pk, **ids).update(superseded_by=new)
        project.queue.filter(**ids).delete()
        return new

    for pair in sorted(displaced):
        rule(*pair, Verdict.Answer.NON_MATCH, "Its record was matched with another")
    ruling = rule(id_a, id_b, verdict)
    refit_if_due(project=project)
    return ruling


@transaction.atomic
def withdraw_verdicts(*, project: Project, clerk: User, comment: str, by: User) -> int:
    """All of one person's review and audit verdicts. Their pairs are asked about again."""
    project = locked(project)
    old = list(standing(project).filter(by=clerk, purpose__in=REAL_WORK))
    why = {"source": Source.WITHDRAWAL, "comment": comment, "by": by, "counted": False}
    _supersede(
        old,
        [Verdict(project=project, id_a=v.id_a, id_b=v.id_b, purpose=v.purpose, **why) for v in old],
    )
    # A review that ended by itself may have ended on the strength of these verdicts.
    if old and project.ending != Project.Ending.STOPPED:
        project.ending = ""
        project.save()
    refit_if_due(project=project)
    return len(old)


@transaction.atomic
def restore_verdicts(*, project: Project, clerk: User) -> int:
    """Undo a withdrawal. The verdicts come back as copies, so that the history shows both steps."""
    project = locked(project)
    old = list(withdrawals(project).filter(by=clerk).select_related("superseded_by"))
    kept = ["id_a", "id_b", "answer", "purpose", "source", "final", "counted"]
    kept += ["reason", "comment", "seconds"]
    copies = [Verdict(project=project, by=clerk, **{n: getattr(v, n) for n in kept}) for v in old]
    # A copy is the newest row of its pair, and would outrank a last word that came after it.
    finals = standing(project).filter(final=True).values_list("purpose", "id_a", "id_b", "pk")
    last_word = {row[:3]: row[3] for row in finals}
    for verdict, copy in zip(old, copies, strict=True):
        copy.final &= verdict.pk > last_word.get((copy.purpose, copy.id_a, copy.id_b), 0)
    _supersede([verdict.superseded_by for verdict in old if verdict.superseded_by], copies)
    refit_if_due(project=project)
    return len(old)


def _supersede(old: list[Verdict], new: list[Verdict]) -> None:
    for verdict, successor in zip(old, Verdict.objects.bulk_create(new, BATCH), strict=True):
        verdict.superseded_by = successor
    Verdict.objects.bulk_update(old, ["superseded_by"], BATCH)


def read_pairs(project: Project, file: "File[Any]") -> pd.DataFrame:
    """A file of id_a, id_b and verdict, checked against the project's records."""
    name = file.name or "The file"
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        path = Path(folder, "pairs")
        with path.open("wb") as local:
            shutil.copyfileobj(file, local)
        table = read_table(path, name)
    if lacking := [column for column in COLUMNS if column not in table.columns]:
        raise InputError(f'{name} has no column "{lacking[0]}". It needs {", ".join(COLUMNS)}.')
    answers = {vote: answer for answer, vote in VOTES.items()}
    table["verdict"] = [answers[vote] for vote in read_votes(table).tolist()]
    return locate(project, table, name)


def import_verdicts(*, project: Project, file: "File[Any]", by: User) -> int:
    """All or nothing. It replaces earlier imports on its pairs, so a repeat adds nothing."""
    table = read_pairs(project, file)
    table["final"] = read_flags(table, "final", False)
    given: dict[tuple[str, str], list[tuple[str, bool]]] = defaultdict(list)
    for id_a, id_b, answer, final in table[[*COLUMNS, "final"]].itertuples(index=False):
        given[id_a, id_b].append((answer, final))
    with transaction.atomic():
        project = locked(project)
        earlier: dict[tuple[str, str], list[Verdict]] = defaultdict(list)
        for verdict in standing(project).filter(source=Source.IMPORT):
            earlier[verdict.id_a, verdict.id_b].append(verdict)
        how = {"source": Source.IMPORT, "counted": False, "comment": file.name or "", "by": by}
        new = Verdict.objects.bulk_create(
            (
                Verdict(project=project, id_a=a, id_b=b, answer=answer, final=final, **how)
                for (a, b), said in given.items()
                if said != [(old.answer, old.final) for old in earlier[a, b]]
                for answer, final in said
            ),
            BATCH,
        )
        replaced = []
        for verdict in new:
            for old in earlier.pop((verdict.id_a, verdict.id_b), []):
                old.superseded_by = verdict
                replaced.append(old)
        Verdict.objects.bulk_update(replaced, ["superseded_by"], BATCH)
        refit_if_due(project=project)
    return len(new)


def add_known_pairs(*, project: Project, pairs: pd.DataFrame, purpose: str) -> int:
    """id_a, id_b, verdict and an optional explanation. A pair already known is replaced."""
    pairs = locate(project, pairs).drop_duplicates(["id_a", "id_b"], keep="last")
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
        unique_fields=["project", "id_a", "id_b"],
        update_fields=["purpose", "answer", "explanation"],
    )
    return len(known)


def remove_known_pair(*, project: Project, key: int) -> None:
    """The answers given to it no longer count towards anybody's accuracy."""
    project.known_pairs.filter(pk=key).delete()


@transaction.atomic
def set_desk(*, project: Project, **changes: Any) -> DeskSettings:
    project = locked(project)
    columns = dict.fromkeys(name for dataset in project.datasets for name in dataset.columns)
    for name in [*changes.get("hidden_columns", []), *changes.get("masked_columns", [])]:
        if name not in columns:
            raise InputError(f'There is no column "{name}". The columns are {", ".join(columns)}.')
    desk = desk_settings(project)
    for name, value in changes.items():
        setattr(desk, name, value)
    desk.save()
    return desk
