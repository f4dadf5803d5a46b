"""Which stored files are in use: those that rows point to and, during a backup, all of them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import UUID

from django.apps import apps
from django.db import Error, connection, models
from django.utils import timezone

from linkweb.jobs.models import DeletionLock
from linkweb.storage.fields import StoredName

LOCK_EXPIRY = timedelta(minutes=10)


def own_models() -> list[type[models.Model]]:
    return [model for model in apps.get_models() if model.__module__.startswith("linkweb.")]


def file_columns() -> dict[type[models.Model], list[str]]:
    found: dict[type[models.Model], list[str]] = {}
    for model in own_models():
        for field in model._meta.fields:
            if isinstance(field, StoredName):
                found.setdefault(model, []).append(field.name)
    return found


def pointed_to(using: str = "default", prefix: str = "") -> set[str]:
    """The file names that rows point to. One query finds them, so none that moves is missed."""
    first, *others = (
        model._base_manager.using(using)
        .filter(**{f"{column}__startswith": prefix})
        .order_by()
        .values_list(column, flat=True)
        for model, columns in file_columns().items()
        for column in columns
    )
    return set(first.union(*others)) - {""}


@contextmanager
def deletion_lock(project: UUID | None = None) -> Iterator[None]:
    """Keep every process from deleting stored files. Enter it outside any transaction.

    A file is deleted only after the commit that drops its name, so a snapshot of the database
    that is taken inside this block finds every file that it names.
    """
    mine = DeletionLock.objects.filter(pk=DeletionLock.objects.create(project=project).pk)
    released = threading.Event()

    def renew() -> None:
        while not released.wait(LOCK_EXPIRY.total_seconds() / 20):
            with suppress(Error):
                mine.update(heard_at=timezone.now())
            connection.close()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        released.set()
        with suppress(Error):
            mine.delete()


def is_deletion_locked(name: str = "") -> bool:
    """Whether that file or folder must not be deleted now or, without a name, whether any."""
    locks = DeletionLock.objects.filter(heard_at__gt=timezone.now() - LOCK_EXPIRY)
    return any(
        not (project and name.startswith("projects/")) or name.startswith(f"projects/{project}")
        for project in locks.values_list("project", flat=True)
    )
