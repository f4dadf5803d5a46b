from django.core.management import call_command
from rest_framework.test import APIClient

from linkweb.accounts.actions.tokens import issue_token
from linkweb.accounts.models import ApiToken
from tests.support.web import api


def test_a_clerk_cannot_adjudicate(project, clerk):
    assert clerk.get(f"/projects/{project.pk}/review/?mode=adjudication").status_code == 403
    assert clerk.post(api(project, "next/"), {"mode": "adjudication"}).status_code == 403


def test_a_project_keeps_its_last_supervisor(project, lead):
    assert lead.delete(api(project, "members/lead/")).status_code == 400
    assert (
        lead.post(api(project, "members/"), {"username": "lead", "role": "clerk"}).status_code
        == 400
    )
    assert project.memberships.get().supervises


def test_text_that_cannot_be_stored_is_refused(project, lead):
    settings = f"/api/v1/datasets/{project.datasets[0].pk}/settings/"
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
