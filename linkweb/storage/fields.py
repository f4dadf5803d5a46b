from typing import Any

from django.db import models


class StoredName(models.CharField):
    """The name of a stored file, or blank. Pruning spares these files, and backups take them."""

    def __init__(self, **options: Any) -> None:
        options["max_length"] = 255
        super().__init__(**options)

    def deconstruct(self) -> Any:
        # Migrations are kept for ever, so they do not depend on this module.
        name, _, arguments, options = super().deconstruct()
        return name, "django.db.models.CharField", arguments, options
