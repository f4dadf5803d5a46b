"""Batches that correct and delete records, their preview and their way back, and the full refit."""

import pandas as pd
import pytest
from django.core.files.base import ContentFile

from linkage_core import synthetic
from linkweb.batches import work
from linkweb.batches.models import Batch
from linkweb.jobs import runner, watching
from linkweb.processes import pruning
from linkweb.quality.sample import current_sample
from linkweb.review.actions.configuring import set_desk
from linkweb.review.models import SeenRecord
from linkweb.review.queries.lookups import place_of
from linkweb.runs.loading import forget_runs
from tests.support.scoring import pair_set
from tests.support.web import answer, api, ids, lease, run_jobs, start_project, upload
from tests.web.test_archives import arrived, packed
from tests.web.test_batches import added, download, send, work_through


@pytest.fixture(scope="module")
def files():
    return synthetic.two_files(300, noise=3.5)


@pytest.fixture
def project(lead, files):
    started = start_project(lead, files.a, files.b, audited=True, batch_size=100)
    run_jobs()
    lead.post(api(started, "audit/"), {"size": 30})
    run_jobs()
    started.refresh_from_db()
    return started


def judged_records(project, purpose="review"):
    """Records of b that have a verdict, in the order of their first."""
    found = project.verdicts.filter(purpose=purpose).values_list("id_b", flat=True)
    return list(dict.fromkeys(found))


def changed(table, records, **values):
    return table[table["id"].isin(records)].assign(**values)


def entities(client, project):
    return download(client, project, "entities.csv").set_index(["source", "id"])["entity"]


def command(client, project, batch, call):
    reply = client.post(api(project, f"batches/{batch['id']}/{call}/"))
    assert reply.status_code == 200, reply.json()
    run_jobs()
    project.refresh_from_db()
    return client.get(api(project, f"batches/{batch['id']}/")).json()


def assert_rows_name_their_records(project, files, b):
    """`b` is what the second source should hold now."""
    tables = {"a": list(files.a["id"]), "b": list(b["id"])}
    tasks = list(project.tasks.filter(outdated_in=None))
    pairs = [*tasks, *project.queue.all(), *project.known_pairs.all()]
    for pair in [*pairs, *current_sample(project).itertuples()]:
        assert (tables["a"][pair.row_a], tables["b"][pair.row_b]) == (pair.id_a, pair.id_b)
    for task in tasks:
        assert set(task.places) <= set(task.shown)
        seen = SeenRecord.objects.filter(task=task).values_list("source", "row")
        assert set(seen) <= {(each["source"], each["row"]) for each in task.records}


def assert_pages_open(client, project):
    pages = ["", "verdicts/", "verdicts/waiting/", "error-rates/", "clerks/", "trail/", "batches/"]
    pages += [f"batches/{batch.pk}/" for batch in project.batches.all()]
    pages += [f"verdicts/pair/?verdict={x.pk}" for x in project.verdicts.exclude(outdated_in=None)]
    for page in pages:
        assert client.get(f"/projects/{project.pk}/{page}", follow=True).status_code == 200, page
    for call in ("history/", "verdicts.csv", "audit.csv", "records.csv", "report.html", "quality/"):
        assert client.get(api(project, call)).status_code == 200, call


def test_only_a_change_that_the_clerk_could_see_outdates_a_verdict(project, lead, files):
    set_desk(project=project, hidden_columns=["birth_date"], masked_columns=["given_name"])
    work_through(lead, project, files.truth, 12)
    seen, hidden, masked, *_ = judged_records(project)
    spent = lead.get(api(project, "overview/")).json()["verdicts"]
    corrections = [
        changed(files.b, [seen], surname=files.b.set_index("id")["surname"][seen] + "x"),
        changed(files.b, [hidden], birth_date=files.b["birth_date"].max()),
        changed(files.b, [masked], given_name="Quirinus"),
    ]
    batch = added(lead, project, pd.concat(corrections), to="b", mode="update")
    assert (batch["status"], batch["changes"]["changed"]) == ("added", 3)
    history = pd.DataFrame(lead.get(api(project, "verdicts/?limit=500")).json()["results"])
    assert list(history["stands"]) == list(history["id_b"] != seen)
    assert batch["changes"]["outdated_verdicts"] == (history["id_b"] == seen).sum()
    assert "outdated" in lead.get(f"/projects/{project.pk}/verdicts/").text
    assert seen not in set(download(lead, project, "verdicts.csv")["id_b"])
    assert lead.get(api(project, "overview/")).json()["verdicts"] == spent

    standing = set(history.loc[history["stands"], ["id_a", "id_b"]].itertuples(index=False))
    queued = set(project.queue.filter(purpose="review", stage="open").values_list("id_a", "id_b"))
    assert not queued & standing


def test_a_pair_that_is_still_in_doubt_after_a_correction_returns_to_its_clerk(lead, files):
    b = files.b.assign(remark="none")
    project = start_project(lead, files.a, b, batch_size=100)
    run_jobs()
    [pair] = work_through(lead, project, files.truth, 1)
    added(lead, project, changed(b, [pair[1]], remark="twin"), to="b", mode="update")
    assert pair in work_through(lead, project, files.truth, 10)


def test_deletions_move_rows_and_break_nothing(project, lead, files):
    known = files.truth[:20].assign(verdict="match").to_csv(index=False).encode()
    body = {"file": ContentFile(known, "known.csv"), "purpose": "practice"}
    assert lead.post(api(project, "known-pairs/"), body).status_code < 300
    work_through(lead, project, files.truth, 25)
    doomed = lease(lead, project)
    spared = lead.post(api(project, "next/"), {"holding": [doomed["id"]]}, format="json").json()
    audited = current_sample(project)["id_b"]
    gone = {ids(doomed)[1], *judged_records(project)[:3], *judged_records(project, "audit")[:2]}
    gone |= {*files.b["id"][:5], *audited[-3:], files.truth["id_b"].iloc[0]}
    gone -= {each["id"] for each in spared["records"]}
    rest = files.b[~files.b["id"].isin(gone)]
    place, before = place_of(project, rest["id"].iloc[-1], "b"), entities(lead, project)
    links = pair_set(download(lead, project, "links.csv"))

    batch = added(lead, project, pd.DataFrame({"id": sorted(gone)}), to="b", mode="delete")
    assert (batch["status"], batch["changes"]["deleted"]) == ("added", len(gone))
    assert_rows_name_their_records(project, files, rest)
    assert project.known_pairs.count() == (~files.truth["id_b"][:20].isin(gone)).sum()
    assert place_of(project, rest["id"].iloc[-1], "b") == place == f"b{len(files.b)}"
    assert "has been deleted" in lead.get(f"/projects/{project.pk}/verdicts/?place=b1").text
    now, round_ = pair_set(download(lead, project, "links.csv")), project.rounds.last()
    assert (round_.links_gained, round_.links_lost) == (len(now - links), len(links - now))
    moved = download(lead, project, f"batches/{batch['id']}/entities.csv")
    assert set(moved.loc[moved["entity"].isna(), "id"]) == gone
    after = entities(lead, project)
    assert set(after[after != before[after.index]].index.get_level_values(1)) <= set(moved["id"])

    again = lead.get(f"/api/v1/tasks/{spared['id']}/").json()
    assert all(again[part] == spared[part] for part in ("records", "record_a", "record_b"))
    assert lead.get(f"/api/v1/tasks/{doomed['id']}/").status_code == 404
    for task in (doomed, spared):
        assert answer(lead, task, "match").status_code == 200
        assert project.verdicts.last().stands == (task is spared)
    assert_pages_open(lead, project)

    moved = arrived(lead, packed(lead, project))
    assert place_of(moved, rest["id"].iloc[-1], "b") == place
    assert added(lead, moved, files.b[:1], to="b")["status"] == "added"

    forget_runs()
    work_through(lead, project, files.truth)
    audit, sample = lead.get(api(project, "audit/")).json(), current_sample(project)
    assert not gone & set(sample["id_b"])
    assert (audit["waiting"], audit["answered"]) == (0, sample["task"].nunique())
    assert lead.get(api(project, "quality/")).json()["tasks"] == audit["answered"]


def test_a_verdict_given_while_the_batch_is_worked_out_is_outdated_too(project, lead, files):
    task = lease(lead, project)
    send(lead, project, pd.DataFrame({"id": [ids(task)[1]]}), to="b", mode="delete")
    job = Batch.objects.get().job

    def with_an_answer_meanwhile(subject, progress):
        publish = work.batch(subject, progress)
        answer(lead, task, "unsure")
        return publish

    runner.run(job.pk, job.attempt, with_an_answer_meanwhile)
    assert Batch.objects.get().status == "added" and not project.verdicts.get().stands
    assert not project.queue.filter(id_b=ids(task)[1]).exists()
    work_through(lead, project, files.truth)
    assert lead.get(api(project)).json()["status"] == "finished"


def test_the_audit_covers_corrected_records_anew(project, lead, files):
    first = current_sample(project)
    corrected = {*first["id_b"][:10], *files.b["id"][:60]}
    surnames = files.b["surname"] + "e"
    batch = changed(files.b.assign(surname=surnames), corrected)
    assert added(lead, project, batch, to="b", mode="update", as_it_is=True)["status"] == "added"
    sample = current_sample(project)
    is_new = sample["draw"] > first["draw"].max()
    assert is_new.any() and list(sample["id_b"].isin(corrected)) == list(is_new)
    queued = project.queue.filter(purpose="audit").values_list("id_a", "id_b")
    assert set(map(frozenset, queued)) == pair_set(sample)


def test_a_preview_changes_nothing_and_is_made_again_after_another_batch(project, lead, files):
    extract = files.b[2:].copy()
    extract.loc[5, "surname"] = "<Okafor>"
    waiting = added(lead, project, extract, to="b", mode="replace", preview=True)
    counts = waiting["preview"]["counts"]
    assert (waiting["status"], counts["changed"], counts["deleted"]) == ("waiting", 1, 2)
    table = download(lead, project, f"batches/{waiting['id']}/preview.csv").fillna("")
    assert table.to_numpy().tolist() == [
        ["changed", files.b["id"][5], "surname", files.b["surname"][5], "<Okafor>"],
        *(["deleted", key, "", "", ""] for key in files.b["id"][:2]),
    ]
    page, seen = f"/projects/{project.pk}/batches/{waiting['id']}/", project.datasets[1].pk
    assert "&lt;Okafor&gt;" in lead.get(page).text and project.datasets[1].rows == len(files.b)

    added(lead, project, files.b[:1].assign(id="late"), to="b")
    refused = lead.post(page, {"form": "apply", "previewed_on": seen}, follow=True)
    assert "Look at this one again" in refused.text
    applied = command(lead, project, waiting, "apply")
    assert (applied["status"], applied["changes"]["deleted"]) == ("added", 3)
    assert lead.get(api(project, f"batches/{waiting['id']}/preview.csv")).status_code == 404


def test_a_truncated_extract_waits_for_a_person(project, lead, files):
    cut = files.b[:240]
    held = added(lead, project, cut, to="b", mode="replace", as_it_is=True)
    assert held["status"] == "waiting" and "lacks 60 of the 300" in held["preview"]["caution"]
    assert project.datasets[1].rows == 300
    assert added(lead, project, cut, to="b", mode="replace", most_deleted=0.25)["changes"]
    assert project.batches.count() == 1 and project.datasets[1].rows == 240

    assert send(lead, project, cut, to="b", mode="replace").status_code == 200
    added(lead, project, files.b, to="b", mode="replace")
    assert send(lead, project, cut, to="b", mode="replace").status_code == 201


def test_the_latest_batch_is_taken_back_with_its_verdicts(project, lead, files, monkeypatch):
    earlier = added(lead, project, files.b[:1].assign(id="early"), to="b")
    stored = pd.concat([files.b, files.b[:1].assign(id="early")])
    work_through(lead, project, files.truth, 20)
    corrected, deleted, *_ = judged_records(project)
    extract = stored[~stored["id"].isin([deleted, *files.b["id"][3:9]])].copy()
    extract.loc[extract["id"] == corrected, "surname"] = "Okafor"
    newcomers = files.a[:40].assign(id=[f"n{at}" for at in range(40)], given_name="")
    tables = ("links.csv", "verdicts.csv", "audit-verdicts.csv", "records.csv", "entities.csv")
    before, sample = [download(lead, project, name) for name in tables], current_sample(project)

    batch = added(lead, project, pd.concat([extract, newcomers]), to="b", mode="replace")
    assert batch["changes"]["outdated_verdicts"] >= 2
    given_out = entities(lead, project).loc[lambda x: ~x.isin(before[-1]["entity"])]
    ruling = {"id_a": files.a["id"][0], "id_b": "n0", "verdict": "match", "comment": "Seen"}
    assert lead.post(api(project, "overrides/"), ruling).status_code == 201
    project.verdicts.filter(source="override").exclude(id_b="n0").delete()
    run_jobs()
    assert lead.post(api(project, f"batches/{earlier['id']}/take-back/")).status_code == 400
    monkeypatch.setattr(pruning, "GRACE", pruning.timedelta(0))
    pruning.prune()
    forget_runs()

    assert command(lead, project, batch, "take-back")["status"] == "taken_back"
    for name, table in zip(tables, before, strict=True):
        pd.testing.assert_frame_equal(download(lead, project, name), table, obj=name)
    assert [each.id_b for each in project.verdicts.exclude(outdated_in=None)] == ["n0"]
    pd.testing.assert_frame_equal(current_sample(project), sample)
    assert_rows_name_their_records(project, files, stored)
    assert_pages_open(lead, project)
    assert lead.post(api(project, f"batches/{batch['id']}/take-back/")).status_code == 400

    assert added(lead, project, newcomers.assign(surname="Ng")[:15], to="b")["status"] == "added"
    assert place_of(project, "n0", "b") == f"b{len(stored) + 41}"
    again = entities(lead, project).loc[lambda x: x.isin(given_out)]
    assert len(given_out) > len(again) and set(again.items()) <= set(given_out.items())


@pytest.mark.parametrize("call", ["relink/", "spec/"])
def test_a_full_refit_keeps_entities_verdicts_and_audit(project, lead, files, call):
    work_through(lead, project, files.truth, 30)
    extract = pd.concat([files.b[10:], files.b[:10].assign(id=[f"A{at}" for at in range(10)])])
    extract.loc[20:40, "surname"] += "e"
    batch = added(lead, project, extract, to="b", mode="replace")
    work_through(lead, project, files.truth, 15)
    before, verdicts = entities(lead, project), download(lead, project, "verdicts.csv")
    sample, tasks = current_sample(project), lead.get(api(project, "quality/")).json()["tasks"]
    fit = project.rounds.last().fit

    if call == "relink/":
        assert lead.post(api(project, call)).status_code == 202
    else:
        lead.put(api(project, call), {"spec": 'cardinality = "one-to-one"'})
    run_jobs()
    assert project.rounds.last().fit != fit
    assert (entities(lead, project)[before.index] == before).mean() > 0.95
    assert download(lead, project, "verdicts.csv").equals(verdicts)
    pd.testing.assert_frame_equal(current_sample(project)[: len(sample)], sample)
    assert lead.get(api(project, "quality/")).json()["tasks"] == tasks > 0
    assert lead.post(api(project, f"batches/{batch['id']}/take-back/")).status_code == 400


def test_a_source_joins_a_finished_project_or_leaves_it_as_it_was(project, lead, files):
    work_through(lead, project, files.truth)
    assert lead.get(api(project)).json()["status"] == "finished"
    before, verdicts = entities(lead, project), project.verdicts.count()
    draws = current_sample(project)["draw"].max()

    broken = {
        "form": "source",
        "file": ContentFile(b"id,x\n1,a\n1,b\n", "c.csv"),
        "id_column": "id",
    }
    lead.post(f"/projects/{project.pk}/relink/", broken)
    run_jobs()
    assert "c.csv" in lead.get(api(project)).json()["job"]["error"]
    assert entities(lead, project).equals(before)

    third = files.a[:150].assign(id=files.b["id"][:150])
    body = {"dataset": upload(lead, third, "c.csv").pk, "label": "Deaths"}
    assert lead.post(api(project, "relink/"), body).status_code == 202
    run_jobs()
    project.refresh_from_db()
    assert project.sources[2].label == "Deaths" and project.verdicts.count() == verdicts
    after = entities(lead, project)
    assert (after[before.index] == before).mean() > 0.95
    assert (after["c"][third["id"]].array == after["a"][files.a["id"][:150]].array).mean() > 0.95
    later = current_sample(project).loc[lambda sample: sample["draw"] > draws]
    assert len(later) and set(later["source_b"]) == {"c"}
    assert lead.post(api(project, "relink/"), body).status_code == 400

    batch = added(lead, project, third[:5][["id"]], to="c", mode="delete")
    assert batch["changes"]["outdated_verdicts"] == 0
    assert len(entities(lead, project)) == len(after) - 5
    assert command(lead, project, batch, "take-back")["status"] == "taken_back"
    assert entities(lead, project).equals(after)
    assert_pages_open(lead, project)


def test_a_deduplication_with_row_numbers_loses_records_and_gets_them_back(lead):
    records, _ = synthetic.one_file(150)
    project = start_project(lead, records.drop(columns="id"), audited=True)
    run_jobs()
    while project.verdicts.count() < 8 and (task := lease(lead, project)):
        answer(lead, task, "non_match")
    before, gone = entities(lead, project), ["1", project.verdicts.first().id_a]
    batch = added(lead, project, pd.DataFrame({"id": gone}), mode="delete")
    assert set(before["a"].index) - set(entities(lead, project)["a"].index) == set(gone)
    assert_pages_open(lead, project)
    assert command(lead, project, batch, "take-back")["status"] == "taken_back"
    assert entities(lead, project).equals(before)
    refused = lead.post(api(project, "relink/"), {"dataset": upload(lead, records).pk})
    assert "cannot take a second file" in refused.text


def test_an_export_never_joins_old_rows_to_new_records(project, lead, files, monkeypatch):
    send(lead, project, files.b[1:], to="b", mode="replace")
    monkeypatch.setattr(watching, "await_end", lambda *_: (run_jobs("batch"), run_jobs()))
    assert "Ask again" in lead.get(api(project, "records.csv")).text
    joined = download(lead, project, "records.csv").dropna(subset=["id_a", "id_b"])
    assert pair_set(joined) == pair_set(download(lead, project, "links.csv"))


def test_without_later_verdicts_the_very_same_links_come_back(lead, files):
    project = start_project(lead, files.a, files.b[:240], batch_size=100)
    run_jobs()
    work_through(lead, project, files.truth, 25)
    added(lead, project, files.b[240:], to="b")
    before = download(lead, project, "links.csv")
    batch = added(lead, project, files.b[:20], to="b", mode="delete")
    assert command(lead, project, batch, "take-back")["status"] == "taken_back"
    pd.testing.assert_frame_equal(download(lead, project, "links.csv"), before)
