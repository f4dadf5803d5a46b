"""Which waiting jobs go to a spare worker, and the embedded broker's messages."""

from datetime import timedelta

import pytest
from kombu import Connection

from linkweb.datasets.models import Dataset
from linkweb.jobs.models import Job
from linkweb.processes import overtaking
from tests.support.web import start_project, upload

WORKERS = {queue: f"host:{queue}" for queue in ("read", "fit", "refit", "export")}
SPARES = ["first", "second", "third"]


@pytest.fixture(autouse=True)
def no_patience(monkeypatch):
    monkeypatch.setattr(overtaking, "PATIENCE", timedelta(0))


@pytest.fixture
def new_project(lead, files):
    def make(rows):
        project = start_project(lead, files.a[:5])
        Job.objects.filter(subject=project.datasets[0].pk).update(state="done")
        Dataset.objects.filter(inputs__project=project).update(rows=rows)
        return project

    return make


def job(kind, subject, worker=""):
    state = "running" if worker else "queued"
    return Job.objects.create(kind=kind, subject=subject.pk, state=state, worker=worker)


def chosen(lane):
    active = list(Job.objects.filter(state__in=Job.ACTIVE).order_by("pk"))
    return [each for _, each in lane.choose(active, WORKERS, SPARES)]


def test_a_small_fit_overtakes_and_a_large_one_waits(new_project):
    job("fit", new_project(10**7), "host:fit")
    _, small = job("fit", new_project(10**6)), job("fit", new_project(1000))
    job("refit", new_project(1000))  # Its own worker is free.
    lane = overtaking.Overtaking()
    assert chosen(lane) == [small]
    assert chosen(lane) == []


def test_a_project_with_many_exports_leaves_a_spare_for_the_others(new_project):
    busy, large, larger, small = map(new_project, (10**6, 10**6, 10**7, 1000))
    job("export", busy, "host:export")
    _, first, _, later, last = (job("export", x) for x in (busy, large, large, larger, small))
    lane = overtaking.Overtaking()
    assert chosen(lane) == [first, last]
    Job.objects.filter(subject=large.pk).update(state="done")
    assert chosen(lane) == [later]


def test_a_job_that_must_wait_for_other_work_is_not_tried_over_and_over(new_project, settings):
    job("fit", new_project(10**7), "host:fit")
    small, lane = job("fit", new_project(1000)), overtaking.Overtaking()
    assert chosen(lane) == [small]
    Job.objects.filter(pk=small.pk).update(attempt=2)
    assert chosen(lane) == []
    lane.seen[small.pk].handed_at -= settings.RETRY
    assert chosen(lane) == [small]


def test_a_file_is_small_by_its_bytes(lead, files, monkeypatch):
    monkeypatch.setattr(overtaking, "MOST_BYTES", 5000)
    ahead, _, small = (upload(lead, table) for table in (files.a, files.a, files.a[:5]))
    Job.objects.filter(pk=ahead.job_id).update(state="running", worker="host:read")
    assert chosen(overtaking.Overtaking()) == [small.job]


def test_the_embedded_broker_delivers_each_message_once_and_in_order(tmp_path):
    given = {"transport": "linkweb.jobs.broker:Transport"}
    given["transport_options"] = {"path": tmp_path / "broker.sqlite3"}
    with Connection(**given) as one, Connection(**given) as other:
        queues = one.SimpleQueue("fit"), other.SimpleQueue("fit")
        one.SimpleQueue("read").put("elsewhere")
        for word in ("first", "second"):
            queues[0].put(word)
        taken = [queue.get_nowait() for queue in reversed(queues)]
        assert [message.payload for message in taken] == ["first", "second"]
        with pytest.raises(queues[0].Empty):
            queues[0].get_nowait()
        for message in taken:
            message.ack()
