"""The desk's settings."""

from typing import Any

from django.db import transaction

from linkage_core import InputError
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.review.models import DeskSettings
from linkweb.review.queries.queue import desk_settings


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
