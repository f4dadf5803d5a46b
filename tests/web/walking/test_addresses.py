"""A database's address is text to the web application, wherever a user types it."""

import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from linkage_core import Database, FileSpec, read_dataset
from linkweb.jobs import watching
from tests.support.prefilled import Prefilled
from tests.support.web import answer_worker_queries, api, run_jobs
from tests.web.walking.table import table
from tests.web.walking.world import Upload, key_of, routes, send, undone, url_of

pytestmark = pytest.mark.django_db


def test_no_field_upload_or_spec_opens_one(world, tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "unit.db")) as file:
        file.execute("CREATE TABLE people AS SELECT 1 AS id")
    address, opened = f"sqlite:///{tmp_path}/unit.db", []
    typed, create_engine = f"{address}#people", sa.create_engine
    monkeypatch.setattr(
        sa, "create_engine", lambda x, **y: opened.append(x) or create_engine(x, **y)
    )
    monkeypatch.setattr(watching, "await_end", lambda *_: answer_worker_queries())
    client, datasets = world.people["supervisor"], world.project.datasets
    within, sent = {key_of(route): route for route in routes()}, 0
    for call in table(world):
        if call.method in ("GET", "DELETE") or "supervisor" not in call.who or "log" in call.key:
            continue
        key, *query = call.key.partition("?")
        url = url_of(within[key], world, **call.ids) + "".join(query)
        body = (Prefilled(client.get(url).text).values if call.prefilled else {}) | call.body
        changes = [{name: typed} for name in call.body] + [dict.fromkeys(body, typed)]
        for change in changes if "password" not in call.key else []:
            with undone():
                assert send(client, call.method, url, body | change).status_code < 500, url
                sent += 1
    assert sent > 100

    new = {"name": typed, "datasets": [str(each.pk) for each in datasets]}
    for name in (*FileSpec.__struct_fields__, "path", "url", "source", "database"):
        for spec in {name: typed}, {"file_a": {name: typed}}:
            with undone():
                assert (
                    send(client, "POST", "/api/v1/projects/", new | {"spec": spec}).status_code
                    < 500
                )
    file = Upload(f"id,name\n{typed},{typed}\n".encode(), typed)
    for url, body in [
        ("/api/v1/datasets/", {"file": file, "sheet": typed, "member": typed}),
        (api(world.project, "verdicts/import/"), {"file": file}),
        ("/api/v1/projects/", new | {"spec": {"file_a": {"sheet": typed, "member": typed}}}),
    ]:
        assert send(client, "POST", url, body).status_code < 500
    run_jobs()
    assert not opened
    assert len(read_dataset(Database(address).table("people"))) == len(opened) == 1
