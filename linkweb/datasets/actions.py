import hashlib
from typing import Any
from uuid import uuid4

from django.core.files import File
from django.db import transaction
from django.db.models import ProtectedError

from linkage_core import InputError
from linkage_core.spec import FileSpec
from linkweb.accounts.models import User
from linkweb.datasets.models import Dataset
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.storage.erasure import erase_deleted_rows
from linkweb.storage.files import discard, store_upload, upload_name


def upload_dataset(
    *, file: "File[Any]", id_column: str | None, settings: FileSpec | None = None, by: User
) -> Dataset:
    key, (name, sha256) = uuid4(), describe_upload(file)
    upload = store_upload(f"datasets/{key}", file)
    with transaction.atomic():
        return Dataset.objects.create(
            id=key,
            name=name,
            owner=by,
            upload=upload,
            sha256=sha256,
            settings=(settings or FileSpec()).changed(id_column=id_column).to_dict(),
            job=jobs.enqueue(kind=Job.Kind.READ, subject=key),
        )


def describe_upload(file: "File[Any]") -> tuple[str, str]:
    """Its name and its SHA-256. One that is too large is refused."""
    checksum, name = hashlib.sha256(), upload_name(file)
    for chunk in file.chunks():
        checksum.update(chunk)
    file.seek(0)
    return name, checksum.hexdigest()


def read_again(*, dataset: Dataset, settings: FileSpec, keep_ids: bool) -> None:
    """With `keep_ids` the present records stay in use, until others with the same ids are read."""
    if dataset.batch_starts:
        raise InputError(
            f"{dataset.name} is made of several files, and cannot be read again. To read them "
            "differently, start a new project."
        )
    if dataset.records and not keep_ids:
        discard(dataset.records)
        dataset.records, dataset.rows, dataset.profile = "", None, None
    dataset.settings = settings.to_dict()
    dataset.job = jobs.enqueue(kind=Job.Kind.READ, subject=dataset.pk)
    dataset.save()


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


@transaction.atomic
def erase_dataset(*, dataset: Dataset) -> None:
    """Its profile, and the messages of its jobs, quote its records."""
    delete_dataset(dataset=dataset)
    erase_deleted_rows()
