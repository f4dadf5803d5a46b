import hashlib
import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction

from linkage_core import read_dataset
from linkage_core.progress import Progress
from linkage_core.record_store import write_records
from linkweb.accounts.models import User
from linkweb.datasets.models import Dataset
from linkweb.files import open_stored, store
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.jobs.runner import Publish


def upload_dataset(*, file: "File[Any]", id_column: str | None, by: User) -> Dataset:
    key, checksum = uuid4(), hashlib.sha256()
    for chunk in file.chunks():
        checksum.update(chunk)
    upload = default_storage.save(f"datasets/{key}/upload", file)
    with transaction.atomic():
        return Dataset.objects.create(
            id=key,
            name=(file.name or "upload")[-255:],
            owner=by,
            upload=upload,
            sha256=checksum.hexdigest(),
            id_column=id_column,
            job=jobs.enqueue(kind=Job.Kind.READ, subject=key),
        )


def read_upload(dataset_id: UUID, progress: Progress) -> Publish:
    dataset = Dataset.objects.get(pk=dataset_id)
    progress("Reading", 0.1)
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        path = Path(folder, "upload")
        with open_stored(dataset.upload) as stored, path.open("wb") as local:
            shutil.copyfileobj(stored, local)
        read = read_dataset(path, dataset.id_column, dataset.name)
    progress("Storing the records", 0.8)
    return partial(
        Dataset.objects.filter(pk=dataset_id).update,
        records=store(f"datasets/{dataset_id}", ".parquet", partial(write_records, read)),
        rows=len(read),
        columns=read.columns,
        id_column=read.id_column or "",
    )
