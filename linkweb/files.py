"""Bulk files. Each is written whole under a new name, and only then pointed to."""

import mmap
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, cast
from uuid import uuid4

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.db import transaction

from linkage_core.sections import Content


def store(folder: str, suffix: str, write: Callable[[IO[bytes]], object]) -> str:
    # This kind of file is moved into the data folder, where any other would be copied.
    with TemporaryUploadedFile("draft", None, None, None) as draft:
        write(cast(IO[bytes], draft.file))
        draft.flush()
        return default_storage.save(f"{folder}/{uuid4().hex}{suffix}", draft)


def open_stored(name: str) -> IO[bytes]:
    """Seekable. From an S3 store, only what is read is fetched."""
    return default_storage.open(name, "rb")


def mapped(name: str) -> mmap.mmap:
    """The whole file as a memory map. From an S3 store that takes a copy, so keep the map."""
    with open_stored(name) as file:
        if not settings.FILES_ARE_REMOTE:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        # The copy has no name, so it is gone with the map or with the process.
        with tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as copy:
            shutil.copyfileobj(file, copy)
            copy.flush()
            return mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ)


def sliceable(name: str) -> Content:
    """The file as bytes that are read only when a slice of them is taken."""
    if settings.FILES_ARE_REMOTE:
        content: Content = default_storage.slices(name)  # type: ignore[attr-defined]
        return content
    return mapped(name)


def discard(name: str) -> None:
    """Delete a file, or a folder and all in it, once nothing points there any more."""
    transaction.on_commit(partial(_delete, name), robust=True)


def _delete(name: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        folders, files = default_storage.listdir(name)
        for entry in folders + files:
            _delete(f"{name}/{entry}")
    default_storage.delete(name)
