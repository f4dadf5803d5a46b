"""Write to the trail. Called inside an action's transaction, an event stands or falls with it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.http import HttpRequest

from linkweb.accounts.models import User
from linkweb.audit.models import Event, Kind

__all__ = ["Kind", "differences", "record", "serving"]


@dataclass
class Visit:
    request: HttpRequest
    recorded: set[Kind] = field(default_factory=set)


_visit: ContextVar[Visit | None] = ContextVar("visit", default=None)


@contextmanager
def serving(request: HttpRequest) -> Iterator[Visit]:
    """Events are put down to this request's user and address."""
    token = _visit.set(visit := Visit(request))
    try:
        yield visit
    finally:
        _visit.reset(token)


def record(
    kind: Kind,
    what: str,
    /,
    *,
    project: UUID | None = None,
    by: User | None = None,
    account: str = "",
    records: Sequence[str] = (),
    **detail: Any,
) -> None:
    """Nothing here can ever be erased. Pass no value, id, comment or search text."""
    name, address = by.username if by else "", ""
    if visit := _visit.get():
        visit.recorded.add(kind)
        name = name or visit.request.user.get_username()
        address = visit.request.META.get("REMOTE_ADDR", "")
    Event.objects.create(
        kind=kind,
        what=what,
        by=name,
        account=account,
        project=project,
        records=f" {' '.join(records)} " if records else "",
        detail=detail,
        address=address,
    )


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """For `record`: each setting that changed, with its old and its new value."""
    return {
        name: {"from": before[name], "to": value}
        for name, value in after.items()
        if value != before[name]
    }
