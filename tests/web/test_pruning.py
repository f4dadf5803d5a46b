"""What is deleted, and what never is."""

import io
import os
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import models
from django.utils import timezone

from linkweb.jobs import actions as jobs
from linkweb.jobs import runner
from linkweb.jobs.models import DeletionLock, Job, Leftover
from linkweb.processes import pruning
from linkweb.runs import loading, worker_queries
from linkweb.runs.queries import current_job
from linkweb.storage import files as stored_files
from linkweb.storage import holdings
from tests.support.web import api, lease, run_jobs, start_project, upload

LONG_AGO = timezone.now() - timedelta(days=30)
# Text columns as wide as a file's name that hold something else.
NOT_FILES = {
    "replacement_name",
    "name",
    "folder",
    "truth_name",
    "upload_name",
    "sso_subject",
    "file_name",
}


@pytest.fixture
def no_grace(monkeypatch):
    monkeypatch.setattr(pruning, "GRACE", timedelta(0))


def store(folder):
    return stored_files.store(folder, ".bin", lambda file: file.write(b"pairs"))


def held_under(folder):
    root = Path(default_storage.location)
    return {str(path.relative_to(root)) for path in (root / folder).rglob("*") if path.is_file()}


def run(kind, project):
    jobs.enqueue(kind=kind, subject=project.pk)
    run_jobs()


def test_every_column_that_could_name_a_file_is_listed():
    listed = holdings.file_columns()
    unlisted = {
        field.name
        for model in holdings.own_models()
        for field in model._meta.fields
        if isinstance(field, models.CharField) and field.max_length == 255
        if field.name not in listed.get(model, ())
    }
    assert unlisted <= NOT_FILES, "Name it as holdings.FILE_COLUMN says, or add it to NOT_FILES"


def test_old_rounds_and_replaced_fits_lose_their_files_and_keep_their_figures(
    project, lead, monkeypatch
):
    run(Job.Kind.REFIT, project)
    run(Job.Kind.FIT, project)
    links, folder = lead.get(api(project, "links.csv")).getvalue(), f"projects/{project.pk}"
    before = held_under(folder)
    pruning.prune()
    assert held_under(folder) == before

    monkeypatch.setattr(pruning, "GRACE", timedelta(0))
    asked = worker_queries.ask(round_=project.rounds.first(), kind=Job.Kind.SEARCH, question={})
    pruning.prune()
    assert [bool(each.links_file) for each in project.rounds.all()] == [True, False, True]
    assert all(fit.file for fit in project.fits.all())

    jobs.forget(subject=asked.pk)
    asked.delete()
    pruning.prune()
    assert [bool(fit.file) for fit in project.fits.order_by("pk")] == [False, True]
    assert held_under(folder) == holdings.pointed_to(prefix=folder) < before
    assert lead.get(api(project, "links.csv")).getvalue() == links
    for page in ("", "model/", "error-rates/", "links/"):
        assert lead.get(f"/projects/{project.pk}/{page}").status_code == 200
    run(Job.Kind.REFIT, project)
    assert lead.get(api(project)).json()["round"] == 3 and lease(lead, project)


def test_refits_share_the_files_of_the_first_round_which_outlast_it(project, lead, no_grace):
    first = project.rounds.get()
    links = loading.load_links(first)
    for pair in links[:2].itertuples():
        verdict = {"id_a": pair.id_a, "id_b": pair.id_b, "verdict": "non_match", "comment": "Twins"}
        assert lead.post(api(project, "overrides/"), verdict).status_code < 300
        run_jobs()
    latest = project.rounds.last()
    assert (latest.links_file, latest.entities_file) == (first.links_file, first.entities_file)
    wanted = loading.round_run(latest).links(rows=True)
    pruning.prune()
    loading.forget_runs()
    assert [bool(each.links_file) for each in project.rounds.all()] == [False, False, True]
    assert loading.load_links(latest).equals(wanted) and not wanted.equals(links)
    assert loading.round_run(latest).links(rows=True).equals(wanted)
    records = sum(dataset.rows for dataset in project.datasets)
    assert len(loading.round_entities(latest)) == records - len(wanted)


def test_a_running_jobs_files_are_spared_and_a_dead_attempts_are_not(project, no_grace):
    dead = store(f"projects/{project.pk}/fits")
    os.utime(default_storage.path(dead), (0, LONG_AGO.timestamp()))
    job, drafts = jobs.enqueue(kind=Job.Kind.FIT, subject=project.pk), []
    Job.objects.filter(pk=job.pk).update(created_at=timezone.now() - timedelta(days=1))

    def work(subject, progress):
        drafts.extend(store(f"projects/{project.pk}/fits") for _ in range(2))
        pruning.prune()
        return lambda: project.fits.update(work_file=drafts[0])

    runner.run(job.pk, 1, work)
    assert [*map(default_storage.exists, (dead, *drafts))] == [False, True, False]


def kept_rounds(project):
    return [bool(each.links_file) for each in project.rounds.all()]


def run_since_long_ago(kind, subject):
    job = Job.objects.create(kind=kind, subject=subject, state=Job.State.RUNNING)
    Job.objects.filter(pk=job.pk).update(created_at=LONG_AGO)


def test_a_long_job_holds_up_only_its_own_projects_pruning(project, lead, files, no_grace):
    other = start_project(lead, files.a[:100], files.b[:100])
    run_jobs()
    for each in (project, other):
        run(Job.Kind.REFIT, each)
    mine, theirs = (store(f"projects/{each.pk}/fits") for each in (project, other))
    stray, new = store(f"datasets/{project.datasets[0].pk}"), f"datasets/{uuid4()}"
    stored_files.expect(new)
    new = store(new)
    run_since_long_ago(Job.Kind.FIT, other.pk)
    with holdings.deletion_lock(other.pk):
        pruning.prune()
    assert (kept_rounds(project), kept_rounds(other)) == ([False, True], [True, True])
    assert not default_storage.exists(mine)
    pruning.prune()
    assert [*map(default_storage.exists, (stray, theirs, new))] == [False, True, True]


def test_a_long_export_or_analysis_keeps_only_the_round_that_it_reads(project, lead, no_grace):
    for _ in range(3):
        run(Job.Kind.REFIT, project)
    first = project.rounds.first()
    run_since_long_ago(Job.Kind.EXPORT, first.worker_queries.create(question={}).pk)
    analysis = project.analyses.create(question={}, round=2, created_by=lead.user)
    run_since_long_ago(Job.Kind.ANALYSIS, analysis.pk)
    pruning.prune()
    assert kept_rounds(project) == [True, False, True, True]
    folder = f"projects/{project.pk}"
    assert held_under(folder) == holdings.pointed_to(prefix=folder)


def test_a_backup_puts_off_every_deletion(
    lead, files, no_grace, django_capture_on_commit_callbacks
):
    dataset = upload(lead, files.a)
    with holdings.deletion_lock():
        with django_capture_on_commit_callbacks(execute=True):
            assert lead.delete(f"/api/v1/datasets/{dataset.pk}/").status_code == 204
        pruning.prune()
        assert default_storage.exists(dataset.upload)
    DeletionLock.objects.create(heard_at=LONG_AGO)  # Of a backup that was killed.
    pruning.prune()
    assert not default_storage.exists(f"datasets/{dataset.pk}")
    assert not Leftover.objects.exists() and not DeletionLock.objects.exists()


def test_an_upload_without_a_row_goes_but_another_databases_files_stay(db, no_grace):
    lost = stored_files.store_upload(f"datasets/{uuid4()}", ContentFile(b"id,name"))
    foreign = default_storage.save(f"projects/{uuid4()}/links/x", io.BytesIO(b"links"))
    pruning.prune()
    assert (default_storage.exists(lost), default_storage.exists(foreign)) == (False, True)


def test_discarding_a_folder_spares_what_a_row_points_to(
    project, django_capture_on_commit_callbacks
):
    folder = f"projects/{project.pk}"
    store(folder)
    with django_capture_on_commit_callbacks(execute=True):
        stored_files.discard(folder)
    assert held_under(folder) == holdings.pointed_to(prefix=folder) != set()


def test_old_job_rows_go_unless_a_page_tells_of_them(project):
    def ended(kind, subject=project.pk, state="done"):
        return Job.objects.create(kind=kind, subject=subject, state=state).pk

    failed_fit, _, last = ended("fit", state="failed"), ended("refit"), ended("refit")
    ended("export", uuid4())
    waiting = ended("export", uuid4(), "queued")
    count = Job.objects.count()
    pruning.prune()
    assert Job.objects.count() == count
    Job.objects.update(heard_at=LONG_AGO)
    pruning.prune()
    readings = {dataset.job_id for dataset in project.datasets}
    assert {job.pk for job in Job.objects.all()} == {failed_fit, last, waiting, *readings}
    assert current_job(project).pk == failed_fit


def test_what_a_killed_process_left_in_the_temporary_folder_goes(db, settings, tmp_path):
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path
    (tmp_path / "folder").mkdir()
    for name in ("folder/upload", "old", "new"):
        (tmp_path / name).touch()
    for name in ("folder", "old"):
        os.utime(tmp_path / name, (0, LONG_AGO.timestamp()))
    pruning.prune_temporary()
    assert [path.name for path in tmp_path.iterdir()] == ["new"]


def test_a_stored_file_and_its_folders_are_synced_before_it_has_a_name(monkeypatch):
    synced, sync = set(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: synced.add(os.fstat(file).st_ino) or sync(file))
    path = Path(default_storage.path(store(f"projects/{uuid4()}/links")))
    assert {each.stat().st_ino for each in (path, *path.parents[:4])} <= synced
