import hashlib
import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings as site
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import ProtectedError

from linkage_core import InputError, read_dataset
from linkage_core.planning.profiles import profile_dataset
from linkage_core.progress import Progress, part
from linkage_core.reading.limits import check_size
from linkage_core.record_store import write_records
from linkage_core.spec import FileSpec
from linkweb.accounts.models import User
from linkweb.datasets.models import Dataset
from linkweb.datasets.queries import load_dataset
from linkweb.files import discard, open_stored, store
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.jobs.runner import Publish
from linkweb.rest import plain


def upload_dataset(
    *, file: "File[Any]", id_column: str | None, settings: FileSpec | None = None, by: User
) -> Dataset:
    key, checksum, name = uuid4(), hashlib.sha256(), (file.name or "upload")[-255:]
    check_size(file.size, name)
    for chunk in file.chunks():
        checksum.update(chunk)
    upload = default_storage.save(f"datasets/{key}/upload", file)
    with transaction.atomic():
        return Dataset.objects.create(
            id=key,
            name=name,
            owner=by,
            upload=upload,
            sha256=checksum.hexdigest(),
            settings=(settings or FileSpec()).changed(id_column=id_column).to_dict(),
            job=jobs.enqueue(kind=Job.Kind.READ, subject=key),
        )


def read_again(*, dataset: Dataset, settings: FileSpec, keep_ids: bool) -> None:
    """With `keep_ids` the present records stay in use, until others with the same ids are read."""
    if dataset.records and not keep_ids:
        discard(dataset.records)
        dataset.records, dataset.rows, dataset.profile = "", None, None
    dataset.settings = settings.to_dict()
    dataset.job = jobs.enqueue(kind=Job.Kind.READ, subject=dataset.pk)
    dataset.save()


def read_upload(dataset_id: UUID, progress: Progress) -> Publish:
    dataset = Dataset.objects.get(pk=dataset_id)
    progress("Reading", 0.1)
    with tempfile.TemporaryDirectory(dir=site.FILE_UPLOAD_TEMP_DIR) as folder:
        path = Path(folder, "upload")
        with open_stored(dataset.upload) as stored, path.open("wb") as local:
            shutil.copyfileobj(stored, local)
        read = read_dataset(path, name=dataset.name, settings=FileSpec.from_dict(dataset.settings))
    if dataset.records and not load_dataset(dataset).ids.equals(read.ids):
        raise InputError(
            f"These settings give the records of {dataset.name} other ids, and review has begun "
            "with the present ones. The file stays as it was read. For other ids, start a new "
            "project."
        )
    profile = profile_dataset(read, part(progress, 0.5, 0.9))
    progress("Storing the records", 0.9)
    records = store(f"datasets/{dataset_id}", ".parquet", partial(write_records, read))

    def publish() -> None:
        if dataset.records:
            discard(dataset.records)
        Dataset.objects.filter(pk=dataset_id).update(
            records=records,
            read_with=dataset.settings,
            profile=plain(profile),
            rows=len(read),
            columns=read.columns,
            id_column=read.id_column or "",
        )

    return publish


@transaction.atomic
def delete_dataset(*, dataset: Dataset) -> None:
    key = dataset.pk
    jobs.cancel(subject=key)
    try:
        dataset.delete()
    except ProtectedError as error:
        raise InputError(f"A project uses {dataset.name}. Delete that project first.") from error
    jobs.forget(subject=key)
    discard(f"datasets/{key}")
