"""Names and invitations, as a supervisor meets them."""

import pytest
from rest_framework.test import APIClient

from linkweb.accounts.actions.people import add_user, invite_user
from tests.support.web import answer, api, lease, person, start_project


def invite(lead, project, name):
    body = {"username": name, "role": "clerk", "create_account": True}
    return lead.post(api(project, "members/"), body).json()["invitation"]


def is_open(invitation):
    return 'type="password"' in APIClient().get(invitation, follow=True).text


def test_a_supervisor_sees_who_is_invited_and_can_invite_them_again(project, lead):
    first = invite(lead, project, "new")
    members = lead.get(api(project, "members/")).json()["results"]
    assert {m["username"]: m["invited"] for m in members} == {"lead": False, "new": True}
    assert "New invitation" in lead.get(f"/projects/{project.pk}/team/").text
    second = lead.post(api(project, "members/new/invitation/")).json()["invitation"]
    assert is_open(second) and not is_open(first)


@pytest.mark.parametrize("account", ["in use", "an administrator's invitee", "in another project"])
def test_a_new_invitation_cannot_take_over_an_account_that_reaches_further(
    project, lead, files, account
):
    if account == "an administrator's invitee":
        invite_user(username="new")
        lead.post(api(project, "members/"), {"username": "new", "role": "clerk"})
    else:
        invite(lead, project, "new")
    if account == "in use":
        APIClient().force_login(project.memberships.last().user)
    if account == "in another project":
        other = person("other")
        theirs = start_project(other, files.a)
        other.post(api(theirs, "members/"), {"username": "new", "role": "supervisor"})
    refusal = lead.post(api(project, "members/new/invitation/"))
    assert refusal.status_code == 400 and "administrator" in refusal.text


def test_a_name_may_be_typed_in_any_case(project, clerk, lead):
    answer(clerk, lease(clerk, project), "match")
    assert lead.get(api(project, "verdicts/?by=Clerk")).json()["count"] == 1
    assert lead.get(api(project, "trail/?person=CLERK")).json()["results"]
    changed = lead.post(api(project, "members/"), {"username": "Clerk", "role": "adjudicator"})
    assert changed.json()["username"] == "clerk"

    add_user(username="CLERK", password=None)
    for name, status in (("Clerk", 400), ("CLERK", 201)):
        reply = lead.post(api(project, "members/"), {"username": name, "role": "clerk"})
        assert reply.status_code == status
    assert project.memberships.get(user=clerk.user).role == "adjudicator"
