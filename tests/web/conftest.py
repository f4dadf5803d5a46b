import random

import pytest

from linkage_core import synthetic
from linkweb.jobs import watching
from tests.support.web import answer_worker_queries, person, run_jobs, start_project


@pytest.fixture(scope="session")
def files():
    return synthetic.two_files(500, noise=3.5)


@pytest.fixture(autouse=True)
def same_draws():
    """Whether a clerk gets an audit or a test pair is drawn by lot."""
    random.seed(0)


@pytest.fixture(autouse=True)
def answering_worker(monkeypatch):
    """While a request waits for a worker, the test does the worker's job."""
    monkeypatch.setattr(watching, "await_end", lambda *_: answer_worker_queries())


@pytest.fixture
def lead(db):
    return person("lead")


@pytest.fixture
def project(lead, files):
    """Fitted, with a queue waiting."""
    started = start_project(lead, files.a, files.b, batch_size=5)
    run_jobs()
    started.refresh_from_db()
    return started


@pytest.fixture
def clerk(project):
    return person("clerk", project)
