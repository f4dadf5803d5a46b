"""Bulk files. Each is written whole under a new name, and only then pointed to."""

import mmap
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO, Any, cast
from uuid import uuid4

import pandas as pd
import pyarrow.parquet as pq
from django.apps import apps
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.db import transaction
from django.utils import timezone

from linkage_core.reading.limits import check_size
from linkweb.jobs.models import Job, Leftover
from linkweb.storage.holdings import is_deletion_locked, pointed_to
from linkweb.storage.in_use import unless_in_use

LONGEST_UPLOAD = timedelta(minutes=5)
"""From storing an upload to saving its row."""
IDLE_FILE = timedelta(minutes=1)
"""A request is done with a temporary file that it has not written to for so long."""

_watchers: list[list[str]] = []


def store(folder: str, suffix: str, write: Callable[[IO[bytes]], object]) -> str:
    # This kind of file is moved into the data folder, where any other would be copied.
    with TemporaryUploadedFile("draft", None, None, None) as draft:
        write(cast(IO[bytes], draft.file))
        draft.flush()
        name = default_storage.save(f"{folder}/{uuid4().hex}{suffix}", draft)
    if _watchers:
        _watchers[-1].append(name)
    return name


def upload_name(file: "File[Any]") -> str:
    """The upload's name, cut to fit its column. A file that is too large is refused."""
    name = Path(file.name or "upload").name[-255:]
    check_size(file.size, name)
    return name


def expect(folder: str) -> None:
    """Note a folder that is about to get files. Those that no row comes to point to are pruned."""
    Leftover.objects.create(name=folder, is_draft=True)


def store_upload(folder: str, file: "File[Any]") -> str:
    """Store an upload, outside a transaction. If no row comes to point to it, it is pruned."""
    expect(folder)
    return default_storage.save(f"{folder}/{uuid4().hex}", file)


@contextmanager
def watching() -> Iterator[list[str]]:
    """Collect the names that any thread stores meanwhile. A worker runs one job at a time."""
    _watchers.append([])
    try:
        yield _watchers[-1]
    finally:
        _watchers.pop()


def open_stored(name: str) -> IO[bytes]:
    """A seekable file. From an S3 store it is a temporary copy of the whole object."""
    return default_storage.open(name, "rb")


def load_table(name: str) -> pd.DataFrame:
    with open_stored(name) as file:
        return pd.read_parquet(file)


def table_batches(name: str, columns: list[str] | None = None) -> Iterator[pd.DataFrame]:
    """Yield a stored table in parts. The first is empty, so there are columns even without rows."""
    with open_stored(name) as file:
        table = pq.ParquetFile(file, pre_buffer=False)
        yield table.schema_arrow.empty_table().to_pandas()
        for batch in table.iter_batches(columns=columns, use_threads=False):
            yield batch.to_pandas()


@contextmanager
def local_copy(source: "str | File[Any]") -> Iterator[Path]:
    """Yield a temporary copy of a stored file or an upload, for readers that need a path."""
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        path = Path(folder, "upload")
        with (
            open_stored(source) if isinstance(source, str) else source as file,
            path.open("wb") as copy,
        ):
            shutil.copyfileobj(file, copy)
        yield path


def mapped(name: str) -> mmap.mmap:
    """The whole file as a memory map. From an S3 store that takes a copy, so keep the map."""
    with open_stored(name) as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def discard(name: str) -> None:
    """Delete a file, or a folder and all in it, once the transaction has committed.

    The name is noted in that transaction, so pruning finishes what a crash or a backup puts off.
    """
    Leftover.objects.create(name=name)
    # Django logs a robust callback's failure by its name, which a `partial` lacks.
    transaction.on_commit(lambda: delete_unused(name), robust=True)


def discard_unused(folder: str) -> None:
    """Discard the files in it that no row points to now. No job may be writing there."""
    unused = set(_walk(folder)[0]) - pointed_to(prefix=folder)
    Leftover.objects.bulk_create(Leftover(name=name) for name in sorted(unused))


def finish_discarding() -> bool:
    """Delete now what has been discarded, and is still there. Returns whether nothing is left."""
    is_importing = Job.objects.filter(kind=Job.Kind.ARCHIVE, state=Job.State.RUNNING).exists()
    abandoned = timezone.now() - LONGEST_UPLOAD
    for leftover in list(Leftover.objects.all()):
        # The folder of a project that was read anew may have the files of a fit that is under way.
        is_reused = re.fullmatch("projects/[^/]+", leftover.name) and _is_of_a_project(
            leftover.name
        )
        if is_reused or (leftover.is_draft and (is_importing or leftover.created_at > abandoned)):
            continue
        # A dataset's folder may get another upload at any time.
        is_gone = delete_unused(leftover.name, before=abandoned if leftover.is_draft else None)
        if is_gone:
            leftover.delete()
        elif not leftover.is_draft:
            return False
    return True


def _is_of_a_project(folder: str) -> bool:
    projects = apps.get_model("projects.Project").objects
    return bool(projects.filter(pk=folder.partition("/")[2]).exists())


def clear_temporary(*, before: datetime) -> bool:
    """Delete what killed processes left in this machine's temporary folder before that time.

    Returns False while something from before then may still be in use.
    """
    running = Job.objects.filter(state=Job.State.RUNNING).exclude(kind=Job.Kind.ERASURE)
    in_use_since = min([timezone.now() - IDLE_FILE, *running.values_list("created_at", flat=True)])
    is_clear = True
    for path in Path(settings.FILE_UPLOAD_TEMP_DIR).iterdir():
        with suppress(FileNotFoundError):
            files = [x.stat() for x in (path, *path.rglob("*")) if x.is_file()]
            written = max((each.st_mtime for each in files if each.st_size), default=None)
            if written and written < in_use_since.timestamp():
                is_clear &= unless_in_use(shutil.rmtree if path.is_dir() else Path.unlink, path)
            elif written and written < before.timestamp():
                is_clear = False
    return is_clear


def delete_unused(name: str, *, before: datetime | None = None, tidy: bool = True) -> bool:
    """Delete the files at or under that name that no row points to. Whether none is left.

    With `before`, only those written before then. With `tidy`, the emptied folders go too.
    """
    files, folders = _walk(name)
    unused = set(files) - pointed_to(prefix=name)
    # Asked last: a backup that begins after this cannot see a row that points to one of these.
    if is_deletion_locked(name):
        return False
    due = {file for file in unused if before is None or _is_older(file, before)}
    deleted = {file for file in due if unless_in_use(default_storage.delete, file)}
    if tidy and len(deleted) == len(files):
        for folder in folders:
            with suppress(OSError):
                default_storage.delete(folder)
    return deleted == unused


def _walk(name: str) -> tuple[list[str], list[str]]:
    """The files, and the folders with the innermost first."""
    try:
        inner, entries = default_storage.listdir(name)
    except FileNotFoundError:
        return [], []
    except NotADirectoryError:
        return [name], []
    if not inner and not entries and settings.FILES_ARE_REMOTE and default_storage.exists(name):
        return [name], []
    files, folders = [f"{name}/{entry}" for entry in entries], [name]
    for entry in inner:
        more, deeper = _walk(f"{name}/{entry}")
        files, folders = files + more, deeper + folders
    return files, folders


def _is_older(name: str, time: datetime) -> bool:
    try:
        return default_storage.get_modified_time(name) < time
    except FileNotFoundError:
        return True
