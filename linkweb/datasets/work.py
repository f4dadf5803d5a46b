"""What the workers do: read an upload, and store a dataset that a batch has grown."""

import dataclasses
import hashlib
import re
from functools import partial
from uuid import UUID

import linkage_core
from linkage_core import InputError, read_dataset
from linkage_core.planning.profiles import profile_dataset
from linkage_core.progress import Progress, part
from linkage_core.record_store import write_records
from linkage_core.spec import FileSpec
from linkweb.accounts.models import User
from linkweb.common.values import plain
from linkweb.datasets.models import Dataset
from linkweb.datasets.queries import load_dataset
from linkweb.jobs.models import Job
from linkweb.jobs.runner import Publish
from linkweb.storage.files import discard, local_copy, open_stored, store


def read_upload(dataset_id: UUID, progress: Progress) -> Publish:
    dataset = Dataset.objects.get(pk=dataset_id)
    progress("Reading", 0.1)
    with local_copy(dataset.upload) as path:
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


def draft_grown(*, key: UUID, stored: Dataset, grown: linkage_core.Dataset, by: User) -> Dataset:
    """Write a dataset with a batch added. The row is returned unsaved, and has no job yet.

    The stored one is left as it is, since another project may use it.
    """
    starts = [*stored.batch_starts, stored.rows]
    first_name = re.sub(r" \+ \d+ batch(es)?$", "", stored.name) if len(starts) > 1 else stored.name
    name = f"{first_name[-230:]} + {len(starts)} batch{'es' if len(starts) > 1 else ''}"
    settings = FileSpec(grown.id_column or "", date_order=stored.read_with.get("date_order"))
    grown = dataclasses.replace(grown, name=name)
    records = store(f"datasets/{key}", ".parquet", partial(write_records, grown))
    with open_stored(records) as file:
        checksum = hashlib.sha256()
        while chunk := file.read(2**23):
            checksum.update(chunk)
    return Dataset(
        id=key,
        name=name,
        owner=by,
        sha256=checksum.hexdigest(),
        settings=settings.to_dict(),
        read_with=settings.to_dict(),
        records=records,
        profile=plain(profile_dataset(grown)),
        id_column=stored.id_column,
        rows=len(grown),
        columns=stored.columns,
        origin_id=stored.origin_id if stored.batch_starts else stored.pk,
        batch_starts=starts,
    )


def save_grown(*, dataset: Dataset) -> None:
    dataset.job = Job.objects.create(
        kind=Job.Kind.READ, subject=dataset.pk, state=Job.State.DONE, stage="Done", progress=1
    )
    dataset.save()
