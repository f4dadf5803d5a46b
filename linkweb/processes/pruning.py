"""Delete the files and rows that nothing needs any more. Any step may be cut short and redone."""

import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import models, transaction
from django.db.models import Exists, Min, OuterRef
from django.utils import timezone

from linkweb.archives.actions import forget_old_transfers
from linkweb.erasures.actions import catch_up_with_ledger
from linkweb.jobs.models import DeletionLock, Job, Leftover, WorkerPool
from linkweb.projects.models import Project
from linkweb.quality.models import Assessment
from linkweb.review.queries.lookups import close_files
from linkweb.runs.distribution import withdraw_partitions
from linkweb.runs.models import Fit, PartitionTask, Round
from linkweb.runs.worker_queries import forget_old_queries
from linkweb.storage.erasure import finish_erasure
from linkweb.storage.files import delete_unused
from linkweb.storage.holdings import is_deletion_locked, own_models, pointed_to

GRACE = timedelta(hours=1)
"""For a request or a download to end, and for clocks that disagree."""
OPEN_FILES_KEPT = timedelta(minutes=10)
JOBS_KEPT = timedelta(days=7)


def prune() -> None:
    failures = []
    rows = (forget_old_queries, forget_old_transfers, _prune_sessions, _prune_jobs)
    for step in (catch_up_with_ledger, *rows, _prune_broker, _prune_store, finish_erasure):
        # On a full disk the first steps may fail, and a later one is what makes room.
        try:
            step()
        except Exception as error:
            failures.append(error)
    if failures:
        raise failures[0]


def _prune_sessions() -> None:
    call_command("clearsessions")


def _prune_store() -> None:
    if not is_deletion_locked():
        settled = _settled()
        try:
            _prune_rounds(settled)
            _prune_partition_tasks()
        finally:
            _prune_files(settled)


def prune_temporary() -> None:
    """Close the desk's unused files, and delete what killed processes left on this machine."""
    # Another web server may have deleted their project.
    close_files(unused_for=OPEN_FILES_KEPT.total_seconds())
    if not is_deletion_locked():
        settled = _settled().timestamp()
        for path in Path(settings.FILE_UPLOAD_TEMP_DIR).iterdir():
            with suppress(FileNotFoundError):
                if path.lstat().st_mtime < settled:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()


def _settled() -> datetime:
    """The time before which no running job wrote a file, or read a round that is now replaced."""
    now, running = timezone.now(), Job.objects.filter(state=Job.State.RUNNING)
    oldest: datetime = running.aggregate(first=Min("created_at"))["first"] or now
    return min(now, oldest) - GRACE


@transaction.atomic
def _prune_rounds(settled: datetime) -> None:
    """Clear the file names of replaced rounds, for `_prune_files`. Their figures stay."""
    later = Round.objects.filter(
        project=OuterRef("project"), number__gt=OuterRef("number"), created_at__lt=settled
    )
    old = Round.objects.exclude(model_file="").filter(Exists(later), worker_queries=None)
    old = old.exclude(experiments__trials__job__state__in=Job.ACTIVE)
    old.update(**Round.NO_FILES)
    Assessment.objects.filter(round__model_file="").exclude(audit_file="").update(audit_file="")
    whole = Round.objects.filter(fit=OuterRef("pk")).exclude(model_file="")
    Fit.objects.exclude(file="").exclude(Exists(whole)).update(file="", work_file="")


def _prune_partition_tasks() -> None:
    fitting = Job.objects.filter(kind=Job.Kind.FIT, state__in=Job.ACTIVE).values("subject")
    for folder in set(
        PartitionTask.objects.exclude(project__in=fitting).values_list("folder", flat=True)
    ):
        withdraw_partitions(folder)


def _prune_files(settled: datetime) -> None:
    # Only folders that this database knows, so a wrong DATABASE_URL cannot empty the store.
    known = {"/".join(name.split("/")[:2]) for name in pointed_to()}
    known |= {f"projects/{key}" for key in Project.objects.values_list("pk", flat=True)}
    for folder in known:
        delete_unused(folder, before=settled, tidy=False)
    for leftover in Leftover.objects.filter(created_at__lt=settled):
        if delete_unused(leftover.name, before=settled):
            leftover.delete()


def _prune_jobs() -> None:
    """Delete old jobs, except a subject's last job and an unfinished fit, which pages show."""
    since = timezone.now() - JOBS_KEPT
    for silent in (WorkerPool, DeletionLock):
        silent.objects.filter(heard_at__lt=since).delete()
    ended = Job.objects.filter(heard_at__lt=since).exclude(state__in=[*Job.ACTIVE, Job.State.HELD])
    orphaned = ended
    for model in own_models():
        if isinstance(model._meta.pk, models.UUIDField):
            orphaned = orphaned.exclude(subject__in=model._base_manager.values("pk"))
    newer = Job.objects.filter(subject=OuterRef("subject"), pk__gt=OuterRef("pk"))
    replaced = ended.filter(Exists(newer)).exclude(kind=Job.Kind.FIT, state__in=Job.UNFINISHED)
    unneeded = orphaned | replaced
    for model in own_models():
        for field in model._meta.fields:
            if field.related_model is Job:
                pointing = model._base_manager.filter(**{field.name: OuterRef("pk")})
                unneeded = unneeded.exclude(Exists(pointing))
    unneeded.delete()


def _prune_broker() -> None:
    """Delete the delivered messages, which the embedded broker only marks."""
    if not settings.BROKER_IS_EMBEDDED:
        return
    with closing(sqlite3.connect(settings.HOME / "broker.sqlite3", timeout=30)) as broker, broker:
        if broker.execute("SELECT 1 FROM sqlite_master WHERE name = 'kombu_message'").fetchall():
            broker.execute("DELETE FROM kombu_message WHERE NOT visible")
