import json
from collections.abc import Iterator
from datetime import date, timedelta
from uuid import UUID

import pandas as pd
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from linkweb.accounts.queries import current_admin
from linkweb.projects.models import Project
from linkweb.projects.queries import supervised_project
from linkweb.trail.models import Event, Kind

SAME_VIEW = timedelta(minutes=1)
RECENT = 50
CHUNK = 10_000
COLUMNS = [field.name for field in Event._meta.fields]


def readable_events(request: HttpRequest, project_id: UUID | None) -> QuerySet[Event]:
    """A project's, for its supervisors. Administrators get those that no supervisor can read."""
    if project_id:
        return Event.objects.filter(project=supervised_project(request, project_id).pk)
    current_admin(request)
    of_living_project = Q(project__in=Project.objects.values("pk"))
    return Event.objects.filter(~of_living_project | Q(kind=Kind.PROJECT))


def narrowed(
    events: QuerySet[Event],
    *,
    kind: str = "",
    person: str = "",
    record: str = "",
    project: UUID | None = None,
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[Event]:
    conditions = [
        (kind, Q(kind=kind)),
        (person, Q(by__iexact=person) | Q(account__iexact=person)),
        (record, Q(records__contains=f" {record} ")),
        (project, Q(project=project)),
        (since, Q(at__date__gte=since)),
        (until, Q(at__date__lte=until)),
    ]
    return events.filter(*(condition for given, condition in conditions if given))


def was_just_recorded(project: UUID | None, by: str, what: str) -> bool:
    recent = Event.objects.filter(project=project).values_list("by", "what", "at")[:RECENT]
    return any(row[:2] == (by, what) and row[2] > timezone.now() - SAME_VIEW for row in recent)


def tables(events: QuerySet[Event]) -> Iterator[pd.DataFrame]:
    """Oldest first. Each part is a query of its own, so that a slow download holds nothing open."""
    rest, last = events.order_by("pk").values(*COLUMNS), 0
    yield pd.DataFrame(columns=COLUMNS)
    while rows := list(rest.filter(pk__gt=last)[:CHUNK]):
        last = rows[-1]["id"]
        for row in rows:
            row["at"], row["project"] = row["at"].isoformat(), str(row["project"] or "")
            row["records"] = row["records"].strip()
            row["detail"] = json.dumps(row["detail"], ensure_ascii=False)
        yield pd.DataFrame(rows, columns=COLUMNS)
