"""An entity with its records' values."""

from dataclasses import dataclass

from django.http import Http404

from linkage_core.exporting.best_records import paired_columns
from linkage_core.spec.letters import LETTERS
from linkweb.entities.work import Event, Found, Link
from linkweb.projects.models import Project
from linkweb.review.queries.lookups import catalogues
from linkweb.runs.models import WorkerQuery
from linkweb.runs.worker_queries import answer_of
from linkweb.trail.places import places


@dataclass(frozen=True)
class Record:
    source: str
    id: str
    row: int
    values: dict[str, str]


@dataclass(frozen=True)
class Entity:
    id: str
    """The successor, if a retired id was asked for."""
    round: int
    records: list[Record]
    """Empty for an entity whose records have all been deleted."""
    links: list[Link]
    """The fewest and surest that hold it together."""
    history: list[Event]

    def places(self, project: Project) -> list[str]:
        return places(project, [(LETTERS.index(each.source), each.row) for each in self.records])


def about_known(query: WorkerQuery) -> WorkerQuery:
    if answer_of(query, object) is None:
        raise Http404("This project has never had an entity with that id.")
    return query


def entity_of(project: Project, query: WorkerQuery) -> Entity:
    """A record that a batch has deleted since the query's round is left out."""
    found, records = answer_of(about_known(query), Found), []
    for letter, catalogue in zip(LETTERS, catalogues(project), strict=False):
        rows = catalogue.rows_of([id_ for source, id_ in found.members if source == letter])
        entries = map(catalogue.entry, rows[rows >= 0].tolist())
        records += [Record(letter, each.id, each.row, each.values) for each in entries]
    return Entity(found.entity, query.round.number, records, found.links, found.history)


def side_by_side(project: Project, entity: Entity) -> list[tuple[str, list[tuple[str, bool]]]]:
    """For each column, each record's value and whether it is other than the commonest."""
    found, lines = catalogues(project), []
    for name, own in paired_columns(found[0].fields, [each.columns for each in found]).items():
        values = [
            record.values.get(own[LETTERS.index(record.source)] or "", "").strip()
            for record in entity.records
        ]
        plain = [value.casefold() for value in values if value]
        usual = max(plain, key=plain.count, default="")
        lines.append((name, [(x, x.casefold() not in ("", usual)) for x in values]))
    return lines
