import re
from uuid import uuid4

from django.core.management import call_command
from django.urls import get_resolver
from rest_framework.test import APIClient

from linkweb.accounts.actions import issue_token
from linkweb.accounts.models import ApiToken
from tests.support.web import api, lease, person

PROJECT = "projects/<uuid:project_id>/"
PUBLIC = {"healthz", "login/", "language/", "invitation/<str:uidb64>/<str:token>/"}
FOR_ANY_USER = {
    "",
    "logout/",
    "projects/new/",
    "account/",
    "messages.js",
    "api/v1/account/password/",
    "api/v1/account/tokens/",
    "api/v1/account/tokens/<int:token_id>/",
    "api/docs/",
    "api/v1/schema/",
    "api/v1/datasets/",
    "api/v1/projects/",
}
FOR_CLERKS = {
    PROJECT,
    f"{PROJECT}review/",
    f"api/v1/{PROJECT}",
    *(f"api/v1/{PROJECT}{call}/" for call in ("next", "renew", "history")),
    "api/v1/tasks/<uuid:task_id>/",
    *(
        f"api/v1/tasks/<uuid:task_id>/{call}/"
        for call in ("verdict", "revision", "skip", "reveal", "search")
    ),
}
"""Every other address is for the project's supervisors, or for administrators."""


def routes(patterns, prefix=""):
    for entry in patterns:
        route = prefix + str(entry.pattern)
        yield from routes(entry.url_patterns, route) if hasattr(entry, "url_patterns") else [route]


def gets_in(client, url):
    replies = [getattr(client, method)(url) for method in ("get", "post", "patch", "delete")]
    assert all(reply.status_code < 500 for reply in replies)
    return any(
        reply.status_code not in (401, 403, 404, 405) and "/login/" not in reply.get("Location", "")
        for reply in replies
    )


def test_everybody_reaches_only_what_their_role_allows(project, clerk):
    values = {
        "project_id": project.pk,
        "pk": project.dataset_a_id,
        "task_id": lease(clerk, project)["id"],
        "username": "lead",
        "token_id": 1,
        "item_id": uuid4(),
        "uidb64": "MQ",
        "token": "none",
    }
    people = [
        (APIClient(), PUBLIC),
        (person("outsider"), PUBLIC | FOR_ANY_USER - {"logout/"}),
        (clerk, PUBLIC | FOR_ANY_USER - {"logout/"} | FOR_CLERKS),
    ]
    for client, allowed in people:
        reached = {
            route
            for route in sorted(set(routes(get_resolver().url_patterns)) - {"logout/"})
            if gets_in(client, "/" + re.sub(r"<\w+:(\w+)>", lambda m: str(values[m[1]]), route))
        }
        assert reached == allowed
    assert clerk.get(f"/projects/{project.pk}/review/?mode=adjudication").status_code == 403
    assert clerk.post(api(project, "next/"), {"mode": "adjudication"}).status_code == 403


def test_a_clerk_cannot_answer_another_clerks_task(project, clerk):
    task = lease(clerk, project)
    reply = person("other", project).post(
        f"/api/v1/tasks/{task['id']}/verdict/", {"verdict": "match"}
    )
    assert reply.status_code == 404


def test_nobody_builds_a_project_on_or_lists_anothers_dataset(project, clerk):
    body = {"name": "Mine now", "dataset_a": str(project.dataset_a_id)}
    assert clerk.post("/api/v1/projects/", body, format="json").status_code == 400
    assert clerk.get("/api/v1/datasets/").json()["count"] == 0


def test_a_project_keeps_its_last_supervisor(project, lead):
    assert lead.delete(api(project, "members/lead/")).status_code == 400
    assert (
        lead.post(api(project, "members/"), {"username": "lead", "role": "clerk"}).status_code
        == 400
    )
    assert project.memberships.get().supervises


def test_text_that_cannot_be_stored_is_refused(project, lead):
    settings = f"/api/v1/datasets/{project.dataset_a_id}/settings/"
    field = r'{"name": "a\u0000", "kind": "name", "a": ["surname"]}'
    for url, body, complaint in [
        (settings, r'{"sheet": "\u0000"}', "NUL"),
        (settings, r'{"sheet": "\ud800"}', "not valid JSON"),
        (settings, "[" * 100_000, "not valid JSON"),
        (api(project, "spec/"), f'{{"spec": {{"fields": [{field}]}}}}', "NUL"),
    ]:
        reply = lead.put(url, body, content_type="application/json")
        assert reply.status_code == 400 and complaint in reply.json()["detail"]
    assert lead.delete(api(project, "members/a%00b/")).status_code == 404


def test_a_token_works_and_is_not_stored(lead):
    secret = issue_token(user=lead.user)
    for token, code in ((secret, 200), (ApiToken.objects.get().digest, 401)):
        reply = APIClient().get("/api/v1/projects/", headers={"Authorization": f"Token {token}"})
        assert reply.status_code == code


def test_the_openapi_schema_is_valid_and_the_migrations_are_current(db, tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yml")
    call_command("makemigrations", check=True, dry_run=True)
    assert "/api/v1/projects/{project_id}/next/" in (tmp_path / "schema.yml").read_text()
