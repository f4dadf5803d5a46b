"""What a worker finds out about an entity. Its answers hold ids, and no other values."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from linkage_core import InputError
from linkage_core.base.progress import Progress
from linkage_core.linkage.entities.supervising import merge_verdicts, spanning_links, split_verdicts
from linkage_core.linkage.entities.table import Entities
from linkage_core.reading.pair_names import NAME, RecordName, with_sources
from linkweb.runs.loading import round_entities, round_run
from linkweb.runs.models import Round, WorkerQuery

MOST_VERDICTS = 20_000


@dataclass(frozen=True)
class Link:
    source_a: str
    id_a: str
    source_b: str
    id_b: str
    row_a: int
    row_b: int
    probability: float
    decision: str
    """automatic, provisional, clerk or rule."""


@dataclass(frozen=True)
class Event:
    """So many `records` left `entity` for `other`, in a `split` or as it was `merged`."""

    round: int
    at: str
    event: str
    """split, merged, ended or restored."""
    entity: str
    other: str
    records: int


@dataclass(frozen=True)
class Found:
    entity: str
    members: list[RecordName]
    links: list[Link]
    history: list[Event]


def answer(query: WorkerQuery, progress: Progress) -> object:
    """None if the project has never had that entity."""
    progress("Opening the entities", 0.1)
    question, entities = dict(query.question), round_entities(query.round)
    if "entity" in question and question["entity"] not in entities:
        return None
    compute: Any = {"find": _find, "split": _split, "merge": _merge}[question.pop("to")]
    return compute(query.round, entities, **question)


def _find(round_: Round, entities: Entities, entity: str = "", **record: str) -> Found:
    entity = entity or entities.entity_of(record["source"], record["id"])
    if (current := entities.successor(entity)) is None:
        return Found(entity, [], [], _history(round_, entities, entity))
    records = entities.records_of(current)
    links = with_sources(spanning_links(round_run(round_), entities, current), len(entities.ids))
    return Found(
        current,
        list(zip(records["source"], records["id"], strict=True)),
        [Link(*row) for row in links[list(Link.__annotations__)].itertuples(index=False)],
        _history(round_, entities, current),
    )


def _history(round_: Round, entities: Entities, entity: str) -> list[Event]:
    rounds = round_.project.rounds.filter(number__lte=round_.number)
    events = []
    for step, *event in entities.history(entity).itertuples(index=False):
        first = rounds.filter(entities_step__gte=step).only("number", "created_at").first()
        first = first or round_
        events.append(Event(first.number, first.created_at.isoformat(), *event))
    return events


def _split(round_: Round, entities: Entities, entity: str, leaving: list[list[str]]) -> object:
    records = [(source, id_) for source, id_ in leaving]
    return _rows(split_verdicts(round_run(round_), entities, entity, records), entities)


def _merge(round_: Round, entities: Entities, entity: str, other: str) -> object:
    return _rows(merge_verdicts(round_run(round_), entities, [entity, other]), entities)


def _rows(verdicts: pd.DataFrame, entities: Entities) -> object:
    if len(verdicts) > MOST_VERDICTS:
        raise InputError(
            f"That would decide {len(verdicts):,} pairs, and at most {MOST_VERDICTS:,} can be "
            "decided at once. An entity of this size needs a rule or a stricter threshold."
        )
    return with_sources(verdicts, len(entities.ids))[[*NAME, "verdict"]].to_dict("records")
