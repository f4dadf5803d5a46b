"""The ids of one project, brought to another. The supervisor has both; the outsider only one."""

import pytest

from linkweb.runs.models import WorkerQuery
from tests.support.marked import is_marked
from tests.support.team import call
from tests.support.web import api, lease
from tests.web.walking.table import table
from tests.web.walking.world import Upload, key_of, routes, send, url_of

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("role", ["outsider", "supervisor"])
def test_in_a_path(world, role):
    within = {key_of(route): route for route in routes() if "project_id" in route}
    calls = [each for each in table(world) if "*" in each.key and each.key in within]
    assert len(calls) > 20
    before = set(world.project.memberships.all())
    for each in calls:
        url = url_of(within[each.key], world, project_id=world.other.pk, **each.ids)
        reply = send(world.people[role], each.method, url, each.body)
        # Removing somebody who is no member is no error, and does nothing.
        assert reply.status_code == 404 or each.key.endswith(("members/*/", "remove/")), each
    assert set(world.project.memberships.all()) == before


def test_anothers_task_or_token(world):
    calls = [each for each in table(world) if each.key.startswith("API/tasks/")]
    for role in ("adjudicator", "supervisor"):
        for each in calls:
            url = each.key.replace("API", "/api/v1").replace("*", world.tasks["clerk"])
            assert send(world.people[role], each.method, url, each.body).status_code == 404
    world.people["outsider"].delete(f"/api/v1/account/tokens/{world.tokens['clerk']}/")
    world.people["outsider"].post("/account/", {"form": "revoke", "key": world.tokens["clerk"]})
    assert world.people["clerk"].user.tokens.exists()


def test_in_a_query_string(world):
    outsider, project, page = (
        world.people["outsider"],
        world.project,
        f"/projects/{world.other.pk}/",
    )
    known, query = project.known_pairs.first(), WorkerQuery.objects.get(pk=world.items["answers"])
    assert (
        outsider.get(f"{page}verdicts/pair/?verdict={project.verdicts.first().pk}").status_code
        == 404
    )
    assert outsider.delete(api(world.other, f"known-pairs/?id={known.pk}")).status_code == 404
    assert outsider.get(api(world.other, f"trail/?project={project.pk}")).json()["count"] == 0
    like = outsider.get(f"{page}analyses/?kind=candidates&like={world.items['analyses']}")
    assert "kind" not in like.context["form"].initial
    for kind, rest in {
        "search": "links/?",
        "explain": "explain/?",
        "subgroups": "subgroups/?column=a:town&",
        "export": "export/?file=records.csv&",
    }.items():
        query.kind = kind
        query.save()
        reply = outsider.get(f"{page}{rest}query={query.pk}")
        assert "no longer kept" in reply.text and not is_marked(reply.text)


def test_in_a_body(world):
    outsider, project, other = world.people["outsider"], world.project, world.other
    page, theirs = f"/projects/{other.pk}/", str(project.datasets[1].pk)
    file = Upload.of(world.pairs[:1].assign(verdict="match"))
    new = {"name": "Mine now", "dataset_a": str(other.datasets[0].pk)}
    for status, url, body in [
        (400, "/api/v1/projects/", new | {"dataset_a": theirs}),
        (400, "/api/v1/projects/", new | {"dataset_b": theirs}),
        (404, api(other, "method/reuse/"), {"project": str(project.pk)}),
        (404, f"{page}settings/method/reuse/", {"project": project.pk}),
        (404, f"{page}known-pairs/", {"form": "remove", "key": project.known_pairs.first().pk}),
        (400, api(other, "overrides/"), world.pair | {"verdict": "match", "comment": "Why"}),
        (400, api(other, "explain/"), world.pair),
        (400, api(other, "verdicts/import/"), {"file": file}),
        (400, api(other, "known-pairs/"), {"file": file, "purpose": "test"}),
    ]:
        assert send(outsider, "POST", url, body).status_code == status, url
    found = outsider.post(api(other, "verdicts/search/"), {"record": world.pair["id_a"]})
    assert found.json() == []
    assert {each["id"] for each in outsider.get("/api/v1/datasets/").json()["results"]} == {
        str(dataset.pk) for dataset in other.datasets
    }


def test_among_the_tasks_in_hand(world):
    lead, other, holding = world.people["supervisor"], world.other, list(world.tasks.values())
    ends = list(world.project.tasks.values_list("pk", "expires_at"))
    task = lease(lead, other)
    kept = lead.post(api(other, "renew/"), {"holding": [*holding, task["id"]]}, format="json")
    assert kept.json()["holding"] == [task["id"]]
    assert not is_marked(lead.post(api(other, "next/"), {"holding": holding}, format="json").text)
    assert (
        call(lead, task, "verdict", verdict="match", found=[world.pair["id_b"]]).status_code == 400
    )
    assert list(world.project.tasks.values_list("pk", "expires_at")) == ends
