import io
from contextlib import suppress
from datetime import timedelta
from itertools import product
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest
from django.apps import apps
from django.conf import settings
from django.core.files.base import ContentFile
from django.utils import timezone

from linkage_core import InputError
from linkage_core.base.progress import silent
from linkweb.accounts.models import User
from linkweb.archives import inventory
from linkweb.archives.actions import forget_old_transfers
from linkweb.archives.container import Archive, writing
from linkweb.archives.models import Transfer
from linkweb.archives.packing import pack_project
from linkweb.archives.tables import table_of
from linkweb.jobs.models import Job
from linkweb.projects.models import Project
from linkweb.storage.holdings import pointed_to
from linkweb.trail.models import Event
from linkweb.workflow.actions import delete_project
from tests.support.furnishing import FILES, furnish, ok, results, review
from tests.support.tampering import Parts
from tests.support.web import api, lease, person, run_jobs, start_project


def packed(client, project):
    assert client.post(api(project, "archive/")).status_code == 202
    run_jobs("archive")
    return ok(client.get(api(project, "archive/file/"))).getvalue()


def imported(client, content, **fields):
    """The import's state once a worker has been at it."""
    reply = client.post("/api/v1/imports/", {"file": ContentFile(content, "sent.zip"), **fields})
    if reply.status_code == 400:
        return {"status": "failed", "error": reply.json()["detail"]}
    run_jobs("archive")
    return client.get(f"/api/v1/imports/{ok(reply).json()['id']}/").json()


def arrived(client, content, **fields):
    state = imported(client, content, **fields)
    assert state["status"] == "done", state["error"]
    return Project.objects.get(pk=state["project"])


def stored_files():
    root = Path(settings.MEDIA_ROOT)
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}


def test_every_model_is_accounted_for():
    """A new one goes into one list of inventory.py. If it moves, `furnish` must make a row."""
    lists = (
        inventory.OF_A_PROJECT,
        inventory.MADE_AGAIN,
        inventory.UNFINISHED,
        inventory.OF_THE_INSTALLATION,
        inventory.PASSING,
    )
    models = inventory.every_model()
    assert sorted(table for each in lists for table in each) == sorted(map(table_of, models))
    order = ["accounts.user", *inventory.OF_A_PROJECT]
    for model in models:
        table = table_of(model)
        referred = {table_of(f.related_model) for f in model._meta.fields if f.related_model}
        if table in inventory.OF_A_PROJECT:
            assert referred <= set(order[: order.index(table) + 1]), table
        if table not in inventory.PASSING:
            assert not referred & inventory.PASSING, table


def test_a_project_moves_whole_and_review_goes_on(lead):
    project, keeper = furnish(lead), person("keeper")
    before = results(lead, project)
    content = packed(lead, project)
    parts = Parts(content)
    # A project with another tool's links, which takes no new records, is moved in test_imported.py.
    assert [x for x in inventory.OF_A_PROJECT if not parts.tables[x]] == ["projects.scoreupload"]
    assert {user["password"] for user in parts.tables["accounts.user"]} == {""}

    moved = arrived(keeper, content, name="Moved")
    assert results(keeper, moved) == before == results(lead, project)
    assert moved.name == "Moved" and moved.created_at == project.created_at
    for here in inventory.rows_of_project(moved):
        if here.model is not Event:
            assert here.count() == len(parts.tables[table_of(here.model)])

    def history(of):
        """With places among the verdicts where the rows have keys."""
        verdicts = list(of.verdicts.all())
        place = {verdict.pk: at for at, verdict in enumerate(verdicts)}
        return (
            [(v.answer, v.comment, v.created_at, place.get(v.superseded_by_id)) for v in verdicts],
            [of.verdicts.filter(pk__lte=r.last_verdict).count() for r in of.rounds.all()],
            sorted(
                (place[t.verdict_id], t.verdict.task_key == t.pk)
                for t in of.tasks.exclude(verdict=None)
            ),
        )

    assert history(moved) == history(project)
    assert any(row[-1] for row in history(moved)[0]) and len(set(history(moved)[1])) > 1

    # Accounts with the same names are here, and get neither the verdicts nor a way in.
    authors = [verdict.by for verdict in moved.verdicts.all()]
    assert [a.username for a in authors] == [f"{v.by} (moved)" for v in project.verdicts.all()]
    assert not any(author.is_active or author.has_usable_password() for author in authors)
    assert [member.user for member in moved.memberships.all()] == [keeper.user]
    assert lead.get(api(moved)).status_code == 404
    assert lead.get(f"/api/v1/datasets/{moved.datasets[0].pk}/").status_code == 404
    told = Event.objects.filter(project=moved.pk, imported=True)
    assert told.count() == len(parts.tables["trail.event"])
    assert {"lead (moved)", "clerk1 (moved)"} <= set(told.values_list("by", flat=True))
    assert keeper.get(f"/projects/{moved.pk}/clerks/clerk1 (moved)/withdrawal/").status_code == 200

    # The same further verdict gives the same next round in both places.
    id_a, id_b = FILES.truth.iloc[0][["id_a", "id_b"]]
    override = {"id_a": id_a, "id_b": id_b, "verdict": "non_match", "comment": "Not the same."}
    ok(lead.post(api(project, "overrides/"), override))
    ok(keeper.post(api(moved, "overrides/"), override))
    run_jobs()
    assert before != results(lead, project) == results(keeper, moved)
    assert len(review(person("newcomer", moved), moved, 2)) == 2

    again = arrived(keeper, packed(keeper, moved))
    names = set(again.verdicts.values_list("by__username", flat=True))
    assert {"clerk1 (moved 2)", "newcomer (moved)"} < names and len(names) == 5


def test_work_that_was_under_way_starts_again_after_the_move(lead):
    waiting = start_project(lead, FILES.a)
    Job.objects.update(state=Job.State.RUNNING)
    moved = arrived(lead, packed(lead, waiting))
    run_jobs()
    assert moved.rounds.count() == 1 and not waiting.rounds.exists()


def test_a_project_that_is_deleted_while_it_is_packed_arrives_whole(
    lead, django_capture_on_commit_callbacks
):
    project = start_project(lead, FILES.a, FILES.b)
    run_jobs()
    before, key = results(lead, project), project.pk

    def delete_meanwhile(stage, done):
        if stage == "Copying the files" and Project.objects.exists():
            with django_capture_on_commit_callbacks(execute=True):
                delete_project(project=project, with_datasets=True, with_verdicts=False)

    pack_project(key, delete_meanwhile, file := io.BytesIO())
    assert not Project.objects.exists()
    assert results(lead, arrived(lead, file.getvalue())) == before


def test_a_bad_archive_is_refused_and_leaves_nothing(lead):
    victim = start_project(lead, FILES.a, FILES.b)
    run_jobs()
    review(lead, victim, 2)
    content, stranger = packed(lead, victim), person("stranger")
    other_file = victim.lookup.catalogue

    def row(table, **values):
        return lambda parts: parts.tables[table][0].update(values)

    def moved_file(name):
        def change(parts):
            fit = parts.tables["runs.fit"][0]
            parts.members[f"files/{name}"] = parts.members.pop(f"files/{fit['file']}")
            fit["file"] = name

        return change

    def fit_arrays(change):
        def replace(parts):
            member = f"files/{parts.tables['runs.fit'][0]['file']}"
            arrays = dict(np.load(io.BytesIO(parts.members[member])))
            np.savez(out := io.BytesIO(), **{name: change(a) for name, a in arrays.items()})
            parts.members[member] = out.getvalue()

        return replace

    pairs = victim.rounds.get().summary["candidate_pairs"]
    membership = {
        "id": 1,
        "project_id": str(victim.pk),
        "user_id": lead.user.pk,
        "role": "supervisor",
    }
    cases = [
        (lambda p: p.manifest.update(format=2), "Upgrade linkclerk"),
        (lambda p: p.manifest.update(version="999.0"), "Upgrade linkclerk"),
        (lambda p: p.manifest["migrations"].append(["runs", "9999_later"]), "runs.9999_later"),
        (lambda p: p.manifest.update(kind="backup"), "linkclerk restore"),
        (lambda p: p.members.update({"files/zeros": bytes(101 * 10**6)}), "times its size"),
        (lambda p: p.tables.update({"projects.membership": [membership]}), "no table of a project"),
        (lambda p: p.tables.pop("verdicts.verdict"), "lacks the table"),
        (lambda p: p.tables["projects.project"].clear(), "exactly one project"),
        (moved_file("../secret_key"), "a name that linkclerk never gives"),
        (moved_file(f"archives/{uuid4()}/fit.npz"), "not the project's own"),
        (row("runs.fit", file=other_file), "not the project's own"),
        (row("verdicts.verdict", by_id=stranger.user.pk), "refers to a row"),
        (row("verdicts.verdict", project_id=str(uuid4())), "refers to a row"),
        (row("verdicts.verdict", answer="maybe"), "a value that it cannot have"),
        (row("verdicts.verdict", seconds="soon"), "row 1 of verdicts.verdict"),
        (row("trail.event", what="\0"), "cannot be stored"),
        (row("trail.event", at="0001-01-01T00:00:00Z"), "cannot be stored"),
        (row("trail.event", detail=[1]), "event.detail cannot be opened"),
        (row("trail.event", project=None), "rows of no project"),
        (row("projects.project", spec={"cardinality": 3}), "project.spec cannot be opened"),
        (row("review.queuedpair", row_a=10**6), "pairs for review cannot be opened"),
        (fit_arrays(lambda a: a + 100 if a.shape == (pairs,) else a), "rounds cannot be opened"),
        (fit_arrays(lambda a: a.astype(object)), "rounds cannot be opened"),
    ]

    def state():
        tables = [*inventory.OF_A_PROJECT.keys() - {"jobs.job", "trail.event"}, "accounts.user"]
        rows = {table: list(apps.get_model(table).objects.values()) for table in tables}
        return rows, {name for name in stored_files() if not name.startswith("archives/")}

    before = state()
    assert "not a whole zip" in imported(stranger, content[:-30])["error"]
    for change, complaint in cases:
        change(parts := Parts(content))
        assert complaint in imported(stranger, parts.packed())["error"]
        assert state() == before, complaint

    # Rights that an archive claims for its people are not read at all.
    parts = Parts(content)
    parts.tables["accounts.user"][0].update(is_active=True, is_superuser=True, password="x")
    held = pointed_to()
    copy = arrived(stranger, parts.packed())
    author = copy.verdicts.first().by
    assert not (author.is_active or author.is_superuser or author.has_usable_password())
    assert copy.pk != victim.pk and held < pointed_to()
    assert stranger.get(api(victim)).status_code == 404


def test_an_archive_that_is_cut_or_changed_anywhere_is_refused_or_reads_the_same():
    with writing(file := io.BytesIO(), "backup", []) as writer:
        writer.add_table("app.model", [{"id": 1}])
        writer.add_file("folder/file", io.BytesIO(bytes(range(100))))
    whole, manifest = file.getvalue(), Archive(file, "whole").manifest
    for at, flip in product(range(len(whole)), (1, 16, 255)):
        with pytest.raises(InputError):
            Archive(io.BytesIO(whole[:at]), "cut")
        changed = io.BytesIO(whole[:at] + bytes([whole[at] ^ flip]) + whole[at + 1 :])
        with suppress(InputError):
            (archive := Archive(changed, "changed")).verify(silent)
            assert archive.manifest == manifest
            assert archive.open("files/folder/file").read() == bytes(range(100))


def test_the_pages_pack_and_import_and_the_server_forgets(lead, django_capture_on_commit_callbacks):
    project = start_project(lead, FILES.a, FILES.b)
    run_jobs()
    page = f"/projects/{project.pk}/archive/"
    assert "data-waiting" in lead.post(page, follow=True).text
    assert lead.get(api(project, "archive/file/")).status_code == 404
    run_jobs()
    assert "Download" in lead.get(page).text
    content = lead.get(api(project, "archive/file/")).getvalue()

    refused = lead.post("/projects/import/", {"file": ContentFile(b"id,name", "people.csv")})
    assert "people.csv is damaged: it is not a whole zip file" in refused.text
    status = lead.post("/projects/import/", {"file": ContentFile(content, "census.zip")}).url
    assert person("outsider").get(status).status_code == 404
    run_jobs()
    assert "Open the project" in lead.get(status).text
    assert lease(lead, Project.objects.exclude(pk=project.pk).get())

    kept = Transfer.objects.get(direction="out").file
    forget_old_transfers()
    assert Transfer.objects.count() == 2 and kept in stored_files()
    Job.objects.update(heard_at=timezone.now() - timedelta(hours=25))
    with django_capture_on_commit_callbacks(execute=True):
        forget_old_transfers()
    assert not Transfer.objects.exists() and kept not in stored_files()
    assert Project.objects.count() == 2
    User.objects.filter(pk=lead.user.pk).update(creates_projects=False)
    assert lead.post("/api/v1/imports/", {"file": ContentFile(content, "a.zip")}).status_code == 403
