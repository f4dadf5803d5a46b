"""Send a batch, try it again or take it back; and have a search index made."""

import time
from typing import Any
from uuid import uuid4

from django.core.files import File
from django.db import transaction
from rest_framework import status
from rest_framework.exceptions import APIException

from linkage_core import InputError
from linkage_core.linkage.batches.admitting import BatchOptions, side_of
from linkweb.accounts.models import User
from linkweb.batches.models import Batch, SearchIndex
from linkweb.batches.queries import Findings, batches_of, find_matches, index_of
from linkweb.common.values import plain, refuse_nul
from linkweb.datasets.actions import describe_upload
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.projects.models import Project
from linkweb.projects.queries import locked
from linkweb.runs import worker_queries
from linkweb.runs.models import Fit, Round
from linkweb.runs.queries import is_fitting, required_round
from linkweb.storage.erasure import erase_deleted_rows
from linkweb.storage.files import discard, store_upload
from linkweb.trail.actions import Kind, record
from linkweb.trail.places import places

BEING_FITTED = "The project is being fitted afresh. Add the batch when that is done."
PATIENCE_SECONDS = 20


class NotIndexed(APIException):
    status_code = status.HTTP_409_CONFLICT
    default_detail = "The records are being indexed for searching. Try again in a moment."
    wait = 5


def send_batch(
    *, project: Project, file: "File[Any]", to: str | None, options: BatchOptions, by: User
) -> tuple[Batch, bool]:
    """The batch, and whether it is new. The same part of the same file is added only once."""
    _require_ready(project, options)
    key, to = uuid4(), "ab"[side_of(to, len(project.datasets))]
    name, sha256 = describe_upload(file)
    upload = store_upload(f"batches/{key}", file)
    with transaction.atomic():
        project = locked(project)
        # Again under the lock: a rerun waits only for the batches that came before it.
        _require_ready(project, options)
        same_file = batches_of(project).filter(to=to, sha256=sha256)
        for earlier in (
            b for b in same_file if _part(BatchOptions.from_dict(b.terms)) == _part(options)
        ):
            if earlier.status != Batch.Status.FAILED:
                discard(f"batches/{key}")
                return earlier, False
            earlier.delete()
        job = jobs.enqueue(kind=Job.Kind.BATCH, subject=key)
        record(Kind.DATA, "Sent a batch", project=project.pk, by=by, file=name, sha256=sha256)
        return project.batches.create(
            id=key,
            to=to,
            name=name,
            upload=upload,
            sha256=sha256,
            terms=plain(options),
            job=job,
            by=by,
        ), True


def _part(options: BatchOptions) -> tuple[str | None, str | None]:
    """The member and sheet that are read. Other settings do not make it another batch."""
    return options.settings.member, options.settings.sheet


def _require_ready(project: Project, options: BatchOptions) -> None:
    refuse_nul(options)
    required_round(project)
    if is_fitting(project) or any(dataset.job.is_active for dataset in project.datasets):
        raise InputError(BEING_FITTED)


@transaction.atomic
def retry_batch(*, batch: Batch, options: BatchOptions) -> None:
    _require_ready(locked(batch.project), options)
    batch.refresh_from_db()
    if batch.status != Batch.Status.FAILED:
        raise InputError(f"{batch.name} has not failed, so there is nothing to try again.")
    batch.terms, batch.job = plain(options), jobs.enqueue(kind=Job.Kind.BATCH, subject=batch.pk)
    batch.save()
    record(Kind.DATA, "Tried a batch again", project=batch.project_id, file=batch.name)


@transaction.atomic
def remove_batch(*, batch: Batch) -> None:
    """Take back a batch that has failed, or is still being added."""
    # A worker that is publishing holds its job and waits for the project, so the job comes first.
    jobs.cancel(subject=batch.pk)
    locked(batch.project)
    for current in Batch.objects.filter(pk=batch.pk):
        if current.status == Batch.Status.ADDED:
            raise InputError(
                f"{batch.name} has been added, and verdicts may rest on its records. "
                "To do without it, start a new project."
            )
        current.delete()
        jobs.wake(subject=batch.project_id)
        record(Kind.DATA, "Took back a batch", project=batch.project_id, file=batch.name)
        erase_deleted_rows()


@transaction.atomic
def ask_for_index(*, fit: Fit, again: bool = False) -> SearchIndex:
    """Queue the fit's search index, in place of earlier ones. With `again`, retry a failed one."""
    locked(fit.project)
    index = index_of(fit)
    if index and not (again and index.job.error):
        return index
    SearchIndex.objects.filter(fit__project=fit.project_id, fit__lte=fit.pk).delete()
    key = uuid4()
    job = jobs.enqueue(kind=Job.Kind.INDEX, subject=key)
    return SearchIndex.objects.create(id=key, fit=fit, job=job)


def ready_index(*, fit: Fit) -> SearchIndex:
    """The first search waits for a worker to make it, but not for long."""
    index, until = index_of(fit), time.monotonic() + PATIENCE_SECONDS
    if index is None or not index.file:
        index = ask_for_index(fit=fit, again=True)
    while index and index.job.is_active and time.monotonic() < until:
        worker_queries.pause(0.2)
        index = index_of(fit)
    if index is None or not index.file:
        raise NotIndexed(index.job.error or None if index else None)
    return index


def look_for(*, project: Project, round_: Round, index: SearchIndex, **wanted: Any) -> Findings:
    """Search for one record. The trail gets the records shown, and not the search terms."""
    found = find_matches(project, round_, index, **wanted)
    shown = places(("ab".index(match.file), match.row) for match in found.matches)
    record(Kind.SEARCH, "Looked for one record", project=project.pk, records=shown)
    return found
