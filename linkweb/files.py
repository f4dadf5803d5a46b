"""Bulk files. Each is written whole under a new name, and only then pointed to."""

import tempfile
from collections.abc import Callable
from typing import IO
from uuid import uuid4

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage


def store(folder: str, suffix: str, write: Callable[[IO[bytes]], object]) -> str:
    with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as draft:
        write(draft)
        return default_storage.save(f"{folder}/{uuid4().hex}{suffix}", File(draft))


def open_stored(name: str) -> IO[bytes]:
    return default_storage.open(name, "rb")
