"""The desk's calls, as a clerk makes them."""

import json
import random
import weakref
from datetime import timedelta

import pandas as pd
import pytest
from django.utils import timezone

from linkage_core import synthetic
from linkweb.cli.demo import practice_pairs
from linkweb.jobs.models import Job
from linkweb.processes import pruning
from linkweb.review.actions.cataloguing import upgrade_lookups
from linkweb.review.actions.importing import add_known_pairs
from linkweb.review.models import Lookup
from linkweb.review.queries.lookups import catalogues
from linkweb.runs.loading import link_batches, load_run
from linkweb.verdicts.queries import verdicts_in_force, verdicts_spent
from tests.support.team import ask_about, call, links, queue_audit, send_pairs, set_desk
from tests.support.web import answer, api, ids, lease, pair_table, person, run_jobs, start_project


def test_one_task_can_be_loaded_ahead_and_leases_renew_only_while_held(project, clerk):
    def ahead(*tasks):
        return clerk.post(api(project, "next/"), {"holding": [t["id"] for t in tasks]})

    first = lease(clerk, project)
    second = ahead(first).json()
    assert ids(second) != ids(first)
    assert ahead(first).json()["id"] == second["id"]
    assert ahead(first, second).status_code == 204

    project.tasks.filter(pk=second["id"]).update(expires_at=timezone.now())
    before = project.tasks.get(pk=first["id"]).expires_at
    kept = clerk.post(api(project, "renew/"), {"holding": [first["id"], second["id"]]})
    assert kept.json()["holding"] == [first["id"]]
    assert project.tasks.get(pk=first["id"]).expires_at > before


def test_a_pair_left_on_screen_past_its_lease_is_not_loaded_a_second_time(project, clerk):
    task = lease(clerk, project)
    project.tasks.update(expires_at=timezone.now())
    ahead = clerk.post(api(project, "next/"), {"holding": [task["id"]]}).json()
    assert ids(ahead) != ids(task)


def test_an_answer_brings_the_next_task_only_when_asked_and_a_retry_leases_no_more(project, clerk):
    assert answer(clerk, lease(clerk, project), "match").json()["next"] is None
    task = lease(clerk, project)
    first, retry = (call(clerk, task, "verdict", verdict="match", holding=[]) for _ in range(2))
    assert first.json()["next"]["id"] == retry.json()["next"]["id"] != task["id"]
    assert (project.tasks.count(), project.verdicts.count()) == (3, 2)


def test_a_skipped_pair_goes_to_somebody_else(project, clerk, lead):
    skipped = lease(clerk, project)
    assert call(clerk, skipped, "skip").status_code == 204
    assert ids(lease(clerk, project)) != ids(skipped)
    assert ids(lease(lead, project)) == ids(skipped)


def test_a_changed_answer_supersedes_the_old_one_and_brings_a_refit(project, clerk, lead):
    task = lease(clerk, project)
    call(clerk, task, "verdict", verdict="unsure")
    for _retry in range(2):
        call(clerk, task, "revision", verdict="match", reason="Typo", comment="Looked again")
    old, new = lead.get(api(project, "verdicts/")).json()["results"]
    assert (old["verdict"], old["stands"], old["superseded_by"]) == ("unsure", False, new["id"])
    assert (new["reason"], new["comment"], new["by"]) == ("Typo", "Looked again", "clerk")
    [recent] = clerk.get(api(project, "history/")).json()
    assert recent["answer"]["verdict"] == "match"
    assert lead.get(api(project, "disputes/")).json()["count"] == 0
    run_jobs()
    assert links(lead, project)[ids(task)] == "clerk"


def test_old_work_is_closed_to_the_clerk(project, clerk, monkeypatch):
    monkeypatch.setattr("linkweb.review.queries.queue.RECENT_TASKS", 1)
    answer(clerk, old := lease(clerk, project), "match")
    answer(clerk, lease(clerk, project), "match")
    assert call(clerk, old, "revision", verdict="non_match").status_code == 409
    assert clerk.get(f"/api/v1/tasks/{old['id']}/").status_code == 404


@pytest.fixture
def twins(lead, files):
    """Each of the first records of B is there twice, so that a record of A has two candidates."""
    copies = files.b.head(10).assign(id=lambda table: table["id"] + "-twin")
    project = start_project(lead, files.a, pd.concat([files.b, copies]))
    project.spec |= {"cardinality": "one-to-one"}
    project.save()
    run_jobs()
    truth = files.truth[files.truth["id_b"].isin(files.b["id"].head(10))]
    for id_a, id_b in truth.itertuples(index=False):
        task = ask_about(lead, project, id_a, id_b)
        if [record["id"] for record in task["records"]] == [id_a, id_b, f"{id_b}-twin"]:
            return project, task
    pytest.fail("No record was shown with both twins")


def test_picking_a_rival_links_it_and_counts_as_one_verdict(twins, lead):
    project, task = twins
    id_a, id_b = ids(task)
    for verdict, groups in (("match", [0, 1, 0]), ("match", [0, 0, 0]), ("match", [0, 0])):
        assert call(lead, task, "verdict", verdict=verdict, groups=groups).status_code == 400
    assert call(lead, task, "verdict", verdict="non_match", groups=[0, 1, 0]).status_code == 200
    assert verdicts_in_force(project)[["id_b", "verdict", "counted"]].to_numpy().tolist() == [
        [id_b, "non_match", False],
        [f"{id_b}-twin", "match", True],
    ]
    lead.post(api(project, "stop/"))
    run_jobs()
    assert links(lead, project)[id_a, f"{id_b}-twin"] == "clerk"

    call(lead, task, "revision", verdict="unsure")
    assert verdicts_in_force(project)["verdict"].tolist() == ["unsure"]


def test_a_cluster_is_shown_whole_and_a_split_holds(lead):
    project = start_project(lead, synthetic.one_file(200)[0])
    run_jobs()
    found = pd.concat(link_batches(project.rounds.get()))
    first = found["id_a"].value_counts().index[0]
    members = [first, *found.loc[found["id_a"] == first, "id_b"]]
    task = ask_about(lead, project, *members[:2])
    shown = [record["id"] for record in task["records"]]
    assert task["layout"] == "cluster" and sorted(shown) == sorted(members)

    # The model is sure of this cluster, so the split holds only after a second look.
    groups = [int(key == members[-1]) for key in shown]
    call(lead, task, "verdict", verdict="match", groups=groups)
    second = person("second", project)
    call(
        second, ask_about(second, project, *members[:2]), "verdict", verdict="match", groups=groups
    )
    run_jobs()
    linked = {key for pair in links(lead, project) if first in pair for key in pair}
    assert linked == set(members[:-1])
    assert verdicts_spent(project) == 2


def test_audit_pairs_are_mixed_in_and_outlast_review_but_spend_no_budget(
    project, clerk, lead, files
):
    lead.patch(api(project, "rules/"), {"budget": 6, "batch_size": 50}, format="json")
    set_desk(lead, project, audit_share=0.5)
    run_jobs()
    queue_audit(project=project, pairs=files.truth.head(20))
    random.seed(0)
    while task := lease(clerk, project):
        answer(clerk, task, "match")
    purposes = [verdict.purpose for verdict in project.verdicts.all()]
    assert (purposes.count("review"), purposes.count("audit")) == (6, 20)
    assert {"review", "audit"} == set(purposes[:6]) and purposes[-1] == "audit"
    run_jobs()
    assert project.rounds.last().last_verdict == project.verdicts.last().pk
    assert len(verdicts_in_force(project)) == 6


def test_test_pairs_pass_unmarked_and_practice_gives_feedback(project, clerk, lead, files):
    known = files.truth.head(3).assign(verdict="match", explanation="Same birth date")
    send_pairs(lead, project, "known-pairs/", known.head(2), purpose="test")
    send_pairs(lead, project, "known-pairs/", known.tail(1), purpose="practice")
    set_desk(lead, project, test_share=0.9)
    random.seed(0)
    for said in ("match", "non_match", "match", "match", "match"):
        task = lease(clerk, project)
        reply = answer(clerk, task, said).json()
        assert reply["feedback"] is None and '"test"' not in json.dumps(task)
    assert project.verdicts.filter(purpose="test").count() == 2

    practice = clerk.post(api(project, "next/"), {"mode": "practice"}).json()
    feedback = answer(clerk, practice, "unsure").json()["feedback"]
    assert feedback == {"verdict": "match", "explanation": "Same birth date"}
    assert clerk.post(api(project, "next/"), {"mode": "practice"}).status_code == 204
    assert len(verdicts_in_force(project)) == 3
    figures = lead.get(api(project, "clerks/")).json()[0]
    assert (figures["tasks"], figures["test_accuracy"], figures["practice_accuracy"]) == (3, 0.5, 0)


def test_the_demos_practice_pairs_have_the_true_answers(project, files):
    add_known_pairs(project=project, pairs=practice_pairs(files), purpose="practice")
    truth = set(files.truth.itertuples(index=False))
    kinds = {((p.id_a, p.id_b) in truth, p.answer) for p in project.known_pairs.all()}
    assert kinds == {(True, "match"), (False, "non_match")}


def test_withheld_values_leave_the_server_only_by_a_logged_reveal(project, clerk, lead, files):
    a, b = files.a.set_index("id"), files.b.set_index("id")
    columns = ["birth_date", "postcode"]
    id_a, id_b = next(
        pair
        for pair in files.truth.itertuples(index=False)
        if all(a.loc[pair[0], columns]) and a.loc[pair[0], columns].equals(b.loc[pair[1], columns])
    )
    born, postcode = a.loc[id_a, columns]
    set_desk(
        lead, project, masked_columns=columns[:1], hidden_columns=columns[1:], allow_search=True
    )
    task = ask_about(clerk, project, id_a, id_b)
    found = call(clerk, task, "search", text="a")
    for text in (json.dumps(task), found.text, clerk.get(f"/api/v1/tasks/{task['id']}/").text):
        assert born not in text and postcode not in text and "postcode" not in text
    [masked] = [row for row in task["rows"] if row["masked"]]
    assert masked["cells"][task["partner"]]["status"] == "same"
    for column in columns:
        other = b.loc[(b[column] != "") & (b.index != id_b), column].iloc[0]
        assert len(call(clerk, task, "search", text=other).json()["ids"]) == 1

    assert call(clerk, task, "reveal", name="postcode").status_code == 400
    assert born in call(clerk, task, "reveal", name=masked["name"]).text
    logged = lead.get(api(project, "trail/?kind=reveal")).json()["results"][0]
    assert (logged["by"], logged["detail"]) == ("clerk", {"field": masked["name"]})
    assert f"a{a.index.get_loc(id_a) + 1}" in logged["records"]
    set_desk(lead, project, allow_reveal=False)
    assert call(clerk, task, "reveal", name=masked["name"]).status_code == 403
    refused = lead.patch(api(project, "desk/"), {"masked_columns": ["dob"]}, format="json")
    assert 'no column \\"dob\\"' in refused.text


def test_a_hidden_column_stays_hidden_when_reading_the_file_again_renames_it(lead, files):
    a, b = (table.assign(numéro="secret") for table in (files.a, files.b))
    project = start_project(lead, a, b)
    run_jobs()
    set_desk(lead, project, hidden_columns=["numéro"])
    address = f"/api/v1/datasets/{project.datasets[0].pk}/settings/"
    lead.put(address, {"encoding": "latin-1"}, format="json")
    run_jobs()
    task = ask_about(lead, project, *files.truth.iloc[0])
    assert "numéro" not in project.datasets[0].columns
    assert "secret" not in json.dumps(task)


def test_a_hidden_columns_counterpart_stays_hidden_when_it_is_no_longer_compared(lead, files):
    project = start_project(lead, files.a, files.b.rename(columns={"birth_date": "dob"}))
    run_jobs()
    set_desk(lead, project, hidden_columns=["birth_date"])
    assert "dob" not in ask_about(lead, project, *files.truth.iloc[0])["record_b"]["values"]
    fields = [field for field in project.fits.get().spec["fields"] if field["kind"] != "date"]
    lead.put(api(project, "spec/"), {"spec": {"fields": fields}}, format="json")
    run_jobs()
    assert project.fits.count() == 2
    assert "dob" not in ask_about(lead, project, *files.truth.iloc[0])["record_b"]["values"]


def test_a_search_finds_a_match_that_blocking_missed(project, clerk, lead, files):
    set_desk(lead, project, show_contenders=False)
    lonely_a, lonely_b = (
        table[~table["id"].isin(files.truth[side]) & (table["address"] != "")]
        for table, side in ((files.a, "id_a"), (files.b, "id_b"))
    )
    wanted = lonely_b.iloc[-1]
    task = ask_about(clerk, project, lonely_a["id"].iloc[0], lonely_b["id"].iloc[0])
    text = f"{wanted['surname']} {wanted['address']}".upper()
    assert call(clerk, task, "search", text=text).status_code == 403
    set_desk(lead, project, allow_search=True)
    verdict = {"verdict": "non_match", "found": [wanted["id"]]}
    assert call(clerk, task, "verdict", **verdict).status_code == 400
    assert wanted["id"] in call(clerk, task, "search", text=text).json()["ids"]
    assert call(clerk, task, "verdict", **verdict).status_code == 200
    run_jobs()
    assert links(lead, project)[ids(task)[0], wanted["id"]] == "clerk"


def test_a_match_found_from_an_audit_task_is_linked_but_teaches_the_model_nothing(
    project, clerk, lead, files
):
    set_desk(lead, project, allow_search=True)
    task = ask_about(clerk, project, *files.truth.iloc[0], purpose="audit")
    found = call(clerk, task, "search", text="a").json()["ids"][1]
    assert call(clerk, task, "verdict", verdict="non_match", found=[found]).status_code == 200
    assert verdicts_in_force(project).empty
    assert links(lead, project)[ids(task)[0], found] == "clerk"


def test_a_verdict_that_the_model_finds_very_unlikely_gets_a_second_look(project, clerk, lead):
    run = load_run(project.fits.get())
    surest = next(
        pair
        for pair in run.links().nlargest(20, "probability")[["id_a", "id_b"]].to_numpy().tolist()
        if len(run.refit(pair_table([pair]).assign(verdict="non_match")).decisions.second_looks)
    )
    surest = tuple(surest)
    answer(clerk, ask_about(clerk, project, *surest), "non_match")
    run_jobs()
    assert surest in links(lead, project)
    assert ids(lease(clerk, project)) != surest
    assert ids(lease(lead, project)) == surest


def test_the_desk_asks_for_patience_until_an_outdated_lookup_is_made_again(project, clerk, lead):
    task, before = lease(clerk, project), links(lead, project)
    old = {name: f"projects/{project.pk}/{name}.bin" for name in ("catalogue", "contenders")}
    Lookup.objects.update(made_from="an earlier release", **old)
    clerk.raise_request_exception = False
    # Not 409, after which the desk would throw the answer away.
    reply = call(clerk, task, "verdict", verdict="unsure", groups=[*range(len(task["records"]))])
    assert reply.status_code == 503 and "being prepared" in reply.json()["detail"]
    for _ in range(2):
        upgrade_lookups()
    run_jobs()
    assert Job.objects.filter(kind="lookup").count() == project.rounds.count() == 1
    assert lease(clerk, project)["rows"] == task["rows"] and links(lead, project) == before


def test_a_web_server_lets_go_of_records_that_nobody_has_looked_at_lately(
    project, clerk, monkeypatch
):
    lease(clerk, project)
    catalogue = weakref.ref(catalogues(project)[0])
    pruning.prune_temporary()
    assert catalogue()
    monkeypatch.setattr(pruning, "OPEN_FILES_KEPT", timedelta(0))
    pruning.prune_temporary()
    assert catalogue() is None
