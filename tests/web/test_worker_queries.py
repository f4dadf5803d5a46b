"""What takes a whole run or dataset is left to a worker."""

import io
from datetime import timedelta

import pandas as pd
import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from linkage_core.explaining.finding import LinkedClusters
from linkage_core.reading.record_store import RecordStore
from linkweb.jobs import actions as jobs
from linkweb.jobs.models import Job
from linkweb.runs import loading, queries, replies, worker_queries
from linkweb.runs.models import WorkerQuery
from tests.support.web import answer_worker_queries, api, run_jobs, start_project


@pytest.fixture
def impatient(monkeypatch):
    """No request waits, so a worker's part is done only when the test does it."""
    monkeypatch.setattr(replies, "API_SECONDS", 0)
    monkeypatch.setattr(replies, "PAGE_SECONDS", 0)


def test_no_page_or_export_loads_a_run_or_a_dataset(project, lead, impatient, monkeypatch):
    jobs.enqueue(kind=Job.Kind.REFIT, subject=project.pk)
    run_jobs()
    loading.forget_runs()
    pages = ["", "error-rates/", "thresholds/", "model/", "links/", "subgroups/?column=a:sex"]
    pages += ["explain/?row_a=1&row_b=2", "export/?file=records.xlsx"]
    calls = ["model/", "report.html", "links.csv", "links.xlsx", "records.parquet"]
    addresses = [f"/projects/{project.pk}/{x}" for x in pages] + [api(project, x) for x in calls]

    def open_all():
        with monkeypatch.context() as patch:
            for loader in ("load_first_fit", "load_plan"):
                patch.setattr(loading, loader, pytest.fail)
            patch.setattr(RecordStore, "dataset", pytest.fail)
            patch.setattr(RecordStore, "column", pytest.fail)
            return [lead.get(address) for address in addresses]

    waiting = [reply.url if reply.status_code == 302 else None for reply in open_all()]
    assert [address is not None for address in waiting[:8]] == [False] * 4 + [True] * 4
    assert all("data-waiting" in lead.get(address).text for address in waiting[4:8])
    answer_worker_queries()
    loading.forget_runs()
    assert [reply.status_code for reply in open_all()] == [200] * 7 + [302] + [200] * 5
    for address in waiting[4:8]:
        assert "data-waiting" not in (page := lead.get(address).text)
        assert 'role="alert">' not in page
    assert "records.xlsx is ready" in page


def test_a_slow_answer_is_followed_up_whatever_rounds_come_meanwhile(
    project, lead, files, impatient, django_capture_on_commit_callbacks
):
    first = lead.get(api(project, "records.csv"))
    address = first["Location"]
    assert first.status_code == lead.get(address).status_code == 303
    assert lead.get(api(project, "records.csv"))["Location"] == address
    assert Job.objects.filter(kind="export").count() == 1
    answer_worker_queries()
    jobs.enqueue(kind=Job.Kind.REFIT, subject=project.pk)
    run_jobs()
    reply = lead.get(address)
    assert 'filename="census-records.csv"' in reply["Content-Disposition"]
    assert pd.read_csv(io.BytesIO(reply.getvalue()))["id_a"].nunique() == len(files.a)

    other = start_project(lead, files.a)
    assert lead.get(address.replace(str(project.pk), str(other.pk))).status_code == 404
    name = WorkerQuery.objects.get().file
    worker_queries.forget_old_queries()
    assert default_storage.exists(name)
    WorkerQuery.objects.update(
        wanted_at=timezone.now() - worker_queries.KEPT - timedelta(seconds=1)
    )
    with django_capture_on_commit_callbacks(execute=True):
        worker_queries.forget_old_queries()
    assert not default_storage.exists(name)
    assert lead.get(address).status_code == 404


def test_a_failed_answer_says_so_and_is_tried_again(project, lead, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(RecordStore, "dataset", lambda *_: bytearray(2**62))
        patch.setattr(LinkedClusters, "search", lambda *_, **__: bytearray(2**62))
        reply = lead.get(api(project, "records.csv"))
        assert reply.status_code == 503 and "out of memory" in reply.json()["detail"]
        assert "out of memory" in lead.get(f"/projects/{project.pk}/links/").text
    assert lead.get(api(project, "records.csv")).status_code == 200
    assert "no longer kept" in lead.get(f"/projects/{project.pk}/links/?query=x").text
    assert lead.get(f"/projects/{project.pk}/export/?file=links.exe").status_code == 404


def test_refits_read_the_first_fit_once_and_count_what_changed(project, lead, monkeypatch):
    loads, load = [], loading.load_first_fit
    monkeypatch.setattr(loading, "load_first_fit", lambda *given: loads.append(1) or load(*given))
    before = loading.load_links(queries.required_round(project))
    for pair in before.nsmallest(2, "probability").itertuples():
        verdict = {"id_a": pair.id_a, "id_b": pair.id_b, "verdict": "non_match", "comment": "Twins"}
        assert lead.post(api(project, "overrides/"), verdict).status_code < 300
        before = loading.load_links(queries.required_round(project))
        run_jobs()
    old, new = (
        set(zip(links["id_a"], links["id_b"], strict=True))
        for links in (before, loading.load_links(queries.required_round(project)))
    )
    changes = lead.get(api(project, "model/")).json()["changes"]
    assert (changes["links_gained"], changes["links_lost"]) == (len(new - old), len(old - new))
    assert changes["links_lost"] > 0
    assert loads == [1]
