"""Entities whose ids last from round to round."""

from io import BytesIO

import pandas as pd

from linkage_core.base.progress import silent
from linkweb.workflow import work
from tests.support.web import api, run_jobs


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
