"""Bulk files. Each is written whole under a new name, and only then pointed to."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO
from uuid import uuid4

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction


def store(folder: str, suffix: str, write: Callable[[IO[bytes]], object]) -> str:
    with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as draft:
        write(draft)
        return default_storage.save(f"{folder}/{uuid4().hex}{suffix}", File(draft))


def open_stored(name: str) -> IO[bytes]:
    return default_storage.open(name, "rb")


def discard(name: str) -> None:
    """Delete a file, or a folder and all in it, once nothing points there any more."""
    transaction.on_commit(partial(_delete, name), robust=True)


def _delete(name: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        folders, files = default_storage.listdir(name)
        for entry in folders + files:
            _delete(f"{name}/{entry}")
    default_storage.delete(name)
