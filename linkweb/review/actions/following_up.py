"""What a pair's verdicts call for next: a double review, an adjudicator or a supervisor."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from itertools import compress
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from django.db.models import Q, QuerySet

from linkage_core import Run
from linkage_core.base.arrays import Ints, positions_in
from linkage_core.reading.pair_names import NAME, PairName, names_in, table_of_names
from linkage_core.review.disputes import Cause, Said, cause_within, decided_pairs, find_disputes
from linkage_core.spec.letters import LETTERS
from linkweb.projects.models import Project
from linkweb.review.models import QueuedPair
from linkweb.review.queries.findings import UNSURE
from linkweb.review.queries.lookups import named_pairs, pair_rows
from linkweb.review.queries.queue import desk_settings, disputed_pairs
from linkweb.review.queries.referrals import Reasons
from linkweb.verdicts.models import Purpose, Source, Verdict
from linkweb.verdicts.queries import names_of

CONFLICTS = ("one_to_one", "transitivity", "same_source", "rule_verdict", "unheeded")
"""The causes of dispute that lie between a pair's verdicts and a rule or those on other pairs."""
Stage = QueuedPair.Stage


def follow_up(project: Project, pair: dict[str, Any], verdicts: Sequence[Verdict]) -> None:
    """Take a pair off the queue, and put it back for whatever its standing verdicts call for."""
    queued = project.queue.filter(purpose=pair["purpose"], **PairName.of(pair)._asdict())
    conflict: Any = queued.filter(cause__in=CONFLICTS).values_list("cause", flat=True).first()
    queued.delete()
    if awaits_double(project, pair, verdicts):
        project.queue.create(stage=Stage.DOUBLE, rank=0, **pair)
    answers = [verdict.answer for verdict in verdicts]
    cause = cause_within(answers, strict=pair["purpose"] == Purpose.AUDIT)
    if any(verdict.final for verdict in verdicts):
        cause = None
    # Only a last word ends a conflict with other pairs at once. Otherwise the next refit tells.
    if verdicts and not verdicts[-1].final:
        cause = cause or conflict
    if cause:
        is_referred = any(
            v.final or (v.source, v.answer) == (Source.ADJUDICATION, UNSURE) for v in verdicts
        )
        _dispute(project, pair, cause, is_referred=is_referred).save()


def awaits_double(project: Project, pair: dict[str, Any], verdicts: Sequence[Verdict]) -> bool:
    """Whether the pair is drawn for a double review that it has not had.

    The draw depends on the pair or its audit task alone, never on an answer or on who gave it.
    """
    sources = {verdict.source for verdict in verdicts}
    if Source.TASK not in sources or Source.DOUBLE in sources:
        return False
    return _draw(project, "double", pair) < desk_settings(project).double_share


def _draw(project: Project, aim: str, pair: dict[str, Any]) -> float:
    """Uniform between 0 and 1, the same at every call, and the same for all of an audit task."""
    number = pair.get("audit_task")
    key = [pair["id_a"], pair["id_b"]] if number is None else [number]
    digest = hashlib.sha256(msgspec.json.encode([project.seed, aim, *key])).digest()
    return int.from_bytes(digest[:6]) / 2**48


def _dispute(
    project: Project, pair: dict[str, Any], cause: Cause, *, is_referred: bool
) -> QueuedPair:
    """Make a dispute, unsaved. If an adjudicator has not settled it, it goes to a supervisor."""
    stage = Stage.REFERRED if is_referred else Stage.DISPUTED
    # In random order, so that the unsure pairs settled so far are a fair sample of them all.
    rank = int(_draw(project, "dispute", pair) * 2**31)
    return QueuedPair(project=project, stage=stage, cause=cause, rank=rank, **pair)


def review_disputes(
    project: Project,
    unaided: Run,
    given: QuerySet[Verdict],
    reasons: Reasons,
    settled: Collection[PairName],
) -> list[QueuedPair]:
    """`settled` are the pairs whose overrides the audit has, and the unaided run has not."""
    rows = _said(given.filter(purpose=Purpose.REVIEW))
    sources = unaided.evidence.sources
    conflict: Cause = "transitivity" if sources.is_clustered else "one_to_one"
    unheeded = _unheeded(unaided, decided_pairs(rows), unaided.decisions.second_looks)
    causes = dict.fromkeys(unheeded, conflict) | find_disputes(
        rows,
        exclusive=sources.exclusive,
        transitive=sources.is_clustered,
        duplicate_free=[LETTERS[at] for at, within in enumerate(sources.within) if not within],
    )
    overruled = (ids for ids, why in reasons.items() if why["cause"] == "rule_verdict")
    causes |= dict.fromkeys(overruled, "rule_verdict")
    causes = {ids: cause for ids, cause in causes.items() if ids not in settled}
    disputes = _disputes(project, unaided, Purpose.REVIEW, causes, given, {})
    for dispute in disputes:
        if dispute.cause == "rule_verdict":
            dispute.rule = reasons[dispute.name]["rule"]
    return disputes


def audit_disputes(
    project: Project,
    run: Run,
    given: QuerySet[Verdict],
    verdicts: pd.DataFrame,
    tasks: Mapping[PairName, dict[str, int]],
    second_looks: Collection[PairName],
) -> list[QueuedPair]:
    """Where audit verdicts disagree with each other, with a review verdict or with the links.

    `tasks` has the `audit_task` and `own_side` of each sampled pair.
    """
    rows = list(zip(names_in(verdicts), verdicts["verdict"], verdicts["final"], strict=True))
    decided = decided_pairs(rows)
    finals = {pair for pair, _answer, is_final in rows if is_final}
    review = given.filter(purpose=Purpose.REVIEW)
    reviewed = decided_pairs(_said(review))
    causes: dict[PairName, Cause] = dict.fromkeys(_unheeded(run, decided), "unheeded")
    causes |= find_disputes(rows, exclusive=run.evidence.sources.exclusive, strict=True)
    causes = {ids: cause for ids, cause in causes.items() if ids not in second_looks}
    # A pair that review has judged otherwise has had its two looks already.
    for ids, said in decided.items():
        if reviewed.get(ids, said) != said and ids not in finals:
            causes[ids] = "disagreement"
    return _disputes(project, run, Purpose.AUDIT, causes, given, tasks, finals)


def _said(verdicts: QuerySet[Verdict]) -> list[Said]:
    rows = verdicts.values_list("answer", "final", *NAME)
    return [(PairName(*name), answer, is_final) for answer, is_final, *name in rows]


def _disputes(
    project: Project,
    run: Run,
    purpose: Purpose,
    causes: Mapping[PairName, Cause],
    given: QuerySet[Verdict],
    tasks: Mapping[PairName, dict[str, int]],
    finals: Collection[PairName] = (),
) -> list[QueuedPair]:
    if not causes:
        return []
    is_ruling = Q(final=True) | Q(source=Source.ADJUDICATION, answer=UNSURE)
    ruled = given.filter(is_ruling, purpose=purpose)
    referred = {*names_of(ruled), *finals}
    pairs = pair_rows(named_pairs(run, run.roster.keys_of(table_of_names(causes))), purpose=purpose)
    return [
        _dispute(project, pair | tasks.get(ids, {}), cause, is_referred=ids in referred)
        for pair, (ids, cause) in zip(pairs, causes.items(), strict=True)
    ]


def _unheeded(
    run: Run, decided: dict[PairName, bool], held_back: Ints | Sequence[int] = ()
) -> list[PairName]:
    """The pairs whose verdicts the links go against, other than those that are held back."""
    if not decided:
        return []
    keys = run.roster.keys_of(table_of_names(decided))
    is_link = positions_in(np.sort(run.link_keys), keys) >= 0
    differs = is_link != np.array([*decided.values()], bool)
    return list(compress(decided, differs & ~np.isin(keys, held_back)))


def replace_disputes(
    project: Project, purpose: Purpose, disputes: list[QueuedPair], answered: Collection[PairName]
) -> None:
    """Update the queue's disputes. Only changes are written, since clerks wait for the lock."""
    columns = *NAME, "cause", "stage", "rule", "audit_task"
    wanted = {tuple(getattr(each, name) for name in columns): each for each in disputes}
    rows = disputed_pairs(project).filter(purpose=purpose).values_list("pk", *columns)
    present: dict[tuple[Any, ...], int] = {row[1:]: row[0] for row in rows}
    changed = {key for key in wanted.keys() ^ present.keys() if key[: len(NAME)] not in answered}
    project.queue.filter(pk__in=[present[key] for key in changed if key in present]).delete()
    QueuedPair.objects.bulk_create(wanted[key] for key in changed if key in wanted)
