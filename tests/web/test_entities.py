"""Entities whose ids last from round to round."""

from io import BytesIO

import pandas as pd

from linkage_core.base.progress import silent
from linkweb.projects.models import Project
from linkweb.trail.models import Event
from linkweb.workflow import work
from tests.support.registers import sources_of
from tests.support.web import api, run_jobs, upload


def table(client, project, name):
    reply = client.get(api(project, name))
    assert reply.status_code == 200, reply.content
    return pd.read_csv(BytesIO(reply.getvalue()), dtype=str, keep_default_na=False)


def entities(client, project):
    return table(client, project, "entities.csv").set_index("id")["entity"]


def part(client, project, link):
    pair = {"id_a": link["id_a"], "id_b": link["id_b"], "verdict": "non_match", "comment": "No"}
    assert client.post(api(project, "overrides/"), pair).status_code == 201


def test_entities_follow_the_links_and_keep_their_ids(lead, project, files):
    before, links = entities(lead, project), table(lead, project, "links.csv")
    assert len(before) == len(files.a) + len(files.b) == before.nunique() + len(links)
    assert before[links["id_a"]].tolist() == before[links["id_b"]].tolist()
    part(lead, project, links.iloc[0])
    after = entities(lead, project)
    assert after[links["id_a"][0]] != after[links["id_b"][0]]
    assert (after == before).mean() > 0.98


def test_a_round_without_stored_entities_gets_the_ids_that_the_next_one_keeps(lead, project):
    project.rounds.update(entities_file="")
    before = entities(lead, project)
    part(lead, project, table(lead, project, "links.csv").iloc[0])
    assert (entities(lead, project) == before).mean() > 0.98


def test_a_round_takes_its_ids_from_one_that_was_published_while_it_was_worked_out(lead, project):
    links = table(lead, project, "links.csv")
    slow = work.fit(project.pk, silent)
    part(lead, project, links.iloc[0])
    run_jobs()
    given_out = set(entities(lead, project))
    slow()
    assert project.rounds.last().entities_step == 2
    assert set(entities(lead, project)) <= given_out


def test_a_supervisor_splits_and_merges_an_entity_of_three_sources(lead):
    tables, _ = sources_of(3)
    datasets = [str(upload(lead, each).pk) for each in tables]
    made = lead.post("/api/v1/projects/", {"name": "Three", "datasets": datasets}, format="json")
    run_jobs()
    project = Project.objects.get(pk=made.json()["id"])
    whole = table(lead, project, "entities.csv")
    own = whole[whole.groupby("entity")["id"].transform("size") == 3].sort_values(
        ["entity", "source"]
    )[:3]
    name, leaving = own["entity"].iloc[0], own[["source", "id"]].iloc[2].to_dict()

    def post(path, **body):
        return lead.post(api(project, f"entities/{path}/"), body, format="json")

    found = post("search", **leaving).json()
    assert (found["id"], len(found["links"]), found["history"]) == (name, 2, [])
    assert [each["id"] for each in found["records"]] == own["id"].tolist()
    assert found["records"][2]["values"] == tables[2].set_index("id").loc[leaving["id"]].to_dict()
    assert len(Event.objects.get(what="Viewed an entity").places) == 3

    assert post(f"{name}/split", records=[leaving], comment="A twin").status_code == 201
    parted = post("search", **leaving).json()
    assert len(parted["records"]) == 1 and parted["id"] not in set(whole["entity"])
    assert len(lead.get(api(project, f"entities/{name}/")).json()["records"]) == 2

    assert post(f"{parted['id']}/merge", other=name, comment="No twin").status_code == 201
    merged = lead.get(api(project, f"entities/{parted['id']}/")).json()
    assert (merged["id"], len(merged["records"])) == (name, 3)
    assert [(x["event"], x["round"]) for x in merged["history"]] == [("split", 1), ("merged", 2)]
    page = lead.get(f"/projects/{project.pk}/entities/{parted['id']}/").content.decode()
    assert "This is its successor" in page and leaving["id"] in page

    stranger = whole.loc[whole["entity"] != name, "entity"].iloc[0]
    for path, body, why in [
        (f"{name}/merge", {"other": stranger}, "duplicates"),
        (f"{stranger}/split", {"records": [leaving]}, leaving["id"]),
        ("search", {"source": "b", "id": "nobody"}, "has no record"),
    ]:
        reply = post(path, comment="Why not", **body)
        assert reply.status_code == 400 and why in reply.json()["detail"]


def test_best_records_take_the_values_of_the_preferred_source(lead, project, files):
    names = entities(lead, project)
    for letter, own in (("a", files.a), ("b", files.b)):
        best = table(lead, project, f"best-records.csv?rule=source&prefer={letter}&dated_by=")
        filled = own[own["surname"].fillna("") != ""]
        chosen = best.set_index("entity")["surname"][names[filled["id"]]]
        assert chosen.tolist() == filled["surname"].str.strip().tolist()
        assert len(best) == names.nunique()
    assert lead.get(api(project, "best-records.csv?rule=source")).status_code == 400
