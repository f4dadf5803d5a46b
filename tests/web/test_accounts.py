import gettext
import re
import subprocess

import pytest
from django.conf import settings
from rest_framework.test import APIClient

from linkweb.accounts.actions import add_user, issue_token
from tests.support.servers import PASSWORD, program
from tests.support.web import api, person, start_project


def choose_password(invitation):
    """Returns the client and whether it got in."""
    client = APIClient()
    form = client.get(invitation).get("Location", invitation)
    client.post(form, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    return client, client.get("/account/").status_code == 200


def test_a_supervisor_invites_somebody_new_but_cannot_take_over_an_account(lead, files):
    project = start_project(lead, files.a)
    body = {"username": "new", "role": "adjudicator", "create_account": True}
    invitation = lead.post(api(project, "members/"), body).json()["invitation"]
    client, got_in = choose_password(invitation)
    assert got_in and client.get(api(project)).status_code == 200
    assert not choose_password(invitation)[1]
    for username in ("new", "NEW", "no spaces"):
        assert lead.post(api(project, "members/"), body | {"username": username}).status_code == 400


def test_users_manage_their_own_password_and_tokens(db):
    client, other = APIClient(), person("other")
    client.force_login(add_user(username="me", password=PASSWORD))
    page = client.post("/account/", {"form": "token", "name": "script"}).text
    secret = re.search(r'id="secret">(\w+)', page)[1]
    assert secret not in client.get("/account/").text
    robot = APIClient(headers={"Authorization": f"Token {secret}"})
    [token] = robot.get("/api/v1/account/tokens/").json()["results"]
    other.delete(f"/api/v1/account/tokens/{token['id']}/")
    assert client.post("/api/v1/account/tokens/").json()["secret"] != secret
    assert robot.post("/api/v1/account/tokens/").status_code == 403
    client.post("/account/", {"form": "revoke", "key": token["id"]})
    assert robot.get("/api/v1/projects/").status_code == 401

    for old, new in (("wrong", "quiet-harbour-77"), (PASSWORD, "12345678")):
        assert client.post("/api/v1/account/password/", {"old": old, "new": new}).status_code == 400
    form = {"form": "password", "old": PASSWORD, "new": "quiet-harbour-77"}
    assert "passwords differ" in client.post("/account/", form | {"again": "x"}).text
    assert "is changed" in client.post("/account/", form | {"again": form["new"]}, follow=True).text
    assert APIClient().post("/login/", {"username": "me", "password": form["new"]}).url == "/"


def test_an_administrator_resets_a_password_and_switches_an_account_off(db):
    admin = APIClient()
    admin.force_login(add_user(username="admin", password=None, admin=True))
    secret = issue_token(user=person("forgetful").user)
    reply = admin.patch("/api/v1/people/forgetful/", {"invite": True}, format="json")
    client, got_in = choose_password(reply.json()["invitation"])
    assert got_in
    former_holder = APIClient(headers={"Authorization": f"Token {secret}"})
    assert former_holder.get("/api/v1/projects/").status_code == 401
    assert "switched off" in admin.post("/people/forgetful/", {"form": "off"}, follow=True).text
    assert client.get("/api/v1/projects/").status_code == 401
    assert admin.patch("/api/v1/people/admin/", {"active": False}, format="json").status_code == 400


@pytest.mark.parametrize(
    "source",
    sorted(settings.LOCALE_PATHS[0].glob("*/*/*.po")),
    ids=lambda p: f"{p.parts[-3]}-{p.stem}",
)
def test_the_compiled_translations_are_current(source, tmp_path):
    subprocess.run([program("msgfmt"), "-o", tmp_path / "fresh.mo", source], check=True)

    def messages(path):
        with path.open("rb") as file:
            return gettext.GNUTranslations(file)._catalog

    assert messages(tmp_path / "fresh.mo") == messages(source.with_suffix(".mo"))
